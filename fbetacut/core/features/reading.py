"""Read a table by the feature contract, and note whatever in it does not fit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding, counted, quoted
from fbetacut.core.features import values
from fbetacut.core.features.ambiguity import NOTATIONS, SETTINGS, Readings
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.feature import Feature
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
        feature, column = contract.inputs[name], columns[name]
        unknown = feature.unknown(column, read)
        if feature.kind == "number" and not readings[name].is_customary:
            remarks += _percent_remark(feature, column, table.name)
        if not unknown.any():
            continue
        if feature.kind == "category":
            unseen[name] = column[unknown]
        else:
            faults += _faults(feature, column, unknown)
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


def _faults(feature: Feature, column: pd.Series, unknown: Flags) -> Iterator[Fault]:
    ambiguous = unknown.copy()
    ambiguous[unknown] = feature.read(column[unknown]).ambiguous
    if ambiguous.any():
        remedy = f"Set {SETTINGS[feature.kind]} in the job file."
        yield Fault(feature.name, ambiguous, "can be read in two ways", remedy)
    if (unknown & ~ambiguous).any():
        verb = "Convert" if feature.sign else "Correct"
        remedy = f"{verb} these values, leave them blank, or list them under read.missing."
        remedy += " If the column holds codes, state it as a category under read.columns."
        yield Fault(feature.name, unknown & ~ambiguous, f"must hold {feature.expected}", remedy)


def _departures(
    contract: FeatureContract,
    notations: dict[str, bool | None],
    readings: dict[str, Readings],
    table: Table,
) -> Iterator[Finding]:
    """Columns whose cells prove another notation than the contract's."""
    departed: dict[tuple[str, bool], list[str]] = {}
    for name, notation in notations.items():
        kind, known = contract.inputs[name].kind, contract.inputs[name].notation
        if known is None and kind == "number":  # 1.234 has been taken at face value
            known = False
        if notation is not None and known is (not notation) and any(readings[name].proof):
            departed.setdefault((kind, notation), []).append(name)
    for (of_kind, notation), names in departed.items():
        how = f"with {NOTATIONS[of_kind, notation]} in {quoted(names)}"
        if contract.is_midway:
            message = (
                f"The rows from {table.locate(0)} on are written {how}, but those before were read "
                f"the other way. Set {SETTINGS[of_kind]} in the job file, or write all rows alike."
            )
        else:
            message = f"Unlike training's, this table is written {how}, and is read so."
        yield Finding("error" if contract.is_midway else "warning", message, table.name)


def _percent_remark(feature: Feature, column: pd.Series, source: str) -> list[Finding]:
    if feature.percent == "signs" or not values.has_percent_sign(column.iloc[:100]).any():
        return []
    half = "0.5" if feature.percent == "fractions" else "50"
    message = f"has percent signs, unlike training's; to match its scale, 50% is read as {half}"
    return [Finding("warning", f"Column {feature.name!r} {message}.", source)]
