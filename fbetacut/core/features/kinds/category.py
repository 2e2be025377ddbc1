"""Columns of categories, with few levels or many. Ids are left out."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding, quoted
from fbetacut.core.features import values
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.column_profile import ColumnProfile
from fbetacut.core.features.kinds.column import Column, Feature, IgnoredColumn, commonest, left_out
from fbetacut.core.features.spelling import fold_word, spell
from fbetacut.errors import InputError

# The code of a level that training never saw, where it has many.
UNSEEN = -1.0
# Beyond this, a level has too few rows for trees to find it, and the model learns its class rate.
MANY_LEVELS = 100
# Text with this many distinct values, that seldom recur or are whole sentences, is no category.
_MANY_CATEGORIES = 50
_SENTENCE_WORDS = 8
# Unless they recur this often, as a merchant's name and address do.
_ROWS_OF_A_LONG_NAME = 4
_MIN_CASE_TWINS = 10
_PROBED_VALUES = 1000
# Of the rows: those whose value recurs, or those of the values that recur often.
_RECURRING, _COMMON = 0.5, 0.2
# NA may be North America, and None a kind of insurance.
_DOUBTFUL_GAPS = frozenset({"na", "n/a", "n.a.", "none"})
_EXACT_IN_A_FLOAT = 2**53
_WHOLE_WITH_POINT = re.compile(r"-?\d+[.,]0")


@dataclass(frozen=True)
class CategoryColumn(Column):
    """A cell is read as its position among `categories`. One that training never saw is blank."""

    kind = "category"
    usual_blanks = values.BLANKS
    allows_unseen = True

    categories: tuple[str, ...] = ()

    def learn(self, cells: pd.Series, is_stated: bool) -> tuple[Column, list[Finding]]:
        """One that is stated to be a category is taken exactly: "NA" and "a" beside "A" too."""
        if is_stated:
            text = values.as_text(cells, frozenset({"", *map(str.lower, self.missing)}))
            return self._with_levels(dict(sorted(text.value_counts().items()))), []

        counts = values.as_text(cells, self._blanks_of(cells)).value_counts()
        if reason := _why_no_category(counts):
            return IgnoredColumn(self.name), left_out(self.name, f"{reason} (read.columns)")

        spellings: dict[str, list[str]] = {}
        rows: dict[str, int] = {}
        key_of = str if _is_case_sensitive(counts.index) else fold_word
        for spelling, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
            spellings.setdefault(key := key_of(spelling), []).append(spelling)
            rows[key] = rows.get(key, 0) + count
        # In the order of the folded names, so that letter case cannot change the model.
        levels = {spellings[key][0]: rows[key] for key in sorted(rows)}

        notes = []
        if merged := next((alike for alike in spellings.values() if len(alike) > 1), None):
            notes.append(f"has spellings such as {quoted(merged, 3)} that are read as one category")
        if words := [word for word in levels if word.lower() in _DOUBTFUL_GAPS]:
            notes.append(f"has {quoted(words)} beside other blanks, so that is a category")
        elif doubtful := _doubtful_gaps(cells, len(cells) - int(counts.sum())):
            notes.append(f"has {quoted(doubtful)}, which is read as blank, not as a category")
        if words := _words_among_numbers(counts):
            share = 1 - counts[words].sum() / counts.sum()
            notes.append(f"is read as categories, although {share:.0%} of it looks like numbers")
        findings = [Finding("note", f"Column {self.name!r} {n} (read.columns).") for n in notes]
        return self._with_levels(levels), findings

    def parse(self, cells: pd.Series) -> Readings:
        positions, distinct = pd.factorize(cells)
        codes = [self._code(value) for value in distinct.tolist()]
        return Readings.certain(np.array([*codes, np.nan])[positions])  # a gap is at -1

    def read_cell(self, cell: str | float | None) -> float | None:
        if cell is None:
            return np.nan
        is_unseen = math.isnan(code := self._code(cell)) and str(cell).lower() not in self.blanks
        return None if is_unseen else code

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature(self.name, self.name, is_categorical=True, levels=len(self.categories)),)

    def profile(self, encoded: Floats, unseen: Flags, weights: Floats) -> ColumnProfile:
        return ColumnProfile.of_levels(encoded, unseen, weights, self.categories, self.unseen_share)

    def typed(self, cells: pd.Series, read: Floats) -> Any:
        codes = np.nan_to_num(read, nan=-1).astype(np.int32)
        return pd.Categorical.from_codes(codes, self.categories)

    def typical(self, encoded: Floats) -> str | None:
        if (code := commonest(encoded[:, 0])) is None:
            return None
        return "blank" if math.isnan(code) else self.categories[int(code)]

    @property
    def example(self) -> object:
        return self.categories[0] if self.categories else None

    def _with_levels(self, rows: dict[str, int]) -> Column:
        """New levels turn up about as often as there are levels of one row (Good and Turing)."""
        sizes = np.array([*rows.values()])
        unseen_share = float(np.sum(sizes == 1) / max(sizes.sum(), 1))
        kind = ManyLevelColumn if len(rows) > MANY_LEVELS else CategoryColumn
        return kind(self.name, self.missing, unseen_share=unseen_share, categories=tuple(rows))

    def _blanks_of(self, cells: pd.Series) -> frozenset[str]:
        """A table writes its gaps in one way. Beside those, a word such as NA means something."""
        sure = self.blanks - (_DOUBTFUL_GAPS - self._declared_blanks)
        return sure if values.is_blank(cells, sure).any() else self.blanks

    def _code(self, value: object) -> float:
        self._refuse_rounded(value)
        text = spell(value)
        if text in self._codes:
            return self._codes[text]
        unseen = self._unseen_code(text)
        if values.is_number(value) or _WHOLE_WITH_POINT.fullmatch(text):
            # The caller's own reader may have turned the code "01234" into 1234 or 1234.0.
            return self._codes_by_number.get(float(text.replace(",", ".")), unseen)
        return self._codes_by_folding.get(fold_word(text), unseen)

    def _unseen_code(self, text: str) -> float:
        return np.nan

    def _refuse_rounded(self, value: object) -> None:
        is_long = isinstance(value, float) and abs(value) >= _EXACT_IN_A_FLOAT
        if is_long and any(
            code.isdecimal() and int(code) != float(code) for code in self.categories
        ):
            raise InputError(
                f"Column {self.name!r} holds long codes as floats, which have lost their last "
                "digits. Read it from its source as text, or as integers that allow gaps."
            )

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


@dataclass(frozen=True)
class ManyLevelColumn(CategoryColumn):
    """Among many levels a new one is no rare event, and must not be taken for a blank."""

    def unknown(self, cells: pd.Series, read: Floats) -> Flags:
        return self._filled(cells, read == UNSEEN)

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(replace(each, has_many_levels=True) for each in super().features)

    def _unseen_code(self, text: str) -> float:
        return np.nan if text.lower() in self.blanks else UNSEEN


def _is_case_sensitive(spellings: pd.Index) -> bool:
    """Nobody types aAax12 or AaAx12 for aaax12: many such twins are codes of their own."""
    odd = [
        text.lower()
        for text in spellings
        if " " not in text and text not in (text.lower(), text.upper(), text.title())
    ]
    return len(odd) - len(set(odd)) >= _MIN_CASE_TWINS


def _why_no_category(counts: pd.Series) -> str | None:
    distinct, rows = len(counts), int(counts.sum())
    if distinct <= _MANY_CATEGORIES:
        return None
    words_each = np.mean([len(text.split()) for text in counts.index[:_PROBED_VALUES]])
    if words_each >= _SENTENCE_WORDS and rows < _ROWS_OF_A_LONG_NAME * distinct:
        return "it holds long runs of codes"
    if distinct > rows / 2 and (words := _words_among_numbers(counts.iloc[:_PROBED_VALUES])):
        return f"it mixes numbers with text such as {quoted(words[:2])}"
    if recurs(counts):
        return None
    return f"{distinct:,} distinct values in {rows:,} rows look like ids or names"


def recurs(counts: pd.Series) -> bool:
    """Whether values come back often enough for a category. `counts` begin with the commonest."""
    others = counts.iloc[1:]  # the commonest may be a stand-in among ids, such as "guest"
    recurring, common = (others[others >= size].sum() / others.sum() for size in (2, 5))
    return bool(recurring >= _RECURRING or common >= _COMMON)


def _doubtful_gaps(cells: pd.Series, gaps: int) -> list[str]:
    written = values.as_text(cells, frozenset()).dropna().unique() if gaps else []
    return [word for word in written if word.lower() in ("na", "none")]


def _words_among_numbers(counts: pd.Series) -> list[str]:
    """The values that keep a cells of mostly numbers from being one."""
    is_number = ~np.isnan(values.as_numbers(counts.index.to_series(), decimal_comma=False))
    return counts.index[~is_number].tolist() if counts[is_number].sum() > counts.sum() / 2 else []
