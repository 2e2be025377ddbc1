"""Columns of numbers, with the decimal marks, signs and units that people write."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding
from fbetacut.core.features import values
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.evidence import ColumnEvidence, are_digit_dates
from fbetacut.core.features.kinds.column import Column, Feature, Notations, middle
from fbetacut.core.features.numerals import signs_of

# Training had percent signs, or else fractions (12% is then 0.12), or else larger numbers.
Percent = Literal["signs", "fractions", "points"]

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")
_WITH_UNIT = r"^[-+]?\d[\d.,]* ?([^\W\d_][^\d]{0,11}|°[CF]?)$"
# With fewer values than this, "36 months" and "60 months" serve as well as categories.
_MIN_VALUES_WITH_UNIT = 20
_LARGEST_FRACTION = 2
_SHOWN_WHOLE = 10**5


@dataclass(frozen=True)
class NumberColumn(Column):
    """`sign` is the currency, percent sign or unit of training's numbers, and `largest` the largest
    of its percentages.
    """

    kind = "number"
    holds = "a number"
    # Until a cell proves otherwise, 1.234 is taken at face value.
    notations = Notations(
        {True: "a decimal comma", False: "a decimal point"}, "read.decimal", assumed=False
    )

    unit: str = ""
    percent: Percent = "points"
    is_binary: bool = False
    sign: str = ""
    largest: float = 100

    @classmethod
    def detect(cls, evidence: ColumnEvidence) -> Self | None:
        column = cls(evidence.name, evidence.missing)
        if evidence.holds_codes:
            return None
        if evidence.is_numeric:
            return None if are_digit_dates(values.as_numbers(evidence.cells)) else column
        if not evidence.has_words:
            return column if evidence.is_plain_numbers else None
        unit = _common_unit(evidence.probe)
        numbers = values.number_readings(evidence.probe, column.blanks, unit=unit).choose(False)
        is_number = not are_digit_dates(numbers) and evidence.is_readable(numbers)
        return replace(column, unit=unit) if is_number else None

    def learn_notated(self, cells: pd.Series, readings: Readings) -> tuple[Column, list[Finding]]:
        numbers = readings.choose(self.notation)
        numbers = numbers[np.isfinite(numbers)]
        percent: Percent = "fractions" if _are_fractions(numbers) else "points"
        is_binary = len(numbers) > 0 and bool(np.isin(numbers, (0, 1)).all())
        column = replace(self, percent=percent, is_binary=is_binary)
        if values.is_numeric(cells):
            return column, []

        text = values.some_text(cells, self.blanks)
        findings = self._doubt_about_points(text)
        gaps = cells[np.isnan(readings.first)].dropna()
        if len(gaps) and values.is_blank(gaps, values.DASHES).any():
            message = f"In column {self.name!r} a dash is read as blank, not as 0."
            findings.append(Finding("note", message))
        if readings.is_customary or not text.str.contains(",").any():
            # Plain decimals say nothing about what a comma would mean.
            column = replace(column, notation=self.notation or None)
        if readings.is_customary:
            return column, findings

        signs = signs_of(pa.array(text), self.unit).to_pandas().value_counts()
        if signs.empty:
            return column, findings
        column = replace(column, sign=min(signs.index[signs == signs.max()]))
        message = (
            f"Column {self.name!r} is read as numbers, without {column.sign!r} (read.columns)."
        )
        if column.sign == "%":
            largest = _largest(readings.choose(column.notation), cells)
            column = replace(column, percent="signs", largest=largest)
        return column, [*findings, Finding("note", message)]

    def parse(self, cells: pd.Series) -> Readings:
        fractions = self.percent == "fractions" and not self.unit
        numbers = values.number_readings(
            cells, self.blanks, unit=self.unit, sign=self.sign, fractions=fractions
        )
        if self.percent == "signs":
            return self._without_fractions(numbers, cells)
        if self.is_binary and not numbers.is_customary:
            only = numbers.choose(self.notation)
            return Readings.certain(np.where(np.isnan(only), values.as_booleans(cells), only))
        return numbers

    def read_cell(self, cell: str | float | None) -> float | None:
        if cell is None or (isinstance(cell, str) and cell.lower() in self.blanks):
            return np.nan
        if self.percent == "signs" or isinstance(cell, bool):
            return None
        if isinstance(cell, str):
            return float(cell) if not self.notation and _PLAIN_NUMBER.fullmatch(cell) else None
        return float(cell)

    def unknown(self, cells: pd.Series, read: Floats) -> Flags:
        if not values.is_numeric(cells):
            return super().unknown(cells, read)
        if self.percent == "signs":
            return np.isnan(read) & cells.notna().to_numpy()
        return np.zeros(len(read), bool)

    def remarks(self, cells: pd.Series, readings: Readings) -> list[str]:
        if readings.is_customary or self.percent == "signs":
            return []
        if not values.has_percent_sign(cells.iloc[:100]).any():
            return []
        half = "0.5" if self.percent == "fractions" else "50"
        return [f"has percent signs, unlike training's; to match its scale, 50% is read as {half}"]

    @property
    def expected(self) -> str:
        if self.percent == "signs":
            return "a percentage (write 90%, since a bare 0.9 may mean 0.9% too)"
        return self.holds + (f" in {self.sign!r}, as in training" if self.sign else "")

    @property
    def remedy(self) -> str:
        return "Convert" if self.sign else super().remedy

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature(self.name, self.name, is_number=True),)

    def as_typed(self) -> Self:
        """Typed percentages have lost their signs."""
        return replace(self, percent="points")

    def show(self, value: Any) -> str:
        sign = self.sign if self.sign in ("", "%") else f" {self.sign}"
        return f"{value:.15g}{sign}" if abs(value) >= _SHOWN_WHOLE else f"{value:.7g}{sign}"

    def typical(self, encoded: Floats) -> str | None:
        if np.isnan(usual := middle(encoded[:, 0])):
            return "blank"
        # It comes from a few rows, so more digits would claim too much.
        return self.show(round(usual) if abs(usual) >= 100 else float(f"{usual:.3g}"))

    @property
    def example(self) -> object:
        return 0.0

    def _doubt_about_points(self, text: pd.Series) -> list[Finding]:
        if self.notation is not None or not _may_be_thousands(text):
            return []
        example = text[text.str.contains(r"\.\d\d0$")].iloc[0]
        doubt = f"Column {self.name!r} has values such as {example!r}, whose point"
        # 950 beside 1.250: whoever wrote three decimals would have written 950.000.
        if text.str.fullmatch(r"-?[1-9]\d{0,2}").any():
            remedy = "Set read.decimal to '.' or ',' in the job file."
            return [Finding("error", f"{doubt} may mark decimals or thousands. {remedy}")]
        return [Finding("note", f"{doubt} is taken to mark decimals (read.decimal).")]

    def _without_fractions(self, numbers: Readings, cells: pd.Series) -> Readings:
        """Bare numbers are percentages only if, as fractions, they would be too large."""
        sizes = np.abs(numbers.choose(self.notation))
        is_bare = (sizes > 0) & ~values.has_percent_sign(cells)
        is_small = sizes[is_bare] <= 2 * self.largest / 100
        return numbers.without(is_bare) if is_small.sum() > is_bare.sum() / 2 else numbers


def _common_unit(distinct: pd.Series) -> str:
    if len(distinct) < _MIN_VALUES_WITH_UNIT:
        return ""
    units = distinct.str.normalize("NFKC").str.extract(_WITH_UNIT)[0].str.lower().value_counts()
    return units.index[0] if len(units) == 1 and units.iloc[0] > len(distinct) / 2 else ""


def _largest(numbers: Floats, cells: pd.Series) -> float:
    """Of the cells that have a percent sign."""
    sizes = np.abs(numbers[values.has_percent_sign(cells)])
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def _are_fractions(numbers: Floats) -> bool:
    return bool(np.sum(np.abs(numbers) <= _LARGEST_FRACTION) > 0.9 * np.isfinite(numbers).sum())


def _may_be_thousands(text: pd.Series) -> bool:
    """A program that writes 1.25 does not pad it to 1.250, and nobody groups 0.250."""
    if not text.str.contains(r"\.\d\d0$").any():
        return False
    dotted = text[text.str.contains(".", regex=False)]
    return bool(dotted.str.fullmatch(r"-?[1-9]\d{0,2}\.\d\d\d").all())
