"""How one column is read, as training decided."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.features import values
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.dates import Part
from fbetacut.core.features.spelling import fold_word, spell
from fbetacut.errors import InputError

Kind = Literal["number", "category", "boolean", "datetime", "ignored"]
# Training had percent signs, or else fractions (12% is then 0.12), or else larger numbers.
Percent = Literal["signs", "fractions", "points"]

# The code of a level that training never saw, where it has many: then that is no rare event, and
# must not be taken for a blank.
UNSEEN = -1.0

_EXPECTED = {"number": "a number", "boolean": "yes or no", "datetime": "a date"}

_EXACT_IN_A_FLOAT = 2**53
_WHOLE_WITH_POINT = re.compile(r"-?\d+[.,]0")


@dataclass(frozen=True)
class Feature:
    """`notation` is True for a decimal comma or the day first, False for thousands commas or the
    month first, and None where training had no need to say. `missing` adds spellings of a gap.

    `sign` is the currency, percent sign or unit of training's numbers, and `largest` the largest of
    its percentages. `unseen_share` is how many rows like training's have a category that it lacks.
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
    sign: str = ""
    largest: float = 100
    has_many_levels: bool = False
    unseen_share: float = 0

    @property
    def expected(self) -> str:
        """Continues "The column must hold"."""
        if self.percent == "signs":
            return "a percentage (write 90%, since a bare 0.9 may mean 0.9% too)"
        return _EXPECTED[self.kind] + (f" in {self.sign!r}, as in training" if self.sign else "")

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
        """The column as numbers, with NaN for a blank or unreadable value. See also `code`."""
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
        fractions = self.percent == "fractions" and not self.unit
        numbers = values.number_readings(
            column, self.blanks, unit=self.unit, sign=self.sign, fractions=fractions
        )
        if self.percent == "signs":
            return self._without_fractions(numbers, column)
        if self.is_binary and not numbers.is_customary:
            only = numbers.choose(self.notation)
            return Readings.certain(np.where(np.isnan(only), values.as_booleans(column), only))
        return numbers

    def unknown(self, column: pd.Series, encoded: Floats) -> Flags:
        """Cells that hold something that cannot be read, or an unseen category."""
        unknown = encoded == UNSEEN if self.has_many_levels else np.isnan(encoded)
        if self.kind == "number" and values.is_numeric(column):
            return (
                unknown & column.notna().to_numpy() if self.percent == "signs" else unknown & False
            )
        if unknown.any():
            unknown[unknown] = values.as_text(column[unknown], self.blanks).notna()
        return unknown

    def code(self, value: object) -> float:
        """A category's position. One that training never saw is NaN or, among many, UNSEEN."""
        self._refuse_rounded(value)
        text = spell(value)
        if text in self._codes:
            return self._codes[text]
        unseen = UNSEEN if self.has_many_levels and text.lower() not in self.blanks else np.nan
        if values.is_number(value) or _WHOLE_WITH_POINT.fullmatch(text):
            # The caller's own reader may have turned the code "01234" into 1234 or 1234.0.
            return self._codes_by_number.get(float(text.replace(",", ".")), unseen)
        return self._codes_by_folding.get(fold_word(text), unseen)

    def _refuse_rounded(self, value: object) -> None:
        is_long = isinstance(value, float) and abs(value) >= _EXACT_IN_A_FLOAT
        if is_long and any(
            code.isdecimal() and int(code) != float(code) for code in self.categories
        ):
            raise InputError(
                f"Column {self.name!r} holds long codes as floats, which have lost their last "
                "digits. Read it from its source as text, or as integers that allow gaps."
            )

    def _without_fractions(self, numbers: Readings, column: pd.Series) -> Readings:
        """Bare numbers are percentages only if, as fractions, they would be too large."""
        sizes = np.abs(numbers.choose(self.notation))
        is_bare = (sizes > 0) & ~values.has_percent_sign(column)
        is_small = sizes[is_bare] <= 2 * self.largest / 100
        return numbers.without(is_bare) if is_small.sum() > is_bare.sum() / 2 else numbers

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
