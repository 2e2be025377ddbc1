"""Decide, once and from the training rows, what kind of thing each column holds."""

import numpy as np
import pandas as pd
from pandas.api import types

from fbetacut.core import values
from fbetacut.core.contract import Feature, FeatureContract
from fbetacut.core.findings import Finding

# A few stray words do not turn a column of numbers into categories; they are reported instead.
_MIN_READABLE_SHARE = 0.9
# Text with this many distinct values, on most of its rows, is an id or prose.
_MANY_CATEGORIES = 50
# Leading zeros, or more digits than a float keeps.
_CODE = r"^(?:0\d+|\d{16,})$"


def infer_contract(frame: pd.DataFrame) -> tuple[FeatureContract, list[Finding]]:
    """The contract, and a warning for each column that it leaves out."""
    columns, findings = [], []
    for name in frame.columns:
        feature, left_out_because = _infer_feature(name, frame[name])
        columns.append(feature)
        if left_out_because:
            findings.append(Finding("warning", f"Column {name!r} is left out: {left_out_because}."))
    return FeatureContract(tuple(columns)), findings


def _infer_feature(name: str, column: pd.Series) -> tuple[Feature, str | None]:
    if values.is_blank(column).all():
        return Feature(name, "ignored"), "it is empty"
    if types.is_bool_dtype(column):
        return Feature(name, "boolean"), None
    if values.is_numeric(column):
        return Feature(name, "number"), None

    text = values.as_text(column).dropna()
    distinct = text.drop_duplicates()
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if distinct.str.lower().isin(values.YES | values.NO).all() and _is_yes_or_no(distinct):
            return Feature(name, "boolean"), None
        if values.as_datetimes(distinct).notna().mean() >= _MIN_READABLE_SHARE:
            return Feature(name, "datetime"), "it holds dates, which do not recur"
        is_numbers = np.mean(~np.isnan(values.as_numbers(distinct))) >= _MIN_READABLE_SHARE
        if is_numbers and not distinct.str.contains(_CODE).any():
            return Feature(name, "number"), None
    if len(distinct) > max(_MANY_CATEGORIES, len(text) / 2):
        reason = f"{len(distinct):,} distinct values in {len(text):,} rows look like ids or prose"
        return Feature(name, "ignored"), reason
    return Feature(name, "category", tuple(sorted(distinct))), None


def _is_yes_or_no(distinct: pd.Series) -> bool:
    # A lone "F" or "N" is as likely a grade or a sex, whose other values come later.
    return bool(
        distinct.str.len().max() > 1 or set(distinct.str.lower()) in ({"y", "n"}, {"t", "f"})
    )
