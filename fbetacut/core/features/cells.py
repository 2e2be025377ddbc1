"""Read one row's ordinary cells without pandas, whose cost for each column dwarfs the work."""

import math
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from fbetacut.core.features.feature import Feature

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")


def read_ordinary_cells(inputs: Mapping[str, Feature], row: pd.DataFrame) -> dict[str, float]:
    """What the contract would read, for each kind of column in which no cell needs thought.

    Columns of one kind settle their notation together, so one odd cell leaves out its whole kind.
    """
    cells = dict(zip(row.columns.tolist(), row.to_numpy(dtype=object)[0].tolist(), strict=True))
    if len(cells) < row.shape[1]:
        return {}
    read, odd_kinds = {}, set()
    for name, feature in inputs.items():
        if name in cells and (value := _read(feature, cells[name])) is not None:
            read[name] = value
        else:
            odd_kinds.add(feature.kind)
    return {name: value for name, value in read.items() if inputs[name].kind not in odd_kinds}


def _read(feature: Feature, cell: object) -> float | None:
    if cell is None or cell is pd.NA or (isinstance(cell, float) and math.isnan(cell)):
        return None if feature.kind == "datetime" else np.nan
    if feature.missing or not isinstance(cell, str | int | float):
        return None
    if feature.kind == "category":
        return None if math.isnan(code := feature.code(cell)) else code
    if feature.kind == "boolean":
        return float(cell) if cell in (0, 1) else None
    if feature.kind == "datetime" or feature.percent == "signs":
        return None
    if isinstance(cell, str):
        return float(cell) if not feature.notation and _PLAIN_NUMBER.fullmatch(cell) else None
    return None if isinstance(cell, bool) else float(cell)
