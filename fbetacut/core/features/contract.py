"""The feature contract: which columns a model needs and how each is read, fixed at training."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import counted, quoted
from fbetacut.core.features.ambiguity import Readings, settle
from fbetacut.core.features.dtypes import simplified_series
from fbetacut.core.features.kinds import KINDS, column_from_dict, column_to_dict
from fbetacut.core.features.kinds.column import Column, Feature, IgnoredColumn, with_tuples
from fbetacut.core.features.kinds.text import TextColumn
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

    columns: tuple[Column, ...]
    layout: Layout = field(default_factory=Layout)
    told: Mapping[str, bool] = field(default_factory=dict, compare=False)
    is_midway: bool = field(default=False, compare=False)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """One for each column of the matrix."""
        return tuple(feature for column in self.columns for feature in column.features)

    @cached_property
    def inputs(self) -> dict[str, Column]:
        """The columns that a table must have, by name."""
        return {column.name: column for column in self.columns if column.features}

    @cached_property
    def blocks(self) -> dict[str, Column]:
        """The blocks beside the matrix, each with the column that it is made of."""
        return {name: column for column in self.inputs.values() for name in column.blocks}

    @cached_property
    def texts(self) -> list[TextColumn]:
        return [column for column in self.columns if isinstance(column, TextColumn)]

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def categorical(self) -> list[int]:
        return [i for i, feature in enumerate(self.features) if feature.is_categorical]

    @property
    def is_one_value(self) -> bool:
        """Rows that only share one value, such as a score, are no copies of each other."""
        return len(self.features) == 1 and not self.texts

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
        """The contract for what `typed` has written."""
        return replace(self, columns=tuple(column.as_typed() for column in self.columns))

    def without(self, names: Collection[str]) -> Self:
        columns = (IgnoredColumn(c.name) if c.name in names else c for c in self.columns)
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
        for kind in [kind for kind, each in KINDS.items() if each.notations]:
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
        cells = self.select(frame)
        read = read or self.read(cells)
        typed = {name: self.inputs[name].typed(cells[name], read[name]) for name in read}
        return pd.DataFrame(typed, index=frame.index, copy=False)

    def read_row(self, row: pd.DataFrame) -> dict[str, Any]:
        """One row's ordinary cells, read without pandas, whose cost a column dwarfs the work.

        Columns of one kind settle their notation together, so one odd cell leaves out its kind.
        """
        cells = dict(zip(row.columns.tolist(), _cells_of(row), strict=True))
        if len(cells) < row.shape[1]:
            return {}
        read, odd_kinds = {}, set()
        for name, column in self.inputs.items():
            if name in cells and (value := _read_cell(column, cells[name])) is not None:
                read[name] = value
            else:
                odd_kinds.add(column.kind)
        return {name: v for name, v in read.items() if self.inputs[name].kind not in odd_kinds}

    def encode(self, frame: pd.DataFrame) -> Floats:
        """A matrix in the contract's column order; other columns and their order do not matter."""
        read = self.read_row(frame) if len(frame) == 1 else {}
        if rest := [name for name in self.inputs if name not in read]:
            read |= self._read_strictly(frame, rest)
        return self.arrange(read, len(frame))

    def arrange(self, read: Mapping[str, Floats], rows: int) -> Floats:
        """The matrix of inputs that have been read."""
        matrix, position = np.empty((rows, len(self.features)), order="F"), 0
        for name, column in self.inputs.items():
            for encoded in column.encode(read[name]):
                matrix[:, position] = encoded
                position += 1
        return matrix

    def _read_strictly(self, frame: pd.DataFrame, names: list[str]) -> dict[str, Floats]:
        found = match_names(self.inputs, frame.columns.tolist())
        refuse_missing([name for name in names if name not in found])
        columns = {name: simplified_series(frame[found[name]]) for name in names}
        read = self.read(columns)
        for name, cells in columns.items():
            if not (column := self.inputs[name]).allows_unseen:
                refuse_unreadable(column, cells, column.unknown(cells, read[name]))
        return read

    def to_dict(self) -> dict[str, Any]:
        return {"columns": [*map(column_to_dict, self.columns)], "layout": asdict(self.layout)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        columns = tuple(map(column_from_dict, stored["columns"]))
        return cls(columns, Layout(**with_tuples(stored["layout"])))


def refuse_missing(names: list[str]) -> None:
    if names:
        raise InputError(
            f"The model needs {counted(len(names), 'column')} that the data lacks: "
            f"{quoted(names)}. Add them, with blanks where the value is unknown."
        )


def refuse_unreadable(column: Column, cells: pd.Series, unreadable: Flags) -> None:
    if unreadable.any():
        row = int(np.argmax(unreadable))
        ending = ". Correct the value or leave it blank."
        if column.read(cells.iloc[[row]]).ambiguous.any():
            ending = ", which can be read in two ways. Write it like 1234.5 or 2025-01-31."
        raise InputError(
            f"Column {column.name!r} must hold {column.expected}, but row {row + 1} holds "
            f"{str(cells.iloc[row])[:40]!r}{ending}"
        )


def _cells_of(row: pd.DataFrame) -> list[Any]:
    """`iloc` is the quicker for text, but would turn whole numbers beside others into floats."""
    if (cells := row.iloc[0]).dtype != object:
        return row.to_numpy(dtype=object)[0].tolist()
    return [
        cell.item() if isinstance(cell, np.number | np.bool_) else cell for cell in cells.tolist()
    ]


def _read_cell(column: Column, cell: object) -> float | None:
    if cell is None or cell is pd.NA or (isinstance(cell, float) and math.isnan(cell)):
        return column.read_cell(None)
    if column.missing or not isinstance(cell, str | int | float):
        return None
    return column.read_cell(cell)
