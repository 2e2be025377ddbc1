"""Write scored rows to a file or a folder, here or in an object store, or to a database."""

import datetime as dt
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pandas as pd

from fbetacut.core.base.findings import Finding, counted, quoted
from fbetacut.core.features.spelling import fold
from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.io.atomic import remove_abandoned_drafts, replacing, unwritable
from fbetacut.io.sql import names
from fbetacut.io.storage.overwriting import (
    check_apart,
    is_own_output,
    is_same_file,
    lands_in,
    lies_in,
)
from fbetacut.io.storage.part_folder import check_part_folder, replace_part_folder
from fbetacut.io.storage.paths import anchor, short_name, without_climbs
from fbetacut.io.storage.store import StoredFile, store_at
from fbetacut.io.writers import Escaped, Frames, save_frames
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.job import NO_JOB, JobPaths
from fbetacut.schemas.settings.locations import SQL, fill_date, is_part_folder
from fbetacut.schemas.settings.sources import Storage
from fbetacut.schemas.tables.scores import REJECT_COLUMNS, SCORES, added_columns, id_in_output

if TYPE_CHECKING:
    from fbetacut.io.sql.output import SqlOutput

_OVERWRITE = "Choose another name or, to replace it, pass --overwrite (the setting overwrite)."


@dataclass(frozen=True)
class Destination:
    """Where one run of `score` writes."""

    settings: ScoreSettings
    date: dt.date
    is_trial: bool = False
    reasons: int = 0

    @property
    def out(self) -> str:
        return fill_date(self.settings.out, self.date)

    @property
    def rejects(self) -> str | None:
        """None where no row may be rejected."""
        if self.settings.rejects:
            return fill_date(self.settings.rejects, self.date)
        if not self.settings.rejected_share:
            return None
        if self.out.startswith(SQL):
            return names.with_suffix(self.out, "_rejects")
        stem = self.out.rstrip("/") if self.is_folder else self.out.rpartition(".")[0]
        return f"{stem}.rejects.csv"

    @property
    def is_folder(self) -> bool:
        return is_part_folder(self.out)

    @property
    def keeps_order(self) -> bool:
        """Whether the nth row of the output is sure to be that of the nth row of the input."""
        return not (self.rejects or self.out.startswith(SQL) or self.settings.flagged_only)

    @property
    def has_table(self) -> bool:
        return any(place.startswith(SQL) for place in (self.out, self.rejects or ""))

    def copied(self, id_column: str | None) -> tuple[str, ...]:
        """Each once, and not the id, which is there anyway."""
        named = {fold(name): name for name in self.settings.copy_columns}
        return tuple(name for key, name in named.items() if key != fold(id_column or ""))

    def check(self, job: JobPaths = NO_JOB, id_column: str | None = None) -> None:
        """Fail before the work rather than after it."""
        if self.rejects and _is_same(self.out, self.rejects):
            raise InputError(
                f"{self.out} cannot hold the scores and the rejects ({self.rejects}). Name another."
            )
        self._check_copied(id_column)
        if id_column and self.settings.record.enabled and not self.is_trial:
            Record.of(self.settings).check_writable()
        job = JobPaths((("file", self.settings.file),)) + job
        if self.is_folder:
            self._check_folder(job)
        for location in filter(None, [None if self.is_folder else self.out, self.rejects]):
            if not location.startswith(SQL):
                self._check_file(location, job)
        self.check_tables(id_column, has_ids=False)

    def check_tables(self, id_column: str | None, *, has_ids: bool) -> None:
        """A table needs the id column only once the input is known to have it."""
        scores: dict[str, object] = {"score": 0.5, "flag": 0, "version": 1, "row": 1}
        if id_column and has_ids:
            scores = {id_in_output(id_column, self._added): None, **scores}
        rejects: dict[str, object] = {**dict.fromkeys(REJECT_COLUMNS), "row": 1}
        scores |= dict.fromkeys([*self.copied(id_column), *self._added])
        for location, row in ((self.out, scores), (self.rejects, rejects)):
            if not (location and location.startswith(SQL)):
                continue
            added = self._table(location).check(row, id_column)
            if added and not self.settings.overwrite:
                raise InputError(
                    f"The rows of {location} that this run would replace hold values in "
                    f"{quoted(added)}, which fbetacut did not write. {_OVERWRITE}"
                )

    def try_out(self, scored: Frames, rejects: Frames) -> None:
        """Refuse the rows that a database table would refuse, and write nothing."""
        for location, frames in ((self.out, scored), (self.rejects, map(_cells_as_json, rejects))):
            if location and location.startswith(SQL):
                self._table(location).try_out(frames)

    def write(self, scored: Frames, rejects: Frames) -> list[Finding]:
        findings = self._write_rejects(rejects)
        return self._write(scored, self.out) + findings

    def write_folder(self, parts: Sequence[StoredFile], rejects: Frames) -> list[Finding]:
        findings = self._write_rejects(rejects)
        try:
            replace_part_folder(store_at(self.out, self.settings.storage), parts)
        except OSError as error:
            raise unwritable(self.out, error, "choose another place") from None
        return findings

    @property
    def _added(self) -> list[str]:
        return added_columns(self.reasons, self.settings.rank)

    @property
    def _run(self) -> dict[str, object]:
        """In a database, a run's rows are told by these. A trial's never replace live ones."""
        model = self.settings.model + " trial" * self.is_trial
        source = fill_date(self.settings.file, self.date)
        source = str(Path(source)) if source.startswith("/") else source  # data/ is data
        return {"model": model, "run_date": self.date, "source": source}

    def _table(self, location: str) -> "SqlOutput":
        from fbetacut.io.sql.output import SqlOutput  # slow to import

        return SqlOutput(location, self.settings.database, self._run)

    def _check_copied(self, id_column: str | None) -> None:
        """Databases and spreadsheets do not tell Score from score."""
        taken = [*SCORES.columns, *self._added, *(self._run if self.out.startswith(SQL) else ())]
        if id_column and fold(id_column) in taken:
            taken.append(fold(f"input_{id_column}"))
        if clashing := [name for name in self.copied(id_column) if fold(name) in taken]:
            raise InputError(
                f"--copy names {quoted(clashing)}, but the output has a column of its own by that "
                f"name. Rename it in {short_name(self.settings.file)}, or leave it out."
            )

    def _check_file(self, location: str, job: JobPaths) -> None:
        or_folder = " End it in / for a folder of Parquet files." * (location == self.out)
        if not location.lower().endswith((".csv", ".parquet")):
            raise InputError(
                f"{location} has no known format. End its name in .csv or .parquet, or name a "
                f"database table like sql:scores.{or_folder}"
            )
        store = store_at(location, self.settings.storage)
        if (is_there := store.visible_entry(store.path)) and is_there.is_folder:
            raise InputError(f"{location} is a folder. Name a file to write.{or_folder}")
        check_apart(location, job, self.date)
        store.check_writable(posixpath.dirname(store.path))
        self._check_replaceable(location, [location] if is_there else [], job)

    def _check_folder(self, job: JobPaths) -> None:
        store = store_at(self.out, self.settings.storage)
        others = {
            "rejects": self.rejects,
            "record_folder": self.settings.record_folder,
            "work_folder": self.settings.work_folder,
        }
        for name, place in others.items():
            if place and not place.startswith(SQL) and lies_in(place, self.out):
                raise InputError(
                    f"{self.out} is for the scores alone. Set {name} to another place."
                )
        check_apart(self.out, job, self.date)
        parts = check_part_folder(store)
        if any(lands_in(parts, table, self.date) for _, table in job.inputs):
            raise InputError(f"{self.out} holds an input of this job. Name another folder.")
        self._check_replaceable(self.out, parts[:1], job)

    def _check_replaceable(self, location: str, files: list[str], job: JobPaths) -> None:
        if self.settings.overwrite:
            return
        copied = self.settings.copy_columns
        if not all(is_own_output(file, self.settings.storage, copied) for file in files):
            raise InputError(
                f"{location} exists, and is not scores or rejects as fbetacut wrote them. "
                f"{_OVERWRITE}"
            )
        is_jobs = job.out is not None and _is_same(location, fill_date(job.out, self.date))
        if is_jobs and self.is_trial and not job.scores_with(self.settings.version):
            raise InputError(
                f"{location} is where the job's flags go, and this run is only a trial of version "
                f"{self.settings.version}. Choose another --out or, to write there all the same, "
                "pass --overwrite (the setting overwrite)."
            )

    def _write_rejects(self, rejects: Frames) -> list[Finding]:
        """Even if there are none, so that no earlier run's remain."""
        if self.rejects is None:
            return []
        is_table = self.rejects.startswith(SQL)
        return self._write(map(_cells_as_json, rejects) if is_table else rejects, self.rejects)

    def _write(self, frames: Frames, location: str) -> list[Finding]:
        if location.startswith(SQL):
            self._table(location).write(frames)
            return []
        return write_file(frames, location, self.settings.storage)


