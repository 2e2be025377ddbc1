"""The columns that say more of a row than its features do: its id, group, time and weight."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.features import values
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.sample import Rows
from fbetacut.schemas.settings.flows import RecipeSettings
from fbetacut.schemas.tables import checks


def read_rows(frame: pd.DataFrame, contract: FeatureContract, roles: Mapping[str, str]) -> Rows:
    """`roles` gives each role's column, which the frame may lack."""
    groups, times, ids = (frame.get(roles.get(role)) for role in ("group", "time", "id"))
    weight = roles.get("weight")
    return Rows(
        Features(frame, contract),
        None if groups is None else pd.factorize(values.as_text(groups))[0],
        None if times is None else values.as_times(times, contract.usual("datetime")),
        None if ids is None else values.as_text(ids),
        stakes=read_weights(frame, contract, weight) if weight in frame else None,
    )


def read_weights(frame: pd.DataFrame, contract: FeatureContract, weight: str | None) -> Floats:
    """A row without a weight counts once."""
    if weight not in frame:
        return np.ones(len(frame))
    weights = values.as_numbers(frame[weight], contract.usual("number"))
    return np.where(np.isnan(weights), 1, weights)


def role_schema(
    settings: RecipeSettings, contract: FeatureContract, *, training: bool
) -> pa.DataFrameSchema:
    """For labeled rows. Of these columns, a test set needs only the segment."""
    filled = checks.cells(
        lambda c: ~values.is_blank(c), "has blanks", "Every labeled row needs one."
    )
    unique = checks.cells(
        lambda c: (values.as_text(c).isna() | ~values.as_text(c).duplicated(keep=False)).to_numpy(),
        "repeats ids",
        "Remove the duplicates or, if these rows belong together, pass the column as --group.",
    )
    ordered = checks.cells(
        lambda c: np.isfinite(values.as_times(c, contract.usual("datetime"))),
        "must hold dates or ordered numbers",
        "Give every labeled row a date like 2025-01-31 or, for 01/02/2025, set read.day_first.",
    )
    columns = {
        settings.roles.get("segment"): checks.column(purpose="the segment"),
        settings.group: checks.column(filled, purpose="the group", required=training),
        settings.id: checks.column(filled, unique, purpose="the id", required=training),
        settings.time: checks.column(ordered, purpose="the time", required=training),
        settings.weight: _weight_column(required=training, decimal_comma=contract.usual("number")),
    }
    return pa.DataFrameSchema({name: c for name, c in columns.items() if name is not None})


def weight_cells(decimal_comma: bool | None) -> pa.Check:
    def is_weight(column: pd.Series) -> Flags:
        weights = values.as_numbers(column, decimal_comma)
        return np.isfinite(weights) & (weights >= 0)

    return checks.cells(
        is_weight,
        "holds weights that are blank, negative or no number",
        "Mend them or, for one like 1,234, set read.decimal.",
    )


def _weight_column(*, required: bool, decimal_comma: bool | None = None) -> pa.Column:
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
