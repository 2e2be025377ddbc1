"""What every kind of column does. An instance is one column, as training decided to read it."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from fbetacut.core.base.arrays import Flags, Floats, Texts
from fbetacut.core.base.findings import Finding
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.features import values
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.column_profile import ColumnProfile
from fbetacut.core.features.evidence import ColumnEvidence

# Features that belong together, with one row for each of the table's.
Block: TypeAlias = Floats | Texts | sparse.csr_array


@dataclass(frozen=True)
class Feature:
    """One column of the matrix, with all that a learner needs to know. `column` is its source.

    `is_number` holds for the user's own numbers, which may yet turn out to be ids or codes.
    """

    name: str
    column: str
    is_number: bool = False
    is_categorical: bool = False
    levels: int = 0
    has_many_levels: bool = False

    @property
    def is_derived(self) -> bool:
        return self.name != self.column


class Notations(NamedTuple):
    """The two ways to write a kind, by `Column.notation`, and the setting that chooses.

    `assumed` is the one that cells are read in where training had no need to say.
    """

    names: dict[bool, str]
    setting: str
    assumed: bool | None = None


@dataclass(frozen=True)
class Column(ABC):
    """`missing` adds spellings of a gap. `notation` is None where training had no need to say.

    `unseen_share` is how many rows like training's hold a value that training lacks.
    """

    # As users see it, and as it continues "The column must hold".
    kind: ClassVar[str]
    holds: ClassVar[str] = "readable values"
    usual_blanks: ClassVar[frozenset[str]] = values.MEASURE_BLANKS
    notations: ClassVar[Notations | None] = None
    # Whether a value that `unknown` finds is merely new, and counts as blank, or is a fault.
    allows_unseen: ClassVar[bool] = False

    name: str
    missing: tuple[str, ...] = ()
    notation: bool | None = None
    unseen_share: float = 0

    # Inferring

    @classmethod
    def detect(cls, evidence: ColumnEvidence) -> Self | None:
        """The column, if training's cells are of this kind."""
        return None

    def learn(self, cells: pd.Series, is_stated: bool) -> tuple["Column", list[Finding]]:
        """With what it must remember of training's cells. It may turn out to be of no use."""
        return self, []

    def learn_notated(self, cells: pd.Series, readings: Readings) -> tuple["Column", list[Finding]]:
        """The same for a kind with `notations`, once the table's columns have settled theirs."""
        return self, []

    # Reading

    def read(self, cells: pd.Series) -> Readings:
        """One number a cell, and NaN for one that is blank or unreadable."""
        if self.missing:
            cells = cells.mask(values.as_text(cells, self._declared_blanks).isna())
        return self.parse(cells)

    @abstractmethod
    def parse(self, cells: pd.Series) -> Readings:
        """`read`, for cells from which the spellings in `missing` are gone."""

    def read_cell(self, cell: str | float | None) -> float | None:
        """What `read` gives for one ordinary cell, without pandas. None leaves it to `read`."""
        return None

    def unknown(self, cells: pd.Series, read: Floats) -> Flags:
        """Cells that hold something that cannot be read, or that training never saw."""
        return self._filled(cells, np.isnan(read))

    def remarks(self, cells: pd.Series, readings: Readings) -> list[str]:
        """Warnings about a later table. Each continues "Column 'x' "."""
        return []

    @property
    def expected(self) -> str:
        return self.holds

    @property
    def remedy(self) -> str:
        """The verb for what to do with unreadable values."""
        return "Correct"

    @cached_property
    def blanks(self) -> frozenset[str]:
        return self.usual_blanks | self._declared_blanks

    # Encoding

    @property
    def features(self) -> tuple[Feature, ...]:
        """Its columns of the matrix. Without one, the model does not read it."""
        return (Feature(self.name, self.name),)

    def encode(self, read: Floats) -> list[Floats]:
        """The values of each of `features`."""
        return [read]

    @property
    def blocks(self) -> tuple[str, ...]:
        """The names of the blocks that it adds beside the matrix, unique in the table."""
        return ()

    def encode_block(self, name: str, cells: pd.Series) -> Block:
        """One of `blocks`. A row's values must not depend on the other rows."""
        raise KeyError(name)

    def hashes(self, cells: pd.Series) -> Hashes | None:
        """For a kind with `blocks`: what tells rows apart that have equal `features`."""
        return None

    # Describing and storing

    def profile(self, encoded: Floats, unseen: Flags, weights: Floats) -> ColumnProfile:
        """From the last of its `features`, with weights that add up to 1."""
        return ColumnProfile.of_numbers(encoded, weights)

    def typed(self, cells: pd.Series, read: Floats) -> Any:
        """The cells as an array of a plain type, which `as_typed` reads to the same features."""
        return read

    def as_typed(self) -> Self:
        return self

    def show(self, value: Any) -> str:
        """A value of `typed` that is no gap, for people to read."""
        return str(value)

    def typical(self, encoded: Floats) -> str | None:
        """What is usual in some rows of its `features`, as `show` puts it. None if nothing is."""
        return None

    @property
    def example(self) -> object:
        """A made-up value that it can read."""
        return None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Formats 1 and 2 gave each column the fields of every kind."""
        return cls(**with_tuples({f.name: stored[f.name] for f in fields(cls) if f.name in stored}))

    def _filled(self, cells: pd.Series, among: Flags) -> Flags:
        if among.any():
            among[among] = values.as_text(cells[among], self.blanks).notna()
        return among

    @cached_property
    def _declared_blanks(self) -> frozenset[str]:
        return frozenset(word.strip().lower() for word in self.missing)


@dataclass(frozen=True)
class IgnoredColumn(Column):
    kind = "ignored"

    def parse(self, cells: pd.Series) -> Readings:
        return Readings.certain(np.full(len(cells), np.nan))

    @property
    def features(self) -> tuple[Feature, ...]:
        return ()


def commonest(codes: Floats) -> float | None:
    """NaN if that is a gap, and None if no value has a quarter of the rows."""
    distinct, counts = np.unique(codes, return_counts=True)
    return float(distinct[counts.argmax()]) if 4 * counts.max() >= len(codes) else None


def middle(numbers: Floats) -> float:
    """The median, or NaN if most are gaps. That of whole numbers is whole."""
    filled = numbers[~np.isnan(numbers)]
    if 2 * len(filled) < len(numbers):
        return np.nan
    return float(np.median(filled) if (filled % 1).any() else np.rint(np.median(filled)))


def left_out(name: str, reason: str) -> list[Finding]:
    return [Finding("warning", f"Column {name!r} is left out: {reason}.")]


def with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
