"""Read a job's verdicts by the rules of an audit's feed."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.audit.joining import spellings
from fbetacut.core.base.findings import Finding, raise_on_errors
from fbetacut.core.base.hashing import Hashes, hash_text
from fbetacut.core.features.labels import Classes, read_labels
from fbetacut.core.features.table import Table
from fbetacut.io.storage.files import NoFilesError
from fbetacut.io.storage.paths import short_name
from fbetacut.partitions.inputs import read_label_feed
from fbetacut.schemas.settings.flows import VerdictSettings
from fbetacut.schemas.settings.labels import AuditSettings
from fbetacut.schemas.tables import checks
from fbetacut.schemas.tables.days import as_days
from fbetacut.schemas.tables.late_labels import Expected, file_numbers, read_late_labels
from fbetacut.schemas.tables.record import as_ids
from fbetacut.schemas.tables.selection import Chosen, Naming

_SHARED = {"model", "timezone", "read", "database", "storage", "label_time"}
_NO_FILES = "There is no file of verdicts in {} yet."


@dataclass(frozen=True)
class Feed:
    table: Table
    naming: Naming
    settings: AuditSettings

    @classmethod
    def read(
        cls,
        settings: VerdictSettings,
        naming: Naming,
        chosen: Sequence[Chosen],
        today: dt.date,
        *,
        needs_files: bool = True,
    ) -> Self:
        shared = {name: getattr(settings, name) for name in _SHARED & {*dict(settings)}}
        own = AuditSettings(labels=settings.verdicts, id=naming.id, target=naming.target, **shared)
        try:
            table = read_label_feed(naming.id, naming.target, own, today, may_be_empty=True)
        except NoFilesError:
            if needs_files:
                raise
            note = Finding("warning", _NO_FILES.format(own.labels))
            table = Table(pd.DataFrame(), short_name(own.labels), notes=(note,))
        table = table.calling([naming.id, naming.target, own.label_time])
        if table.frame.columns.empty:
            table = replace(table, frame=pd.DataFrame(columns=[naming.id, naming.target]))
        purposes = {naming.id: "the id; name another with --id", naming.target: "the label"}
        raise_on_errors(
            [
                Finding("error", checks.missing_column(name, purpose, table), table.name)
                for name, purpose in purposes.items()
                if name not in table.frame
            ]
        )
        return cls(with_lost_zeros(table, naming.id, chosen), naming, own)

    @property
    def labels(self) -> pd.Series:
        """The filled cells, as they are written."""
        cells = self.table.frame[self.naming.target]
        return cells[read_labels(cells, self.settings.read.missing).is_filled]

    def wanted(self) -> pd.DataFrame:
        """The `key` of each way to write an `id` that has a label, and the `day` of its latest."""
        frame, time = self.table.frame.loc[self.labels.index], self.settings.label_time
        days = as_days(frame[time], self.settings) if time in frame else np.inf
        rows = pd.DataFrame({"id": as_ids(frame[self.naming.id]), "day": days}).fillna(
            {"day": np.inf}
        )
        rows = rows.groupby("id", as_index=False).max()
        written = pd.concat([rows["id"], spellings(rows["id"])])
        return rows.loc[written.index].assign(key=hash_text(written)).drop_duplicates(["id", "key"])

    def latest(
        self, classes: Classes, known: Hashes, today: dt.date
    ) -> tuple[pd.DataFrame, list[Finding]]:
        """Each id's latest label. An id is written as among the `known` ones, where it is one."""
        expected = Expected(self.naming.id, {}, classes, known)
        labels, findings = read_late_labels(self.table, expected, self.settings, today)
        return labels.rows.drop_duplicates("key", keep="last"), findings


def reviewed_ids(
    settings: VerdictSettings, naming: Naming, chosen: Sequence[Chosen], today: dt.date
) -> tuple[pd.DataFrame, list[Finding]]:
    """As `Feed.wanted` gives them, for a flow that may well run before the first verdict."""
    if settings.verdicts is None:
        return no_verdicts(), []
    try:
        feed = Feed.read(settings, naming, chosen, today)
    except NoFilesError:
        message = _NO_FILES.format(settings.verdicts)
        return no_verdicts(), [Finding("warning" if chosen else "note", message)]
    raise_on_errors(feed.table.findings)
    return feed.wanted(), []


def no_verdicts() -> pd.DataFrame:
    return pd.DataFrame({"id": pd.Series(dtype="str"), "key": np.empty(0, np.uint64)})


def with_lost_zeros(table: Table, id_column: str, chosen: Sequence[Chosen]) -> Table:
    """A spreadsheet saves the id 007 as 7, and 1.10 as 1.1. Only the selected ids show what it was.

    In a file that has kept such zeros, 7 is another id.
    """
    if not chosen or id_column not in table.frame:
        return table
    offered = pd.concat(each.draws["id"] for each in chosen).drop_duplicates()
    numbers = offered[offered.str.fullmatch(r"\d+(\.\d+)?")]
    bare = _without_last_zeros(numbers.str.replace(r"^0+(\d)", r"\1", regex=True))
    is_padded = ~bare.duplicated(keep=False) & (bare != numbers)
    if (padded := numbers.set_axis(bare)[is_padded.to_numpy()]).empty:
        return table
    ids = as_ids(table.frame[id_column])
    has_kept = ids.isin(padded[padded != padded.index + ".0"]).groupby(file_numbers(table))
    restored = _without_last_zeros(ids).map(padded).mask(has_kept.transform("any")).fillna(ids)
    return replace(table, frame=table.frame.assign(**{id_column: restored}))


def _without_last_zeros(ids: pd.Series) -> pd.Series:
    fractions = ids.str.replace(r"^(\d+)[.,](\d*?)0*$", r"\1.\2", regex=True)
    return fractions.str.replace(r"^(\d+)\.$", r"\1", regex=True)
