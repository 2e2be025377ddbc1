"""Which rows of a table can be scored, and what scored and rejected rows look like."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core import values
from fbetacut.core.arrays import Flags, Indices
from fbetacut.core.contract import FeatureContract
from fbetacut.core.findings import Finding, counted, has_errors
from fbetacut.core.table import Table, describe_bad_rows
from fbetacut.schemas.features import CheckedFeatures, read_features

SCORES = pa.DataFrameSchema(
    {
        "score": pa.Column(float, pa.Check.in_range(0, 1)),
        "flag": pa.Column(int, pa.Check.isin([0, 1])),
        "version": pa.Column(int, pa.Check.ge(1)),
        "row": pa.Column(int, pa.Check.ge(1), required=False),
    }
)
REJECT_COLUMNS = ("row", "place", "reason", "text")


@dataclass(frozen=True)
class Screened:
    """Every row of a table is either in `frame` or in `rejects`.

    `rows` holds the position in the table of each row of `frame`, counted from 1. Where the
    table is one chunk of many, `onward` is the contract to screen the next one with.
    """

    frame: pd.DataFrame
    rows: Indices
    rejects: pd.DataFrame
    ids: pd.Series | None
    unseen: dict[str, int]
    findings: list[Finding]
    onward: FeatureContract

    @property
    def rows_in(self) -> int:
        return len(self.frame) + len(self.rejects)


def screen_rows(
    table: Table, contract: FeatureContract, id_column: str | None, max_rejected: float
) -> Screened:
    """More than the share `max_rejected` of bad rows is an error."""
    checked = read_features(table.calling([id_column]), contract)
    table = checked.table
    is_bad = np.zeros(len(table.frame), dtype=bool)
    for fault in checked.faults:
        is_bad |= fault.rows
    before = [row.before for row in table.bad_rows]
    rows = np.arange(1, len(is_bad) + 1) + np.searchsorted(before, np.arange(len(is_bad)), "right")

    bad, total = int(is_bad.sum()) + len(before), len(is_bad) + len(before)
    is_allowed = bad / total <= max_rejected and bad < total
    findings = [*table.notes, *checked.findings(with_faults=not is_allowed)]
    if not is_allowed:
        findings += _too_many(table, bad, total, max_rejected)
    elif bad:
        message = f"Set aside as unreadable: {bad:,} of {counted(total, 'row')}."
        findings.append(Finding("warning", message, table.name))
    if id_column is not None and id_column not in table.frame:
        message = f"There is no id column {id_column!r}, so only their order ties scores to rows."
        findings.append(Finding("warning", message, table.name))
        id_column = None

    # Typed here, while the stated notations and the bad rows, which may prove one, are at hand.
    typed, ids = checked.typed(), None if id_column is None else table.frame[id_column][~is_bad]
    frame = typed[~is_bad] if is_bad.any() else typed
    rejects = pd.DataFrame() if has_errors(findings) else _rejects(checked, is_bad, rows)
    unseen = {name: len(cells) for name, cells in checked.unseen.items()}
    return Screened(frame, rows[~is_bad], rejects, ids, unseen, findings, checked.onward)


def scored_table(
    screened: Screened, decisions: pd.DataFrame, version: int, *, with_rows: bool
) -> pd.DataFrame:
    """`with_rows` is for where order alone cannot tie a score to its row."""
    scored = decisions.assign(version=version)
    if with_rows:
        scored["row"] = screened.rows
    if (ids := screened.ids) is not None:
        scored.insert(0, f"input_{ids.name}" if ids.name in SCORES.columns else ids.name, ids)
    return SCORES.validate(scored)


def _too_many(table: Table, bad: int, total: int, allowed: float) -> list[Finding]:
    share = f"{bad:,} of {counted(total, 'row')} ({bad / total:.1%})"
    if bad == total:
        messages = []
    elif allowed:
        messages = [f"{share} cannot be read, over the {allowed:.1%} that --max-rejected allows."]
    else:
        messages = [f"To set {share} aside and score the rest, pass --max-rejected with a share."]
    if table.bad_rows:
        messages.insert(0, describe_bad_rows(table.bad_rows, "Mend the file."))
    return [Finding("error", message, table.name) for message in messages]


def _rejects(checked: CheckedFeatures, is_bad: Flags, rows: Indices) -> pd.DataFrame:
    """Rows that could be split keep their cells; the others have their line under `text`."""
    table = checked.table
    reasons: dict[int, list[str]] = {int(row): [] for row in np.flatnonzero(is_bad)}
    for fault in checked.faults:
        for row, cell in table.frame[fault.column][fault.rows].items():
            reasons[row].append(f"column {fault.column!r} {fault.fault}: {str(cell)[:40]!r}")
    found = [(rows[row], table.locate(row), "; ".join(why), None) for row, why in reasons.items()]
    unsplit = [
        (bad.before + earlier + 1, bad.place, bad.reason, bad.text)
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
