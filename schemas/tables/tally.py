"""What a pass over some rows has found. The tallies of a table's chunks add up to the table's."""

from typing import Self

import pandas as pd
from pydantic import BaseModel, Field, InstanceOf

from fbetacut.core.base.findings import Finding, has_errors
from fbetacut.core.features.reading import ReadTable, unseen_remark
from fbetacut.core.monitoring.profile import Subsample

_MOST_FINDINGS = 200
_EXAMPLES = 3


class Pieces(BaseModel):
    """Files that together are one table. A type is None for a column that held only gaps."""

    files: list[str] = []
    rows: list[int] = []
    dtypes: dict[str, str | None] = {}

    @classmethod
    def of(cls, file: str, frame: pd.DataFrame) -> Self:
        def dtype(column: pd.Series) -> str | None:
            is_unknown = column.dtype == "str" and column.isna().all()
            return None if is_unknown else str(column.dtype).replace("category", "str")

        dtypes = {name: dtype(column) for name, column in frame.items()}
        return cls(files=[file], rows=[len(frame)], dtypes=dtypes)

    def take(self, pieces: range) -> Self:
        own = slice(pieces.start, pieces.stop)
        return type(self)(files=self.files[own], rows=self.rows[own], dtypes=self.dtypes)

    def __add__(self, other: Self) -> Self:
        """A column whose type differs between pieces becomes text."""
        dtypes = dict(self.dtypes)
        for name, theirs in other.dtypes.items():
            ours = dtypes.get(name) or theirs
            dtypes[name] = ours if theirs in (ours, None) else "str"
        files, rows = self.files + other.files, self.rows + other.rows
        return type(self)(files=files, rows=rows, dtypes=dtypes)


class Tally(BaseModel):
    """`faults` explain the rejected rows, and are errors only if those are too many.

    `resumed` counts the rows that an earlier attempt had finished, and `reviewed` those passed over
    for having a verdict or awaiting one. `key_sum` adds up a hash of each row.
    """

    rows: int = 0
    resumed: int = 0
    flagged: int = 0
    rejected: int = 0
    reviewed: int = 0
    key_sum: int = 0
    weight: float = 0
    unseen: dict[str, int] = {}
    unseen_examples: dict[str, list[str]] = {}
    usual_unseen: dict[str, float] = {}
    findings: list[Finding] = []
    faults: list[Finding] = []
    pieces: dict[str, Pieces] = {}
    subsample: InstanceOf[Subsample] | None = Field(None, exclude=True)

    @classmethod
    def of(cls, read: ReadTable, findings: list[Finding]) -> Self:
        unseen = read.unseen.items()
        return cls(
            rows=len(read.table.frame) + len(read.table.bad_rows),
            unseen={name: len(cells) for name, cells in unseen},
            unseen_examples={name: [*map(str, c.unique()[:_EXAMPLES])] for name, c in unseen},
            usual_unseen={name: read.contract.inputs[name].unseen_share for name, _ in unseen},
            findings=findings,
        )

    def __add__(self, other: Self) -> Self:
        sums = {
            name: getattr(self, name) + getattr(other, name)
            for name in ("rows", "resumed", "flagged", "rejected", "reviewed", "key_sum", "weight")
        }
        unseen, examples, pieces = dict(self.unseen), dict(self.unseen_examples), dict(self.pieces)
        for name, count in other.unseen.items():
            unseen[name] = unseen.get(name, 0) + count
            both = examples.get(name, []) + other.unseen_examples[name]
            examples[name] = [*dict.fromkeys(both)][:_EXAMPLES]
        for kind, theirs in other.pieces.items():
            pieces[kind] = pieces.get(kind, Pieces()) + theirs
        ours, subsample = self.subsample, other.subsample
        return type(self)(
            **sums,
            unseen=unseen,
            unseen_examples=examples,
            usual_unseen=self.usual_unseen | other.usual_unseen,
            findings=_distinct(self.findings + other.findings),
            faults=_distinct(self.faults + other.faults),
            pieces=pieces,
            subsample=ours + subsample if ours and subsample else ours or subsample,
        )

    def conclusions(self, source: str, rows: int | None = None) -> list[Finding]:
        """The findings about the whole table, which has `rows` rows if that is known."""
        findings = list(self.findings)
        for name, count in self.unseen.items():
            examples, usual = self.unseen_examples[name], self.usual_unseen.get(name, 0)
            findings.append(unseen_remark(name, count, examples, self.rows, source, usual))
        if rows is not None and self.rows < rows and has_errors(findings):
            message = f"Checking stopped after {self.rows:,} of {rows:,} rows."
            findings.append(Finding("note", message, source))
        return findings


def _distinct(findings: list[Finding]) -> list[Finding]:
    """Past the limit, errors push the rest out."""
    distinct = list(dict.fromkeys(findings))
    if len(distinct) > _MOST_FINDINGS:
        distinct.sort(key=lambda finding: finding.severity != "error")
    return distinct[:_MOST_FINDINGS]