def in_full(location: str) -> str:
    """Whoever reads a run's result may not know the folder that it ran in."""
    return without_climbs(anchor(location, Path.cwd()))


def write_file(frames: Frames, location: str, storage: Storage) -> list[Finding]:
    """Whole or not at all."""
    store = store_at(location, storage)
    try:
        if not store.is_local:
            with TemporaryDirectory() as folder:
                escaped = save_frames(frames, draft := Path(folder, "draft"), location)
                store.upload(draft, store.path)
            return _escapes(escaped, location)
        remove_abandoned_drafts(Path(store.path))
        with replacing(Path(store.path)) as draft:
            return _escapes(save_frames(frames, draft, location), location)
    except OSError as error:
        raise unwritable(location, error, "choose another place") from None


def _escapes(escaped: dict[str, Escaped], location: str) -> list[Finding]:
    messages = (
        f"In column {name!r}, a ' was put before {counted(cells.count, 'value')} such as "
        f"{cells.example[:40]!r}, which a spreadsheet would run as a formula. To join on them as "
        "they are, write a .parquet file or a database table (sql:TABLE)."
        for name, cells in escaped.items()
    )
    return [Finding("warning", message, short_name(location)) for message in messages]


def _cells_as_json(rejects: pd.DataFrame) -> pd.DataFrame:
    """A database table keeps its columns, whichever columns a day's input has."""
    cells = rejects.drop(columns=list(REJECT_COLUMNS))
    written = cells.to_json(orient="records", lines=True, force_ascii=False).split("\n")
    text = rejects["text"].fillna(pd.Series(written[: len(cells)], cells.index, dtype="str"))
    return rejects[list(REJECT_COLUMNS)].assign(text=text)


def _is_same(one: str, other: str) -> bool:
    if one.startswith(SQL) and other.startswith(SQL):
        return names.may_be_same(one, other)
    return is_same_file(one, other)
