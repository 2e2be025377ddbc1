"""The feature contract: which columns a model needs and how each is read, fixed at training."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import counted, quoted
from fbetacut.core.features.ambiguity import Readings, settle
from fbetacut.core.features.cells import read_ordinary_cells
from fbetacut.core.features.dates import as_datetimes, part_of
from fbetacut.core.features.dtypes import simplified_series
from fbetacut.core.features.feature import Feature
from fbetacut.core.features.spelling import match_names
from fbetacut.core.features.table import Layout
from fbetacut.errors import InputError


@dataclass(frozen=True)
class FeatureContract:
    """`columns` is every candidate column; `features` are what the model reads of them.

    `layout` is what training learned about its file. `told` holds the notations that the user
    has stated for this run, by the kind of column. `is_midway` says that earlier rows of the table
    have been read in these notations. Neither is stored.
    """

    columns: tuple[Feature, ...]
    layout: Layout = field(default_factory=Layout)
    told: Mapping[str, bool] = field(default_factory=dict, compare=False)
    is_midway: bool = field(default=False, compare=False)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """One for each column of the matrix."""
        return tuple(feature for column in self.columns for feature in column.derive())

    @cached_property
    def inputs(self) -> dict[str, Feature]:
        """The columns that a table must have, by name."""
        return {column.name: column for column in self.columns if column.derive()}

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def categorical(self) -> list[int]:
        return [i for i, feature in enumerate(self.features) if feature.kind == "category"]

    def stated(self, notations: Mapping[str, bool], missing: Iterable[str] = ()) -> Self:
        """The contract for a run whose settings state notations, or more spellings of a gap."""
        columns = tuple(
            replace(
                column,
                notation=notations.get(column.kind, column.notation),
                missing=tuple(dict.fromkeys([*column.missing, *missing])),
            )
            for column in self.columns
        )
        return replace(self, columns=columns, told=dict(notations))

    def following(self, notations: Mapping[str, bool | None]) -> Self:
        """The contract for the rest of a table whose first rows were read in these notations."""
        columns = tuple(
            c if notations.get(c.name) is None else replace(c, notation=notations[c.name])
            for c in self.columns
        )
        return replace(self, columns=columns, is_midway=True)

    def as_typed(self) -> Self:
        """The contract for what `typed` has written, whose percentages have lost their signs."""
        columns = (replace(c, percent="points") for c in self.columns)
        return replace(self, columns=tuple(columns))

    def without(self, names: Collection[str]) -> Self:
        columns = (Feature(c.name, "ignored") if c.name in names else c for c in self.columns)
        return replace(self, columns=tuple(columns))

    def positions_of(self, fewer: Self) -> list[int]:
        """Where the features of a contract that lacks some columns are in this one's matrix."""
        return [i for i, feature in enumerate(self.features) if feature.column in fewer.inputs]

    def usual(self, kind: str) -> bool | None:
        """The notation for a column that is no feature, such as the weight."""
        found = {c.notation for c in self.columns if c.kind == kind} - {None}
        return self.told.get(kind, found.pop() if len(found) == 1 else None)

    def read(self, columns: Mapping[str, pd.Series]) -> dict[str, Floats]:
        """Each of the given inputs as numbers, with NaN for a blank, unreadable or unseen value."""
        readings = {name: self.inputs[name].read(column) for name, column in columns.items()}
        notations = self.notations(readings)
        return {name: column.choose(notations.get(name)) for name, column in readings.items()}

    def notations(self, readings: Mapping[str, Readings]) -> dict[str, bool | None]:
        """Training's notations, unless the cells prove that this table is written in another."""
        settled: dict[str, bool | None] = {}
        for kind in ("number", "datetime"):
            known = {
                c.name: c.notation for c in self.columns if c.kind == kind and c.name in readings
            }
            columns = {name: readings[name] for name in known}
            settled |= settle(columns, known, told=kind in self.told)
        return settled

    def select(self, frame: pd.DataFrame) -> dict[str, pd.Series]:
        """Those inputs that the frame has, under training's names."""
        found = match_names(self.inputs, frame.columns.tolist())
        return {name: simplified_series(frame[there]) for name, there in found.items()}

    def typed(self, frame: pd.DataFrame, read: Mapping[str, Floats] | None = None) -> pd.DataFrame:
        """The inputs under training's names and in plain types, which need no notation any more.

        `read` saves the work where the frame has been read already.
        """
        typed = {}
        for name, numbers in (read or self.read(self.select(frame))).items():
            if (feature := self.inputs[name]).kind == "category":
                codes = np.nan_to_num(numbers, nan=-1).astype(np.int32)
                typed[name] = pd.Categorical.from_codes(codes, feature.categories)
            else:
                typed[name] = as_datetimes(numbers) if feature.kind == "datetime" else numbers
        return pd.DataFrame(typed, index=frame.index, copy=False)

    def encode(self, frame: pd.DataFrame) -> Floats:
        """A matrix in the contract's column order; other columns and their order do not matter."""
        read: dict[str, Any] = read_ordinary_cells(self.inputs, frame) if len(frame) == 1 else {}
        if rest := [name for name in self.inputs if name not in read]:
            read |= self._read_strictly(frame, rest)
        return self.arrange(read, len(frame))

    def arrange(self, read: Mapping[str, Floats], rows: int) -> Floats:
        """The matrix of inputs that have been read."""
        matrix = np.empty((rows, len(self.features)), order="F")
        for position, feature in enumerate(self.features):
            numbers = read[feature.column]
            matrix[:, position] = part_of(numbers, *feature.parts) if feature.parts else numbers
        return matrix

    def _read_strictly(self, frame: pd.DataFrame, names: list[str]) -> dict[str, Floats]:
        found = match_names(self.inputs, frame.columns.tolist())
        refuse_missing([name for name in names if name not in found])
        columns = {name: simplified_series(frame[found[name]]) for name in names}
        read = self.read(columns)
        for name, column in columns.items():
            if (feature := self.inputs[name]).kind != "category":
                refuse_unreadable(feature, column, feature.unknown(column, read[name]))
        return read

    def to_dict(self) -> dict[str, Any]:
        return {"columns": [*map(asdict, self.columns)], "layout": asdict(self.layout)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        columns = tuple(Feature(**_with_tuples(column)) for column in stored["columns"])
        return cls(columns, Layout(**_with_tuples(stored["layout"])))


def refuse_missing(names: list[str]) -> None:
    if names:
        raise InputError(
            f"The model needs {counted(len(names), 'column')} that the data lacks: "
            f"{quoted(names)}. Add them, with blanks where the value is unknown."
        )


def refuse_unreadable(feature: Feature, column: pd.Series, unreadable: Flags) -> None:
    if unreadable.any():
        row = int(np.argmax(unreadable))
        ending = ". Correct the value or leave it blank."
        if feature.read(column.iloc[[row]]).ambiguous.any():
            ending = ", which can be read in two ways. Write it like 1234.5 or 2025-01-31."
        raise InputError(
            f"Column {feature.name!r} must hold {feature.expected}, but row {row + 1} holds "
            f"{str(column.iloc[row])[:40]!r}{ending}"
        )


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
