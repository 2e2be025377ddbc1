"""Read a table by the feature contract, and note whatever in it does not fit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding, counted, quoted
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.kinds.column import Column
from fbetacut.core.features.table import Table

_RARE_SHARE = 0.01


@dataclass(frozen=True)
class Fault:
    """Cells of one column that cannot be read. `fault` continues "Column 'x' ..."."""

    column: str
    rows: Flags
    fault: str
    remedy: str


@dataclass(frozen=True)
class ReadTable:
    """One pass of the contract over a table, whose columns have training's names.

    Where the table is one chunk of many, `onward` is the contract to read the next one with.
    """

    table: Table
    contract: FeatureContract
    read: dict[str, Floats]
    faults: list[Fault]
    unseen: dict[str, pd.Series]
    remarks: list[Finding]
    onward: FeatureContract

    def typed(self) -> pd.DataFrame:
        return self.contract.typed(self.table.frame, self.read)

    def matrix(self) -> Floats:
        return self.contract.arrange(self.read, len(self.table.frame))

    def unseen_remarks(self) -> list[Finding]:
        rows, source, inputs = len(self.table.frame), self.table.name, self.contract.inputs
        return [
            unseen_remark(name, len(cells), cells.unique(), rows, source, inputs[name].unseen_share)
            for name, cells in self.unseen.items()
        ]


def read_features(table: Table, contract: FeatureContract) -> ReadTable:
    table = table.calling(contract.inputs)
    columns = contract.select(table.frame)
    readings = {name: contract.inputs[name].read(column) for name, column in columns.items()}
    notations = contract.notations(readings)
    all_read = {name: column.choose(notations.get(name)) for name, column in readings.items()}
    faults, unseen = list[Fault](), {}
    remarks = list(_departures(contract, notations, readings, table))
    for name, read in all_read.items():
        column, cells = contract.inputs[name], columns[name]
        for remark in column.remarks(cells, readings[name]):
            remarks.append(Finding("warning", f"Column {name!r} {remark}.", table.name))
        if not (unknown := column.unknown(cells, read)).any():
            continue
        if column.allows_unseen:
            unseen[name] = cells[unknown]
        else:
            faults += _faults(column, cells, unknown)
    return ReadTable(
        table, contract, all_read, faults, unseen, remarks, contract.following(notations)
    )


def unseen_remark(
    name: str, count: int, examples: Iterable[str], rows: int, source: str, usual_share: float
) -> Finding:
    """Only a note, unless there are clearly more than rows like training's would bring."""
    message = (
        f"Column {name!r} has {counted(count, 'row')} with a category that training "
        f"never saw ({quoted(examples, 3)}); these count as blank."
    )
    usual = usual_share * rows
    is_usual = count < _RARE_SHARE * rows + 1.2 * usual + 3 * np.sqrt(usual)
    return Finding("note" if is_usual else "warning", message, source)


def _faults(column: Column, cells: pd.Series, unknown: Flags) -> Iterator[Fault]:
    ambiguous = unknown.copy()
    ambiguous[unknown] = column.read(cells[unknown]).ambiguous
    if column.notations and ambiguous.any():
        remedy = f"Set {column.notations.setting} in the job file."
        yield Fault(column.name, ambiguous, "can be read in two ways", remedy)
    if (unknown & ~ambiguous).any():
        remedy = f"{column.remedy} these values, leave them blank, or list them under read.missing."
        remedy += " If the column holds codes, state it as a category under read.columns."
        yield Fault(column.name, unknown & ~ambiguous, f"must hold {column.expected}", remedy)


def _departures(
    contract: FeatureContract,
    notations: dict[str, bool | None],
    readings: dict[str, Readings],
    table: Table,
) -> Iterator[Finding]:
    """Columns whose cells prove another notation than the contract's."""
    departed: dict[tuple[str, str], list[str]] = {}
    for name, notation in notations.items():
        column = contract.inputs[name]
        if notation is None or (ways := column.notations) is None:
            continue
        known = ways.assumed if column.notation is None else column.notation
        if known is (not notation) and any(readings[name].proof):
            departed.setdefault((ways.names[notation], ways.setting), []).append(name)
    for (way, setting), names in departed.items():
        how = f"with {way} in {quoted(names)}"
        if contract.is_midway:
            message = (
                f"The rows from {table.locate(0)} on are written {how}, but those before were read "
                f"the other way. Set {setting} in the job file, or write all rows alike."
            )
        else:
            message = f"Unlike training's, this table is written {how}, and is read so."
        yield Finding("error" if contract.is_midway else "warning", message, table.name)
