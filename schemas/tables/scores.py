"""Which rows of a table can be scored, and what scored and rejected rows look like."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core.base.arrays import Flags, Indices
from fbetacut.core.base.findings import Finding, counted, has_errors
from fbetacut.core.features import values
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.reading import ReadTable, read_features
from fbetacut.core.features.spelling import match_names
from fbetacut.core.features.table import Table, describe_bad_rows
from fbetacut.schemas.tables import checks
from fbetacut.schemas.tables.features import feature_findings
from fbetacut.schemas.tables.tally import Tally

SCORES = pa.DataFrameSchema(
    {
        "score": pa.Column(float, pa.Check.in_range(0, 1)),
        "flag": pa.Column(int, pa.Check.isin([0, 1])),
        "version": pa.Column(int, pa.Check.ge(1)),
        "row": pa.Column(int, pa.Check.ge(1), required=False),
    }
)
REJECT_COLUMNS = ("row", "place", "reason", "text")
RANK, WHY = "rank", "why"


def added_columns(reasons: int, is_ranked: bool) -> list[str]:
    """Those that are asked for, beside the ones of `SCORES`."""
    named = [f"reason_{number + 1}" for number in range(reasons)]
    return [RANK] * is_ranked + named + [WHY] * bool(reasons)


def id_in_output(name: str, added: Collection[str]) -> str:
    return f"input_{name}" if name in SCORES.columns or name in added else name


@dataclass(frozen=True)
class CheckedRows:
    """Every row of a chunk is either in `features` or in `rejects`, unless the tally has an error.

    `row_numbers` says where each of the first is in the whole table, counted from 1. `onward` is
    the contract to read the next chunk with.
    """

    features: Features
    row_numbers: Indices
    ids: pd.Series | None
    rejects: pd.DataFrame
    tally: Tally
    read: ReadTable

    @property
    def onward(self) -> FeatureContract:
        return self.read.onward

    def typed(self) -> pd.DataFrame:
        """The inputs of the rows in `features`, as the model read them."""
        typed, kept = self.read.typed(), self.features.frame.index
        return typed if len(typed) == len(kept) else typed.loc[kept]


def check_rows(
    table: Table,
    contract: FeatureContract,
    id_column: str | None,
    start: int = 0,
    needs_id: bool = False,
    copied: Sequence[str] = (),
) -> CheckedRows:
    """`start` is how many rows of the table come before this chunk."""
    read = read_features(table.calling([id_column]), contract)
    table = read.table
    is_bad = np.zeros(len(table.frame), dtype=bool)
    for fault in read.faults:
        is_bad |= fault.rows
    before, positions = [row.before for row in table.bad_rows], np.arange(len(is_bad))
    rows = start + 1 + positions + np.searchsorted(before, positions, "right")

    findings = [*table.notes, *feature_findings(read, with_faults=False)]
    if id_column is not None and id_column not in table.frame:
        findings.append(_missing_id(id_column, table, needs_id))
        id_column = None
    present = match_names(copied, table.frame.columns)
    for name in (name for name in copied if name not in present):
        findings.append(Finding("error", checks.missing_column(name, "--copy", table), table.name))
    tally = Tally.of(read, findings)
    if bad := int(is_bad.sum()) + len(before):
        tally += Tally(rejected=bad, faults=_faults(read))
    if has_errors(findings):
        return CheckedRows(Features.empty(contract), rows[:0], None, pd.DataFrame(), tally, read)

    features = Features.of(read).take(positions[~is_bad]) if bad else Features.of(read)
    ids = None if id_column is None else features.frame[id_column]
    rejects = _rejects(read, is_bad, rows, start) if bad or not start else pd.DataFrame()
    return CheckedRows(features, rows[~is_bad], ids, rejects, tally, read)


def batch_findings(tally: Tally, source: str, rows: int, max_rejected: float) -> list[Finding]:
    """More than the share `max_rejected` of bad rows among all `rows` is an error."""
    bad, verdict = tally.rejected, []
    if bad / rows > max_rejected or bad == rows:
        verdict = [*tally.faults, *_too_many(tally, source, max_rejected)]
    elif bad:
        message = f"Set aside as unreadable: {bad:,} of {counted(rows, 'row')}."
        verdict = [Finding("warning", message, source)]
    return (tally + Tally(findings=verdict)).conclusions(source, rows)


def scored_table(
    checked: CheckedRows,
    decisions: pd.DataFrame,
    version: int,
    *,
    with_rows: bool,
    copied: Sequence[str] = (),
    added: Collection[str] = (),
) -> pd.DataFrame:
    """`with_rows` is for where order alone cannot tie a score to its row."""
    scored = decisions.assign(version=version)
    if with_rows:
        scored["row"] = checked.row_numbers
    present = match_names(copied, checked.features.frame.columns)
    for position, name in enumerate(copied):
        scored.insert(position, name, checked.features.frame[present[name]])
    if (ids := checked.ids) is not None:
        scored.insert(0, id_in_output(str(ids.name), added), ids)
    checks.validate(SCORES, scored)
    return scored


def _missing_id(name: str, table: Table, is_needed: bool) -> Finding:
    if is_needed:
        purpose = "the id that the record needs; name another with --id, or set record.enabled off"
        return Finding("error", checks.missing_column(name, purpose, table), table.name)
    message = (
        f"There is no id column {name!r}, so no decision is recorded, and only their order ties "
        "scores to rows. Name another with --id."
    )
    return Finding("warning", message, table.name)


def _faults(read: ReadTable) -> list[Finding]:
    table = read.table
    faults = [found for found in feature_findings(read) if found.severity == "error"]
    if table.bad_rows:
        message = describe_bad_rows(table.bad_rows, "Mend the file.")
        faults.append(Finding("error", message, table.name))
    return faults


def _too_many(tally: Tally, source: str, allowed: float) -> list[Finding]:
    bad, total = tally.rejected, tally.rows
    share = f"{bad:,} of {counted(total, 'row')} ({bad / total:.1%})"
    if bad == total:
        return []
    if allowed:
        message = f"{share} cannot be read, over the {allowed:.1%} that --max-rejected allows."
    else:
        message = f"To set {share} aside and score the rest, pass --max-rejected with a share."
    return [Finding("error", message, source)]


def _rejects(read: ReadTable, is_bad: Flags, rows: Indices, start: int) -> pd.DataFrame:
    """Rows that could be split keep their cells; the others have their line under `text`."""
    table = read.table
    reasons: dict[int, list[str]] = {int(row): [] for row in np.flatnonzero(is_bad)}
    for fault in read.faults:
        for row, cell in table.frame[fault.column][fault.rows].items():
            reasons[row].append(f"column {fault.column!r} {fault.fault}: {str(cell)[:40]!r}")
    found = [(rows[row], table.locate(row), "; ".join(why), None) for row, why in reasons.items()]
    unsplit = [
        (start + bad.before + earlier + 1, bad.place, bad.reason, bad.text)
        for earlier, bad in enumerate(table.bad_rows)
    ]
    rejects = pd.DataFrame(found + unsplit, [*reasons, *[-1] * len(unsplit)], [*REJECT_COLUMNS])
    cells = pd.DataFrame(
        {
            f"input_{name}" if name in REJECT_COLUMNS else name: values.as_text(column, frozenset())
            for name, column in table.frame[is_bad].items()
        }
    )
    rejects = rejects.astype(dict.fromkeys(REJECT_COLUMNS, "str") | {"row": "int64"})
    return rejects.join(cells).sort_values("row", ignore_index=True)
