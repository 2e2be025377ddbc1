"""What a valid feed of late labels looks like, and whether it fits the recorded decisions."""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core.audit.joining import LateLabels, as_recorded, look_rounded, spellings
from fbetacut.core.audit.review import Review
from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.base.findings import Finding, counted, listed, quote, quoted, raise_on_errors
from fbetacut.core.base.hashing import Hashes, hash_text
from fbetacut.core.features import values
from fbetacut.core.features.dates import day_number
from fbetacut.core.features.labels import Classes, read_labels
from fbetacut.core.features.table import Table
from fbetacut.schemas.settings.labels import AuditSettings
from fbetacut.schemas.tables import checks
from fbetacut.schemas.tables.days import as_days
from fbetacut.schemas.tables.labels import only_known_classes
from fbetacut.schemas.tables.record import as_ids

_TOO_MANY_FOR_ONE_CLASS = 30
_SHOWN_ROWS = 4
_SHORTENED = r"-?[1-9](?:[.,][0-9]+)?[eE]\+[0-9]+"


@dataclass(frozen=True)
class Expected:
    """What the model and the record say of the feed's columns, classes and ids."""

    id: str
    roles: Mapping[str, str]
    classes: Classes
    keys: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))

    def id_and_target(self, settings: AuditSettings) -> tuple[str, str]:
        return settings.id or self.id, settings.target or self.roles["target"]


def check_late_labels(
    table: Table, expected: Expected, settings: AuditSettings, today: dt.date
) -> tuple[LateLabels, list[Finding]]:
    labels, findings = read_late_labels(table, expected, settings, today)
    raise_on_errors(findings := findings + _one_class(labels.rows, table, settings))
    return labels, findings


def read_late_labels(
    table: Table, expected: Expected, settings: AuditSettings, today: dt.date
) -> tuple[LateLabels, list[Finding]]:
    time = settings.label_time or expected.roles.get("time")
    table = table.calling([*expected.id_and_target(settings), time, settings.segment])
    days = _days(table.frame, time, settings)
    rows, findings = _read_rows(table, days, expected, settings), [*table.findings]

    if (future := np.floor(days) > day_number(today)).any():
        message = (
            f"Left out: {counted(int(future.sum()), 'label')} from the future, dated after {today} "
            f"in column {quote(time)} ({_places(table, rows[future])}). Check that column, or "
            "--date."
        )
        findings.append(Finding("warning", message, table.name))
    listed_ids, rows = hash_text(rows["id"][~future]), rows[~future].dropna(subset="label")
    raise_on_errors(findings := findings + _repeats(rows, table))
    if changed := int((rows.groupby("id")["label"].nunique() > 1).sum()):
        findings.append(Finding("note", f"Labeled anew later: {counted(changed, 'id')}."))

    rows = rows.sort_values(["day", "file"], kind="stable").drop(columns="file")
    rows["key"] = hash_text(rows["id"])
    if "segment" in rows:  # a correction need not repeat it
        rows["segment"] = rows.groupby("key")["segment"].ffill()
    return LateLabels(rows, listed_ids if settings.positives_only else None), findings


def _read_rows(
    table: Table, days: Floats, expected: Expected, settings: AuditSettings
) -> pd.DataFrame:
    """Each row's id, label, file, day and perhaps segment, if every cell can be read."""
    frame, (id_column, target) = table.frame, expected.id_and_target(settings)
    labels, rules = np.ones(len(frame)), []  # a list of positives needs no label column
    if target in frame:
        read = read_labels(frame[target], settings.read.missing, expected.classes)
        labels, rules = read.values, [only_known_classes(read, expected.classes)]

    columns = {
        id_column: checks.column(
            checks.cells(
                lambda c: as_ids(c).notna() | np.isnan(labels),
                "has blanks",
                "Every label needs its id.",
            ),
            purpose="the id; name another with --id",
        ),
        target: checks.column(
            *rules,
            purpose="the label; for a list of all positives, pass --positives-only",
            required=not settings.positives_only,
        ),
    }
    if settings.label_time:
        undated = np.isnan(days) & ~np.isnan(labels)
        remedy = "Write them like 2025-01-31 or, for 01/02/2025, set read.day_first."
        dated = checks.flagged(undated, "must hold dates", remedy)
        columns[settings.label_time] = checks.column(dated, purpose="the label's time")
    raise_on_errors([*table.findings, *checks.run(pa.DataFrameSchema(columns), table)])

    ids = as_recorded(as_ids(frame[id_column]), expected.keys)
    rows = pd.DataFrame({"id": ids, "label": labels, "file": file_numbers(table)})
    rows["day"] = days if settings.label_time else np.inf
    if settings.segment in frame and not settings.positives_only:  # negatives would have none
        rows["segment"] = values.as_text(frame[settings.segment])
    return rows


def _days(frame: pd.DataFrame, time: str | None, settings: AuditSettings) -> Floats:
    # Training's time column may hold ordered numbers, which are no dates however large.
    if time in frame and (settings.label_time or not _holds_numbers(frame[time])):
        return as_days(frame[time], settings)
    return np.full(len(frame), np.nan)


def _holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind != "M" and not np.isnan(values.as_numbers(column)).all()


