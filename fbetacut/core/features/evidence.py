"""What training's cells show of a column's kind. Each fact is worked out once, if a kind asks."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats
from fbetacut.core.features import values
from fbetacut.core.features.dates import read_digits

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
# Fewer numbers than this may all look like 20250131 by chance.
_MIN_DIGIT_DATES = 10


@dataclass(frozen=True)
class ColumnEvidence:
    """`missing` holds the user's own spellings of a gap."""

    name: str
    cells: pd.Series
    missing: tuple[str, ...] = ()

    @cached_property
    def blanks(self) -> frozenset[str]:
        return values.MEASURE_BLANKS | {word.strip().lower() for word in self.missing}

    @property
    def is_empty(self) -> bool:
        parts = (self.cells.iloc[:50], self.cells)
        return all(values.is_blank(part, self.blanks).all() for part in parts)

    @property
    def is_numeric(self) -> bool:
        return self.cells.dtype.kind in "fiu"

    @cached_property
    def is_plain_numbers(self) -> bool:
        """Text as a program writes numbers: the commonest case, settled without counting."""
        if not isinstance(self.cells.dtype, pd.StringDtype):
            return False
        plain = values.plain_numbers(self.cells)
        if plain is None or are_digit_dates(plain.first):
            return False
        return not self.cells.str.contains(_MAYBE_CODE).any()

    @property
    def has_words(self) -> bool:
        """Whether it is text whose kind only its distinct values can tell."""
        dtype = self.cells.dtype
        is_typed = dtype.kind in "fiubM" or isinstance(dtype, pd.CategoricalDtype)
        return not is_typed and not self.is_plain_numbers

    @cached_property
    def counts(self) -> pd.Series:
        """The rows of each distinct text, the commonest first."""
        return values.as_text(self.cells, self.blanks).value_counts()

    @cached_property
    def distinct(self) -> pd.Series:
        return self.counts.index.to_series()

    @cached_property
    def holds_codes(self) -> bool:
        """Whether its digits name things, as in a postcode, and measure nothing."""
        if self.cells.dtype.kind in "iu":
            return bool(self.cells.abs().max() >= _LONGEST_NUMBER)
        return self.has_words and _are_codes(self.name, self.distinct)

    @property
    def probe(self) -> pd.Series:
        """Enough of the distinct texts to try a reader on."""
        return self._probed_counts.index.to_series()

    def is_readable(self, read: Floats) -> bool:
        """Whether a reader that has made this of the probe suits the column."""
        readable = ~np.isnan(read)
        by_rows = np.average(readable, weights=self._probed_counts)
        return bool(readable.mean() >= _MIN_READABLE_VALUES or by_rows >= _MIN_READABLE_ROWS)

    @property
    def _probed_counts(self) -> pd.Series:
        return self.counts.iloc[:: 1 + len(self.counts) // _PROBED_VALUES]


def are_digit_dates(numbers: Floats) -> bool:
    numbers = numbers[~np.isnan(numbers)]
    if np.isnan(read_digits(numbers[:_MIN_DIGIT_DATES])).any():
        return False
    return not np.isnan(read_digits(numbers)).any() and len(np.unique(numbers)) >= _MIN_DIGIT_DATES


def _are_codes(name: str, distinct: pd.Series) -> bool:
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
