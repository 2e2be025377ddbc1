"""Hold a pool, a test set or a table to score to the feature contract of training."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding, counted, quoted
from fbetacut.core.columns import values
from fbetacut.core.columns.ambiguity import NOTATIONS, SETTINGS, Readings
from fbetacut.core.columns.contract import FeatureContract
from fbetacut.core.columns.feature import EXPECTED, Feature
from fbetacut.core.columns.measures import are_fractions
from fbetacut.core.columns.table import Table
from fbetacut.core.model.sample import Features
from fbetacut.schemas import checks

_RARE_SHARE = 0.01
_MOST_MISSING_ONE_BY_ONE = 5


@dataclass(frozen=True)
class Fault:
    """Cells of one column that cannot be read. `fault` continues "Column 'x' ..."."""

    column: str
    rows: Flags
    fault: str
    remedy: str


@dataclass(frozen=True)
class CheckedFeatures:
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

    def features(self) -> Features:
        frame = self.table.frame
        return Features.encoded(frame, self.contract, self.contract.arrange(self.read, len(frame)))

    def findings(self, *, with_faults: bool = True, with_unseen: bool = True) -> list[Finding]:
        table, inputs = self.table, self.contract.inputs
        missing = [name for name in inputs if name not in table.frame]
        if len(missing) > _MOST_MISSING_ONE_BY_ONE:
            message = (
                f"The model needs {len(missing)} columns that are not there: {quoted(missing)}. "
                f"It has {quoted(table.frame.columns)}. Check the file and its header."
            )
            return [Finding("error", message, table.name)]
        rules: dict[str, list[pa.Check]] = {name: [] for name in inputs}
        for fault in self.faults if with_faults else []:
            rules[fault.column].append(checks.flagged(fault.rows, fault.fault, fault.remedy))
        columns = {n: checks.column(*rules[n], purpose="a feature of the model") for n in inputs}
        unseen = (
            unseen_remark(name, len(cells), cells.unique(), len(table.frame), table.name)
            for name, cells in self.unseen.items()
        )
        errors = checks.run(pa.DataFrameSchema(columns), table)
        return [*errors, *self.remarks, *(unseen if with_unseen else [])]


def read_features(table: Table, contract: FeatureContract) -> CheckedFeatures:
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
        if feature.kind == "number":
            remarks += _percent_remark(feature, column, read, table.name)
        if not unknown.any():
            continue
        if feature.kind == "category":
            unseen[name] = column[unknown]
        else:
            faults += _faults(feature, column, unknown)
    return CheckedFeatures(
        table, contract, all_read, faults, unseen, remarks, contract.following(notations)
    )


def check_features(table: Table, contract: FeatureContract) -> list[Finding]:
    return [*table.findings, *read_features(table, contract).findings()]


def weight_cells(decimal_comma: bool | None) -> pa.Check:
    def is_weight(column: pd.Series) -> Flags:
        weights = values.as_numbers(column, decimal_comma)
        return np.isfinite(weights) & (weights >= 0)

    return checks.cells(
        is_weight,
        "holds weights that are blank, negative or no number",
        "Mend them or, for one like 1,234, set read.decimal.",
    )


def weight_column(*, required: bool, decimal_comma: bool | None = None) -> pa.Column:
    return checks.column(
        weight_cells(decimal_comma),
        checks.whole(
            lambda column: column.empty or (values.as_numbers(column) != 0).any(),
            "gives every row a weight of 0",
            "Some rows must count.",
        ),
        purpose="the weight",
        required=required,
    )


def _faults(feature: Feature, column: pd.Series, unknown: Flags) -> Iterator[Fault]:
    ambiguous = unknown.copy()
    ambiguous[unknown] = feature.read(column[unknown]).ambiguous
    if ambiguous.any():
        remedy = f"Set {SETTINGS[feature.kind]} in the job file."
        yield Fault(feature.name, ambiguous, "can be read in two ways", remedy)
    if (unknown & ~ambiguous).any():
        remedy = "Correct these values, leave them blank, or list them under read.missing."
        yield Fault(
            feature.name, unknown & ~ambiguous, f"must hold {EXPECTED[feature.kind]}", remedy
        )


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


def unseen_remark(
    name: str, count: int, examples: Iterable[str], rows: int, source: str
) -> Finding:
    message = (
        f"Column {name!r} has {counted(count, 'row')} with a category that training "
        f"never saw ({quoted(examples, 3)}); these count as blank."
    )
    return Finding("note" if count < _RARE_SHARE * rows else "warning", message, source)


def _percent_remark(feature: Feature, column: pd.Series, read: Floats, name: str) -> list[Finding]:
    """Only the writer knows whether a bare 0.5 is half or half a percent."""
    has_signs = not values.is_numeric(column) and "%" in "".join(map(str, column.iloc[:100]))
    if feature.percent == "signs" and not has_signs and are_fractions(read):
        message = "had percent signs in training, so 0.5 is read as 0.5%. Write 50% or 50 for half"
    elif feature.percent != "signs" and has_signs:
        half = "0.5" if feature.percent == "fractions" else "50"
        message = f"has percent signs, unlike training's; to match its scale, 50% is read as {half}"
    else:
        return []
    return [Finding("warning", f"Column {feature.name!r} {message}.", name)]
