"""What the readers of all formats share: the batch that they yield and the state of one reading."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from fbetacut.core.base.arrays import Flags, Indices
from fbetacut.core.base.findings import Finding, Severity
from fbetacut.core.features.spelling import fold
from fbetacut.core.features.table import BadRow, Layout
from fbetacut.errors import InputError
from fbetacut.schemas.settings.reading import Reading


@dataclass(frozen=True)
class RowBlock:
    """Consecutive rows. `unit` and `numbers` say where an editor shows each, as in "line 12".

    A column's type may differ between batches, since the feature contract reads any type.
    """

    rows: pa.Table
    unit: str
    numbers: Indices | range
    bad_rows: tuple[BadRow, ...] = ()

    def without(self, dropped: Flags) -> "RowBlock":
        kept_before = np.concatenate([[0], np.cumsum(~dropped)])
        bad_rows = tuple(replace(row, before=int(kept_before[row.before])) for row in self.bad_rows)
        numbers = np.asarray(self.numbers)[~dropped]
        return RowBlock(self.rows.filter(pa.array(~dropped)), self.unit, numbers, bad_rows)


@dataclass(frozen=True)
class Tolerance:
    """What a table may lack that is usually a sign of a broken export.

    `shared_columns` are those in which its files must agree; None stands for all. `adapt` gives
    a file's rows the table's columns, before they are compared.
    """

    may_be_empty: bool = False
    shared_columns: tuple[str, ...] | None = None
    adapt: "Callable[[RowBlock, Scan], RowBlock]" = lambda block, _: block


@dataclass
class Scan:
    """`known` is training's layout, or only the target's name while training is being read.

    `file` is the part being read, `member` what the user asked for inside it, `progress` the share
    of it that has been read, if known, and `span` where it begins and ends among all parts.
    """

    reading: Reading
    known: Layout = field(default_factory=Layout)
    tolerance: Tolerance = field(default_factory=Tolerance)
    file: str = ""
    member: str | None = None
    is_later_part: bool = False
    progress: float | None = None
    span: tuple[float, float] = (0, 1)
    found: Layout = field(default_factory=Layout)
    notes: dict[str, Finding] = field(default_factory=dict)
    digest: Any = field(default_factory=hashlib.sha256)

    @property
    def overall_progress(self) -> float | None:
        start, end = self.span
        return None if self.progress is None else start + self.progress * (end - start)

    @property
    def wanted(self) -> set[str]:
        """Folded names that a header is likely to hold. Positions would match any numbers."""
        names = [*self.known.columns, self.known.target or ""]
        return {fold(name) for name in names if name and not name.isdigit()}

    @property
    def skip(self) -> set[str]:
        return {word.strip().lower() for word in self.reading.skip or self.known.skip}

    def note(self, message: str, severity: Severity = "note") -> None:
        self.notes.setdefault(message, Finding(severity, message))

    def learn(self, **layout: Any) -> None:
        self.found = replace(self.found, **layout)

    def refusal(self, message: str) -> InputError:
        return InputError(f"{self.file}: {message}")
