"""Read a column of any dtype as text, numbers, yes and no, or times.

Files, frames and requests all pass through here, so a value means the same whatever carried it.
Each reader gives a gap where a cell is blank or unreadable; `is_blank` tells the two apart.
"""

from functools import cache
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.features import dates, numerals
from fbetacut.core.features.ambiguity import Readings, settle
from fbetacut.core.features.spelling import spell

_SPREADSHEET_ERRORS = {"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
BLANKS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "(null)", "none", "\\n"}
    | _SPREADSHEET_ERRORS
)
# Among numbers or dates these can only be gaps; among words they may be a category.
DASHES = frozenset({"-", "--", "---", "–", "—"})
MEASURE_BLANKS = (
    BLANKS
    | DASHES
    | {".", "..", "missing", "(blank)", "undefined", "not available", "#n/a n/a", "nan%"}
    | {"n.a", "n.d.", "n/d", "k.a.", "0000-00-00", "0000-00-00 00:00:00", "00.00.0000"}
)
YES = frozenset(
    {"true", "yes", "t", "y", "wahr", "ja", "j", "vrai", "oui", "verdadero", "sí", "si"}
)
NO = frozenset({"false", "no", "f", "n", "falsch", "nein", "faux", "non", "falso"})

_NUMERIC_OBJECTS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}
_SOME_ROWS = 5000
_NO_TEXT = pa.scalar(None, pa.large_string())
_EMPTY = pa.scalar("", pa.large_string())


def as_text(column: pd.Series, blanks: frozenset[str] = BLANKS) -> pd.Series:
    text = pd.array(_without(blanks, _spelled(column)), dtype="str")
    return pd.Series(text, index=column.index, name=column.name)


def some_text(column: pd.Series, blanks: frozenset[str]) -> pd.Series:
    """Filled cells from all over the column, enough to see how it is written."""
    return as_text(column.iloc[:: 1 + len(column) // _SOME_ROWS], blanks).dropna()


def is_blank(column: pd.Series, blanks: frozenset[str] = BLANKS) -> Flags:
    if is_numeric(column) or types.is_datetime64_any_dtype(column):
        return column.isna().to_numpy()
    return _without(blanks, _spelled(column)).is_null().to_numpy(zero_copy_only=False)


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "fiub"


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def number_readings(
    column: pd.Series,
    blanks: frozenset[str] = BLANKS,
    *,
    unit: str = "",
    sign: str | None = None,
    fractions: bool = False,
) -> Readings:
    if is_numeric(column) or _holds_numbers(column):
        return Readings.certain(column.to_numpy(dtype=np.float64, na_value=np.nan))
    return plain_numbers(column) or numerals.read_numerals(
        _without(blanks, _spelled(column)), unit=unit, sign=sign, fractions=fractions
    )


def has_percent_sign(column: pd.Series) -> Flags:
    if is_numeric(column):
        return np.zeros(len(column), bool)
    return np.array(pc.match_substring_regex(_spelled(column), numerals.PERCENT).fill_null(False))


def plain_numbers(column: pd.Series) -> Readings | None:
    """If every cell is empty, or a number as a program writes it."""
    text = _spelled(column)
    return numerals.read_plain(pc.if_else(pc.equal(text, _EMPTY), _NO_TEXT, text))


def date_readings(column: pd.Series, blanks: frozenset[str] = MEASURE_BLANKS) -> Readings:
    if types.is_datetime64_any_dtype(column):
        return Readings.certain(dates.seconds(pa.array(column)))
    return dates.read_dates(_without(blanks, _spelled(column)))


def known_date_readings(column: pd.Series, blanks: frozenset[str]) -> Readings:
    """Where the column is known to hold dates, so does a number in it."""
    if is_numeric(column):
        return Readings.certain(dates.read_counts(as_numbers(column)))
    written = date_readings(column, blanks)
    unread = np.isnan(written.first) & np.isnan(written.second)
    if not unread.any() or types.is_datetime64_any_dtype(column):
        return written
    counted = np.full(len(column), np.nan)
    counted[unread] = dates.read_counts(as_numbers(column[unread]))
    if np.isnan(counted).all():
        return written
    first, customary, second = (
        np.where(unread, counted, times)
        for times in (written.first, written.customary, written.second)
    )
    return Readings(first, customary, lambda: second)


def as_numbers(column: pd.Series, decimal_comma: bool | None = None) -> Floats:
    """For a column outside the contract, such as the weight."""
    return _settled(number_readings(column), decimal_comma)


def as_booleans(column: pd.Series) -> Floats:
    if is_numeric(column) or _holds_numbers(column):
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.where((numbers == 1) | (numbers == 0), numbers, np.nan)
    words = pc.utf8_lower(pc.utf8_trim_whitespace(_spelled(column)))
    yes, no = (
        pc.is_in(words, _value_set(spellings)).to_numpy(zero_copy_only=False)
        for spellings in (YES | {"1", "1.0", "1,0"}, NO | {"0", "0.0", "0,0"})
    )
    return np.where(yes, 1.0, np.where(no, 0.0, np.nan))


def as_times(column: pd.Series, day_first: bool | None = None) -> Floats:
    """Dates as seconds since 1970, or ordered numbers as they are: whichever reads more cells."""
    if is_numeric(column):
        return as_numbers(column)
    seconds = _settled(date_readings(column), day_first)
    if not np.isnan(seconds).any():
        return seconds
    numbers = as_numbers(column)
    return numbers if np.isnan(numbers).sum() < np.isnan(seconds).sum() else seconds


def _settled(readings: Readings, told: bool | None) -> Floats:
    return readings.choose(settle({"": readings}, {"": told}, told=told is not None)[""])


def _holds_numbers(column: pd.Series) -> bool:
    return column.dtype == object and types.infer_dtype(column.dropna()) in _NUMERIC_OBJECTS


def _spelled(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return _spelled(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if isinstance(column.dtype, pd.StringDtype) or column.dtype.kind in "iu":
        text = pa.array(column.array).cast(pa.large_string())
        return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    cells = column.to_numpy(dtype=object)
    spelled = [
        None if gap else spell(cell) for cell, gap in zip(cells, pd.isna(cells), strict=True)
    ]
    return pa.array(spelled, pa.large_string())


def _without(blanks: frozenset[str], text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), _value_set(blanks)), _NO_TEXT, text)


@cache
def _value_set(words: frozenset[str]) -> pa.Array:
    return pa.array(sorted(words), pa.large_string())
