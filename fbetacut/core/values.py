"""Read a column of any dtype as text, numbers, yes and no, or times.

Files, frames and requests all pass through here, so a value means the same whatever carried it.
Each reader gives a gap where a cell is blank or unreadable; `is_blank` tells the two apart.
"""

from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from fbetacut.core.arrays import Flags, Floats

BLANKS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"})
YES = frozenset({"true", "yes", "t", "y"})
NO = frozenset({"false", "no", "f", "n"})

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_ISO_DATE = r"^\d{4}-\d{2}-\d{2}"


def spell(value: object) -> str:
    """One spelling for a value, so that 7, 7.0 and "7" are the same category."""
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).lower()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def as_text(column: pd.Series, blanks: frozenset[str] = BLANKS) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype):
        text = column.astype("str").str.strip()
    else:
        text = column.astype(object).map(spell, na_action="ignore").astype("str")
    return text.mask(text.str.lower().isin(blanks))


def is_blank(column: pd.Series) -> Flags:
    return (column if is_numeric(column) else as_text(column)).isna().to_numpy()


def is_numeric(column: pd.Series) -> bool:
    return types.is_numeric_dtype(column) or types.is_bool_dtype(column)


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def as_numbers(column: pd.Series) -> Floats:
    if is_numeric(column):
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    text = pa.array(as_text(column), type=pa.large_string())
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
    # Arrow rounds correctly, where pandas.to_numeric can be off in the last digit.
    return pc.cast(numbers, pa.float64()).to_numpy(zero_copy_only=False)


def as_booleans(column: pd.Series) -> Floats:
    numbers = as_numbers(column)
    yes, no = numbers == 1, numbers == 0
    if not is_numeric(column):
        words = as_text(column).str.lower()
        yes, no = yes | words.isin(YES).to_numpy(), no | words.isin(NO).to_numpy()
    return np.where(yes, 1.0, np.where(no, 0.0, np.nan))


def as_datetimes(column: pd.Series) -> pd.Series:
    """Times in UTC; one without a zone is taken to be in UTC."""
    if types.is_datetime64_any_dtype(column):
        return pd.to_datetime(column, utc=True)
    text = as_text(column)
    dates = text.where(text.str.contains(_ISO_DATE))
    return pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce")


def as_times(column: pd.Series) -> Floats:
    """Dates as seconds since 1970, or ordered numbers as they are: whichever reads more cells."""
    seconds = (as_datetimes(column) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    numbers = as_numbers(column)
    return numbers if np.isnan(numbers).sum() < np.isnan(seconds).sum() else seconds
