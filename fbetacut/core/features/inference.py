"""Decide, once and from the training rows, what kind of thing each column holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pandas.api import types

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding
from fbetacut.core.features import values
from fbetacut.core.features.categories import infer_categories
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.dates import read_digits
from fbetacut.core.features.dtypes import simplified_series
from fbetacut.core.features.feature import Feature, Kind
from fbetacut.core.features.measures import settle_measures
from fbetacut.core.features.table import UNNAMED_INDEX

# A few stray words do not turn a column of numbers into categories; they are reported instead.
_MIN_READABLE_VALUES = 0.9
_MIN_READABLE_ROWS = 0.99
_PROBED_VALUES = 2000
# Leading zeros, a telephone number, or more digits than a float keeps.
_CODE = r"""^(?:="|')?(?:0\d+|\+\d{10,}|-?\d{16,})"?$"""
_MAYBE_CODE = r"^(?:0\d|[-+]?\d{10})"
_MIN_ODD_CODES = 5
_LONGEST_NUMBER = 1e15
_CALENDAR_FIELD = re.compile(r"(?i)day|week|month|year|hour|minute|second")
_UNNAMED_FIRST = re.compile(r"Unnamed: 0(\.\d+)?")
_RESET_INDEX = re.compile(r"index|level_0")
_WITH_UNIT = r"^[-+]?\d[\d.,]* ?([^\W\d_][^\d]{0,11}|°[CF]?)$"
# With fewer values than this, "36 months" and "60 months" serve as well as categories.
_MIN_VALUES_WITH_UNIT = 20
# Fewer numbers than this may all look like 20250131 by chance.
_MIN_DIGIT_DATES = 10


@dataclass(frozen=True)
class Stated:
    """What the user has said: kinds by column, notations by kind, and spellings of a gap.

    `index` names the columns that were a frame's index, and so no features of it.
    """

    kinds: Mapping[str, Kind] = field(default_factory=dict)
    notations: Mapping[str, bool] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    index: tuple[str, ...] = ()


def infer_contract(
    frame: pd.DataFrame, stated: Stated | None = None
) -> tuple[FeatureContract, list[Finding]]:
    """The contract, a warning for each column that it leaves out, and a note for each guess."""
    stated = stated or Stated()
    frame = pd.DataFrame({n: simplified_series(c).array for n, c in frame.items()}, copy=False)
    columns, findings = [], []
    for name in frame.columns:
        feature = Feature(name, "ignored", missing=stated.missing)
        if name in stated.kinds:
            feature = replace(feature, kind=stated.kinds[name])
        else:
            feature, remarks = _infer_kind(feature, frame[name], name in stated.index)
            findings += remarks
        if feature.kind == "category":
            feature, remarks = infer_categories(feature, frame[name], name in stated.kinds)
            findings += remarks
        columns.append(feature)
    contract, remarks = settle_measures(FeatureContract(tuple(columns)), frame, stated.notations)
    return contract, findings + remarks


def _infer_kind(
    feature: Feature, column: pd.Series, is_index: bool
) -> tuple[Feature, list[Finding]]:
    name = feature.name
    if all(values.is_blank(cells, feature.blanks).all() for cells in (column.iloc[:50], column)):
        return feature, [Finding("warning", f"Column {name!r} is left out: it is empty.")]
    if is_index or _looks_like_an_index(name, column):
        message = f"Column {name!r} is left out: it is a saved index (read.columns)."
        return feature, [Finding("warning", message)]
    if (kind := _kind_of_dtype(column)) is not None:
        if kind == "number" and _are_digit_dates(values.as_numbers(column)):
            kind = "datetime"
        return replace(feature, kind=kind), []

    if _are_plain_numbers(column):
        return replace(feature, kind="number"), []
    counts = values.as_text(column, feature.blanks).value_counts()
    distinct = counts.index.to_series()
    if _is_yes_or_no(distinct):
        return replace(feature, kind="boolean"), []
    if _holds_codes(name, distinct):
        return replace(feature, kind="category"), []
    counts = counts.iloc[:: 1 + len(counts) // _PROBED_VALUES]
    probe = counts.index.to_series()
    read = values.number_readings(probe, feature.blanks, unit=(unit := _common_unit(probe)))
    if not _are_digit_dates(numbers := read.choose(False)) and _is_readable(numbers, counts):
        return replace(feature, kind="number", unit=unit), []
    if _is_readable((dates := replace(feature, kind="datetime")).read(probe).choose(False), counts):
        return dates, []
    return replace(feature, kind="category"), []


def _looks_like_an_index(name: str, column: pd.Series) -> bool:
    """Frames that were joined or sampled before they were saved repeat their row numbers."""
    if UNNAMED_INDEX.fullmatch(name):
        return True
    if _UNNAMED_FIRST.fullmatch(name):
        return column.is_unique or not (values.as_numbers(column) % 1).any()
    is_reset = _RESET_INDEX.fullmatch(name) is not None
    return is_reset and np.sum(np.diff(values.as_numbers(column)) == 1) > len(column) / 2


def _kind_of_dtype(column: pd.Series) -> Kind | None:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if types.is_bool_dtype(column):
        return "boolean"
    if types.is_datetime64_any_dtype(column):
        return "datetime"
    if column.dtype.kind in "iu" and column.abs().max() >= _LONGEST_NUMBER:
        return "category"
    return "number" if values.is_numeric(column) else None


def _are_plain_numbers(column: pd.Series) -> bool:
    """The commonest case, settled without counting the values."""
    if not isinstance(column.dtype, pd.StringDtype):
        return False
    plain = values.plain_numbers(column)
    if plain is None or _are_digit_dates(plain.first):
        return False
    return not column.str.contains(_MAYBE_CODE).any()


def _is_readable(read: Floats, rows: pd.Series) -> bool:
    readable = ~np.isnan(read)
    by_rows = np.average(readable, weights=rows)
    return bool(readable.mean() >= _MIN_READABLE_VALUES or by_rows >= _MIN_READABLE_ROWS)


def _are_digit_dates(numbers: Floats) -> bool:
    numbers = numbers[~np.isnan(numbers)]
    if np.isnan(read_digits(numbers[:_MIN_DIGIT_DATES])).any():
        return False
    return not np.isnan(read_digits(numbers)).any() and len(np.unique(numbers)) >= _MIN_DIGIT_DATES


def _holds_codes(name: str, distinct: pd.Series) -> bool:
    is_padded_field = distinct.str.len().max() <= 2 and _CALENDAR_FIELD.search(name)
    is_code = distinct.str.contains(_CODE)
    # Among fractions, a run of digits is a large number or a slip.
    has_fractions = is_code.any() and distinct.str.contains(r"^-?\d+[.,]\d+$").mean() > 0.5
    if is_code.any() and not is_padded_field and not has_fractions:
        return True
    # Digits of one width beside 10250-1234 or K250A are postcodes, and not numbers with slips.
    is_digits = distinct.str.fullmatch(r"\d+")
    others = distinct[~is_digits].str.fullmatch(r"\d{3,}-\d{3,}|[A-Z]+\d[A-Z\d ]*")
    if (
        distinct[is_digits].str.len().nunique() == 1
        and len(others) >= _MIN_ODD_CODES
        and others.all()
    ):
        return True
    # 038.9 beside 008.45 are diagnoses: a padded measure has a fixed width.
    padded = distinct[distinct.str.contains(r"^0\d+\.\d+$")]
    return bool(padded.str.len().nunique() > 1)


def _common_unit(distinct: pd.Series) -> str:
    if len(distinct) < _MIN_VALUES_WITH_UNIT:
        return ""
    units = distinct.str.normalize("NFKC").str.extract(_WITH_UNIT)[0].str.lower().value_counts()
    return units.index[0] if len(units) == 1 and units.iloc[0] > len(distinct) / 2 else ""


def _is_yes_or_no(distinct: pd.Series) -> bool:
    words = set(distinct.iloc[:100].str.lower()) - {"0", "1"}
    if not words or not words <= values.YES | values.NO:
        return False
    # A lone "F" or "N" is as likely a grade or a sex, and "SI" a country, whose others come later.
    is_pair = words in ({"y", "n"}, {"j", "n"}, {"t", "f"}, {"si", "no"}, {"sí", "no"})
    return is_pair or words == {"no"} or max(map(len, words)) > 2
