"""Find columns of running numbers, which teach a model only the order of the file."""

import re

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding
from fbetacut.core.model.sample import Sample
from fbetacut.core.screening.entities import is_dense
from fbetacut.core.screening.known import Known

_MIN_ROWS = 50
_PLAIN_ID_NAME = re.compile(r"(?i:(^|[^a-z])id)$|[a-z]I[dD]$")
_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|index|row|number|no|unnamed.*))$|[a-z](I[dD]|Number)$"
)


def leave_out_row_ids(sample: Sample, known: Known) -> tuple[Sample, list[Finding]]:
    """Unless nothing else is left to learn from."""
    features, meant = sample.features.contract.features, {*known.trusted, *known.numbers}
    names = [
        feature.name
        for feature, column in zip(features, sample.features.matrix.T, strict=True)
        if feature.kind == "number"
        and feature.name not in meant
        and _is_row_id(feature.name, column)
    ]
    if len(sample) < _MIN_ROWS or len(names) in (0, len(features)):
        return sample, []
    cause = "it looks like a row id, which teaches only the file's order (trusted_columns)"
    findings = [Finding("warning", f"Column {name!r} is left out: {cause}.") for name in names]
    return sample.without(names), findings


def _is_row_id(name: str, column: Floats) -> bool:
    if not np.isfinite(column).all() or (column % 1).any():
        return False
    if len(distinct := np.unique(column)) < len(column):  # a customer may have a few rows
        return len(distinct) > len(column) / 2 and _PLAIN_ID_NAME.search(name) is not None
    # A sorted amount rises too, but thins out towards its ends.
    quarters = np.diff(np.quantile(column, np.linspace(0, 1, 5)))
    counts_up = (np.diff(column) > 0).all() and quarters.max() < 1.5 * quarters.min()
    return bool(is_dense(distinct) or counts_up or _ID_NAME.search(name))