def file_numbers(table: Table) -> Indices:
    """For each row, which of the feed's files it is from, in their order."""
    starts = [stretch.start for stretch in table.stretches] or [0]
    files = pd.factorize(np.array([stretch.unit for stretch in table.stretches] or [""]))[0]
    return np.repeat(files, np.diff([*starts, len(table.frame)]))


def _repeats(rows: pd.DataFrame, table: Table) -> list[Finding]:
    same_moment = ["id", "file", "day"]
    repeated = rows[rows.duplicated(same_moment, keep=False)]
    differing = repeated[
        repeated.groupby(same_moment, dropna=False)["label"].transform("nunique") > 1
    ]
    if len(rounded := differing[differing["id"].str.fullmatch(_SHORTENED)]):
        message = (
            f"A spreadsheet has rounded long ids until they are alike: {_places(table, rounded)}. "
            "Save the id column as text, or have `select` write .xlsx."
        )
        return [Finding("error", message, table.name)]
    if len(differing):
        message = (
            f"An id is repeated within one file, with other labels: {_places(table, differing)}. "
            "Keep one, put corrections in a later file, or date the labels with --label-time."
        )
        return [Finding("error", message, table.name)]
    if len(repeated):
        message = f"An id is repeated within one file, and counts once: {_places(table, repeated)}."
        return [Finding("warning", message, table.name)]
    return []


def _one_class(rows: pd.DataFrame, table: Table, settings: AuditSettings) -> list[Finding]:
    if settings.positives_only and rows.empty:
        message = "No positive is listed, so every mature row counts as negative."
        return [Finding("warning", message, table.name)]
    if settings.positives_only or len(rows) < _TOO_MANY_FOR_ONE_CLASS or not rows["label"].all():
        return []
    message = (
        "Every label is positive. If the feed lists every positive, pass --positives-only. If it "
        "lists only those that were noticed, add the verdicts on the flagged rows."
    )
    return [Finding("error", message, table.name)]


def _places(table: Table, rows: pd.DataFrame) -> str:
    first = rows["id"].head(_SHOWN_ROWS).items()
    return listed((f"{table.locate(row)} ({quote(name)})" for row, name in first), total=len(rows))


def check_match(
    joined: pd.DataFrame,
    labels: LateLabels,
    recorded_ids: list[str],
    was_decided_earlier: Callable[[pd.Series], bool] | None,
    settings: AuditSettings,
) -> list[Finding]:
    """`was_decided_earlier` looks keys up in what is left of the record, if anything is."""
    findings = []
    ids = labels.rows.drop_duplicates("key")
    if look_rounded(ids["id"], recorded_ids):
        message = (
            f"The labels' ids have been rounded as numbers, such as {quoted(ids['id'][:2])}; ids "
            f"in the record look like {quoted(recorded_ids)}. Export the id column as text."
        )
        return [Finding("error", message)]
    unknown = ids["id"][~ids["key"].isin(joined["key"])]
    where = f"the record's last {settings.periods} periods" if was_decided_earlier else "the record"
    if len(unknown):
        is_all = len(unknown) == len(ids)
        if is_all and settings.positives_only and was_decided_earlier:
            keys = hash_text(pd.concat([ids["id"], spellings(ids["id"])]))
            is_all = not was_decided_earlier(pd.Series(keys))  # the latest periods may be quiet
        message = (
            f"{len(unknown):,} of {counted(len(ids), 'labeled id')} have no decision in "
            f"{where}, such as {quoted(unknown[:2])}; ids there look like {quoted(recorded_ids)}. "
        ) + ("Check --model, --id and how the ids are written." if is_all else "They are left out.")
        findings.append(Finding("error" if is_all else "warning", message))
    if settings.segment and not {"segment", "label_segment"} & {*joined}:
        message = (
            f"The record has no column {quote(settings.segment)}, nor a feed of both classes. "
            "Check it; to keep a column that is no feature, list it under record.columns before "
            "scoring."
        )
        findings.append(Finding("error", message))
    is_unjudged = joined["mature"] & joined["label"].isna() & joined["key"].isin(ids["key"])
    if early := int(is_unjudged.sum()):
        message = f"Not judged by a label that is older than it: {counted(early, 'decision')}."
        findings.append(Finding("warning", message))
    return findings


def coverage_findings(review: Review) -> list[Finding]:
    findings = []
    if (days := review.awaited_days) and review.overall.labeled:
        message = f"Not judged, for want of any label: {counted(days, 'day')} of decisions."
        findings.append(Finding("warning", message))
    if review.overall.unknown and review.overall.labeled:
        message = (
            "For F and recall, label about 200 rows from `fbetacut select --purpose measure`. If "
            "the labels are a random sample, with no complaint among them, say so with "
            "--random-labels (audit.random_labels). If rows are still being labeled, set "
            "--label-wait."
        )
        findings.append(Finding("warning", message))
    return findings


def weight_findings(column: str | None, is_weighted: bool) -> list[Finding]:
    if column is None or is_weighted:
        return []
    message = (
        f"Training weighted the rows by column {quote(column)}, but some scored table lacked it. "
        "So every row counts once here, and these figures are not comparable with training's."
    )
    return [Finding("warning", message)]
