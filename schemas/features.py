"""Hold a pool, a test set or a table to score to the feature contract of training."""

from functools import partial

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core import values
from fbetacut.core.arrays import Flags
from fbetacut.core.contract import EXPECTED, Feature, FeatureContract
from fbetacut.core.findings import Finding, counted, quoted
from fbetacut.core.table import Table
from fbetacut.schemas import checks

_RARE_SHARE = 0.01


def feature_schema(contract: FeatureContract) -> pa.DataFrameSchema:
    return pa.DataFrameSchema({feature.name: _column(feature) for feature in contract.features})


def weight_column(*, required: bool) -> pa.Column:
    def is_weight(column: pd.Series) -> Flags:
        weights = values.as_numbers(column)
        return np.isfinite(weights) & (weights >= 0)

    return checks.column(
        checks.cells(
            is_weight, "holds weights that are blank, negative or no number", "Mend them."
        ),
        checks.whole(
            lambda column: column.empty or (values.as_numbers(column) != 0).any(),
            "gives every row a weight of 0",
            "Some rows must count.",
        ),
        purpose="the weight",
        required=required,
    )


def check_features(table: Table, contract: FeatureContract) -> list[Finding]:
    findings = [*table.findings, *checks.run(feature_schema(contract), table)]
    for name, unseen in unseen_categories(table.frame, contract).items():
        message = (
            f"Column {name!r} has {counted(len(unseen), 'row')} with a category that training "
            f"never saw ({quoted(unseen.unique(), 3)}); these count as blank."
        )
        is_rare = len(unseen) < _RARE_SHARE * len(table.frame)
        findings.append(Finding("note" if is_rare else "warning", message, table.name))
    return findings


def unseen_categories(frame: pd.DataFrame, contract: FeatureContract) -> dict[str, pd.Series]:
    unseen = {}
    for feature in contract.features:
        if feature.kind == "category" and feature.name in frame:
            column = frame[feature.name]
            unseen[feature.name] = column[feature.unknown(column, feature.encode(column))]
    return {name: cells for name, cells in unseen.items() if len(cells)}


def _column(feature: Feature) -> pa.Column:
    if feature.kind == "category":
        return checks.column(purpose="a feature of the model")
    readable = checks.cells(
        partial(_is_readable, feature),
        f"must hold {EXPECTED[feature.kind]}",
        "Correct these values or leave them blank.",
    )
    return checks.column(readable, purpose="a feature of the model")


def _is_readable(feature: Feature, column: pd.Series) -> Flags:
    return ~feature.unknown(column, feature.encode(column))
