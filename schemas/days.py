"""How many rows a day brings, by a table's own dates."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats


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
