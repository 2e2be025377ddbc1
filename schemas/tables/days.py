"""A time column as days in the job's time zone, and how many rows each day brings."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.features import dates, values
from fbetacut.schemas.settings.flows import DataSettings

_FIRST_UNIX_TIME = 1e9
# What pandas can convert. Beyond lie the years 1 and 9999, which databases write for "never".
_FARTHEST_SECONDS = 9e9


def as_days(column: pd.Series, settings: DataSettings) -> Floats:
    """Days since 1970, with their fractions. NaN for what is no date, an ordered number too."""
    seconds = values.as_times(column, settings.read.notations.get("datetime"))
    has_zone = _has_zone(column)
    if column.dtype.kind != "M":
        numbers = values.as_numbers(column)
        # Small numbers could be a spreadsheet's days, but are more often a count.
        written = dates.read_counts(np.where(numbers > 10**7, numbers, np.nan))
        seconds = np.where(np.isnan(numbers), seconds, written)
        has_zone = has_zone | (numbers >= _FIRST_UNIX_TIME)
    if (has_zone := has_zone & (np.abs(seconds) < _FARTHEST_SECONDS)).any():  # the day is the job's
        local = pd.to_datetime(np.where(has_zone, seconds, np.nan), unit="s", utc=True)
        local = local.tz_convert(settings.timezone)
        on_the_clock = (local.tz_localize(None) - pd.Timestamp(0)).total_seconds()
        seconds = np.where(has_zone, on_the_clock, seconds)
    return seconds / dates.DAY


def _has_zone(column: pd.Series) -> Flags:
    if column.dtype.kind == "M":
        return np.full(len(column), column.dt.tz is not None)
    return values.as_text(column).str.contains(dates.WITH_ZONE).to_numpy(bool)


@dataclass(frozen=True)
class Days:
    """`counts` holds the rows of each date. Those of a table's chunks add up to the table's."""

    counts: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    first: float = np.inf
    last: float = -np.inf

    @classmethod
    def of(cls, days: Floats) -> Self:
        """`days` are since 1970, with their fractions, and NaN for a row without a date."""
        days = days[~np.isnan(days)]
        counts = pd.Series(np.floor(days)).value_counts()
        return cls(counts, days.min(initial=np.inf), days.max(initial=-np.inf))

    def __add__(self, other: Self) -> Self:
        counts = self.counts.add(other.counts, fill_value=0)
        return type(self)(counts, min(self.first, other.first), max(self.last, other.last))

    def usual_size(self, rows: int) -> float | None:
        """For a table of this many rows. None if most of them have no date."""
        if (dated := self.counts.sum()) < rows / 2 or not dated:
            return None
        if self.last - self.first < 1:  # the last 24 hours, which lie on two dates
            return rows
        # The day of the median row, so that a few late rows or a day's beginning have no say.
        sizes = self.counts.to_numpy(float)
        return float(np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf") * rows / dated)
