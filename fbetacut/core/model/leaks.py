"""Spot features that would make a model look better than it will be."""

import re

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding
from fbetacut.core.model.sample import Sample

_SUSPICIOUS_AUC = 0.99
_MIN_ROWS = 50
_PLAIN_ID_NAME = re.compile(r"(?i:(^|[^a-z])id)$|[a-z]I[dD]$")
_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|index|row|number|no|unnamed.*))$|[a-z](I[dD]|Number)$"
)


def find_leaks(sample: Sample) -> list[Finding]:
    if len(sample) < _MIN_ROWS:
        return []
    findings = []
    for feature, column in zip(
        sample.features.contract.features, sample.features.matrix.T, strict=True
    ):
        if feature.kind == "number" and _is_row_id(feature.name, column):
            cause = "looks like a row id, which teaches only the file's order. Use --id or --drop"
        elif _auc_alone(column, sample.labels, feature.kind == "category") > _SUSPICIOUS_AUC:
            cause = (
                "all but gives the label away. If it is not known when rows are scored, --drop it"
            )
        else:
            continue
        findings.append(Finding("warning", f"Column {feature.name!r} {cause}."))
    return findings


def _is_row_id(name: str, column: Floats) -> bool:
    if not np.isfinite(column).all() or (column % 1).any():
        return False
    if (distinct := len(np.unique(column))) < len(column):  # a customer may have a few rows
        return distinct > len(column) / 2 and _PLAIN_ID_NAME.search(name) is not None
    is_dense = np.ptp(column) < 2 * len(column)
    return bool(is_dense or (np.diff(column) > 0).all() or _ID_NAME.search(name))


def _auc_alone(column: Floats, labels: Flags, categorical: bool) -> float:
    """How well this one column ranks the rows, whichever way and wherever its gaps belong."""
    if categorical:
        # Rates come from the other half of the rows, or rare categories would look perfect.
        codes, odd = np.nan_to_num(column, nan=-1), np.arange(len(column)) % 2 == 1
        column = np.empty(len(column))
        for half in (odd, ~odd):
            rates = pd.Series(labels[~half]).groupby(codes[~half]).mean()
            column[half] = rates.reindex(codes[half], fill_value=labels.mean())
    aucs = []
    for gap in (-np.inf, np.inf):
        filled = np.where(np.isnan(column), gap, column)
        positives, negatives = np.sort(filled[labels]), np.sort(filled[~labels])
        below = [np.searchsorted(negatives, positives, side) for side in ("left", "right")]
        aucs.append(float(np.mean(below)) / len(negatives))
    return max(*aucs, 1 - min(aucs))
