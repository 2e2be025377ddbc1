"""How one column is read, as training decided."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.columns import values
from fbetacut.core.columns.ambiguity import Readings
from fbetacut.core.columns.dates import Part
from fbetacut.core.columns.spelling import fold_word, spell

Kind = Literal["number", "category", "boolean", "datetime", "ignored"]
# Training had percent signs, or else fractions (12% is then 0.12), or else larger numbers.
Percent = Literal["signs", "fractions", "points"]

EXPECTED = {"number": "a number", "boolean": "yes or no", "datetime": "a date"}

_WHOLE_WITH_POINT = re.compile(r"-?\d+[.,]0")


@dataclass(frozen=True)
class Feature:
    """`notation` is True for a decimal comma or the day first, False for thousands commas or the
    month first, and None where training had no need to say. `missing` adds spellings of a gap.
    """

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    notation: bool | None = None
    unit: str = ""
    percent: Percent = "points"
    is_binary: bool = False
    parts: tuple[Part, ...] = ()
    derived_from: str | None = None

    @property
    def column(self) -> str:
        return self.name if self.derived_from is None else self.derived_from

    @cached_property
    def blanks(self) -> frozenset[str]:
        usual = values.BLANKS if self.kind == "category" else values.MEASURE_BLANKS
        return usual | {word.strip().lower() for word in self.missing}

    def derive(self) -> tuple["Feature", ...]:
        """What the model reads of this column: itself, nothing, or the parts of a date."""
        if self.kind == "datetime":
            return tuple(
                replace(self, name=f"{self.name} ({part})", parts=(part,), derived_from=self.name)
                for part in self.parts
            )
        return () if self.kind == "ignored" else (self,)

    def read(self, column: pd.Series) -> Readings:
        """The column as numbers, with NaN for a blank, unreadable or unseen value."""
        if self.missing:
            column = column.mask(values.as_text(column, self._declared_blanks).isna())
        if self.kind == "category":
            positions, distinct = pd.factorize(column)
            codes = [self.code(value) for value in distinct.tolist()]
            return Readings.certain(np.array([*codes, np.nan])[positions])  # a gap is at -1
        if self.kind == "datetime":
            return values.known_date_readings(column, self.blanks)
        if self.kind == "boolean":
            return Readings.certain(values.as_booleans(column))
        numbers = values.number_readings(
            column, self.blanks, unit=self.unit, fractions=self.percent == "fractions"
        )
        if self.is_binary and not numbers.is_customary:
            only = numbers.choose(self.notation)
            return Readings.certain(np.where(np.isnan(only), values.as_booleans(column), only))
        return numbers

    def unknown(self, column: pd.Series, encoded: Floats) -> Flags:
        """Cells that hold something, yet encode as a gap."""
        unknown = np.isnan(encoded)
        if self.kind == "number" and values.is_numeric(column):
            return np.zeros_like(unknown)
        if unknown.any():
            unknown[unknown] = values.as_text(column[unknown], self.blanks).notna()
        return unknown

    def code(self, value: object) -> float:
        """A category's position, or NaN for one that training never saw."""
        text = spell(value)
        if text in self._codes:
            return self._codes[text]
        if values.is_number(value) or _WHOLE_WITH_POINT.fullmatch(text):
            # The caller's own reader may have turned the code "01234" into 1234 or 1234.0.
            return self._codes_by_number.get(float(text.replace(",", ".")), np.nan)
        return self._codes_by_folding.get(fold_word(text), np.nan)

    @cached_property
    def _declared_blanks(self) -> frozenset[str]:
        return frozenset(word.strip().lower() for word in self.missing)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def _codes_by_folding(self) -> dict[str, int]:
        return {fold_word(category): code for category, code in self._codes.items()}

    @cached_property
    def _codes_by_number(self) -> dict[float, int]:
        numbers = values.as_numbers(pd.Series(self.categories, dtype="str"))
        return {float(number): code for code, number in enumerate(numbers)}
