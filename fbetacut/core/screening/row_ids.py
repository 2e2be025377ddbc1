"""Find columns of running numbers, which teach a model only the order of the file."""

import re

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding
from fbetacut.core.model.sample import Sample
from fbetacut.core.screening.entities import is_dense
from fbetacut.core.screening.known import Known

_MIN_ROWS, _NEARLY_ALL = 50, 0.95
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
        and _is_row_id(feature.name, column, sample.labels)
    ]
    if len(sample) < _MIN_ROWS or len(names) in (0, len(features)):
        return sample, []
    cause = "it looks like a row id, which teaches only the file's order (trusted_columns)"
    findings = [Finding("warning", f"Column {name!r} is left out: {cause}.") for name in names]
    return sample.without(names), findings


def _is_row_id(name: str, column: Floats, labels: Flags) -> bool:
    is_filled = np.isfinite(column)
    column, labels = column[is_filled], labels[is_filled]
    if is_filled.mean() < _NEARLY_ALL or (column % 1).any():
        return False
    distinct = np.unique(column)
    if _PLAIN_ID_NAME.search(name):  # a customer may have a few rows
        return len(distinct) > len(column) / 2
    if len(distinct) < _NEARLY_ALL * len(column):
        return False
    # A measurement thins out towards its ends, and a count does not.
    quarters = np.diff(np.quantile(column, np.linspace(0, 1, 5)))
    is_even = quarters.max() < 1.8 * quarters.min()
    follows_label = np.count_nonzero(np.diff(labels[column.argsort()])) == 1
    is_count = (np.diff(column) >= 0).all() or follows_label or _ID_NAME.search(name)
    return is_dense(distinct) or bool(is_even and is_count)
