"""Find columns of running numbers, which teach a model only the order of the file."""

import re
from collections.abc import Collection

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.model.sample import Features
from fbetacut.core.screening.entities import is_dense

_MIN_ROWS = 50
_PLAIN_ID_NAME = re.compile(r"(?i:(^|[^a-z])id)$|[a-z]I[dD]$")
_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|index|row|number|no|unnamed.*))$|[a-z](I[dD]|Number)$"
)


def find_row_ids(features: Features, skipped: Collection[str]) -> list[str]:
    if len(features) < _MIN_ROWS:
        return []
    return [
        feature.name
        for feature, column in zip(features.contract.features, features.matrix.T, strict=True)
        if feature.kind == "number"
        and feature.name not in skipped
        and _is_row_id(feature.name, column)
    ]


def _is_row_id(name: str, column: Floats) -> bool:
    if not np.isfinite(column).all() or (column % 1).any():
        return False
    if len(distinct := np.unique(column)) < len(column):  # a customer may have a few rows
        return len(distinct) > len(column) / 2 and _PLAIN_ID_NAME.search(name) is not None
    # A sorted amount rises too, but thins out towards its ends.
    quarters = np.diff(np.quantile(column, np.linspace(0, 1, 5)))
    counts_up = (np.diff(column) > 0).all() and quarters.max() < 1.5 * quarters.min()
    return bool(is_dense(distinct) or counts_up or _ID_NAME.search(name))
