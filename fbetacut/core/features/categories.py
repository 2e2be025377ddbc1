"""Fix the categories of a column of text, or leave it out where it holds ids or prose."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fbetacut.core.base.findings import Finding, quoted
from fbetacut.core.features import values
from fbetacut.core.features.feature import Feature
from fbetacut.core.features.spelling import fold_word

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


def infer_categories(
    feature: Feature, column: pd.Series, is_stated: bool
) -> tuple[Feature, list[Finding]]:
    """A column that is stated to be a category is taken exactly: "NA" and "a" beside "A" too."""
    if is_stated:
        text = values.as_text(column, frozenset({"", *map(str.lower, feature.missing)}))
        return _with_levels(feature, dict(sorted(text.value_counts().items()))), []

    counts = values.as_text(column, _blanks(feature, column)).value_counts()
    if reason := _why_no_category(counts):
        message = f"Column {feature.name!r} is left out: {reason} (read.columns)."
        return Feature(feature.name, "ignored"), [Finding("warning", message)]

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
    elif doubtful := _doubtful_gaps(column, len(column) - int(counts.sum())):
        notes.append(f"has {quoted(doubtful)}, which is read as blank, not as a category")
    if words := _words_among_numbers(counts):
        share = 1 - counts[words].sum() / counts.sum()
        notes.append(f"is read as categories, although {share:.0%} of it looks like numbers")
    findings = [
        Finding("note", f"Column {feature.name!r} {note} (read.columns).") for note in notes
    ]
    return _with_levels(feature, levels), findings


def _is_case_sensitive(spellings: pd.Index) -> bool:
    """Nobody types aAax12 or AaAx12 for aaax12: many such twins are codes of their own."""
    odd = [
        text.lower()
        for text in spellings
        if " " not in text and text not in (text.lower(), text.upper(), text.title())
    ]
    return len(odd) - len(set(odd)) >= _MIN_CASE_TWINS


def _with_levels(feature: Feature, rows: dict[str, int]) -> Feature:
    """New levels turn up about as often as there are levels of one row (Good and Turing)."""
    sizes = np.array([*rows.values()])
    return replace(
        feature,
        categories=tuple(rows),
        has_many_levels=len(rows) > MANY_LEVELS,
        unseen_share=float(np.sum(sizes == 1) / max(sizes.sum(), 1)),
    )


def _blanks(feature: Feature, column: pd.Series) -> frozenset[str]:
    """A table writes its gaps in one way. Beside those, a word such as NA means something."""
    sure = feature.blanks - (_DOUBTFUL_GAPS - {word.strip().lower() for word in feature.missing})
    return sure if values.is_blank(column, sure).any() else feature.blanks


def _why_no_category(counts: pd.Series) -> str | None:
    distinct, rows = len(counts), int(counts.sum())
    if distinct <= _MANY_CATEGORIES:
        return None
    words_each = np.mean([len(text.split()) for text in counts.index[:_PROBED_VALUES]])
    if words_each >= _SENTENCE_WORDS and rows < _ROWS_OF_A_LONG_NAME * distinct:
        return "it holds prose"
    if distinct > rows / 2 and (words := _words_among_numbers(counts.iloc[:_PROBED_VALUES])):
        return f"it mixes numbers with text such as {quoted(words[:2])}"
    others = counts.iloc[1:]  # the commonest may be a stand-in among ids, such as "guest"
    recurring, common = (others[others >= size].sum() / others.sum() for size in (2, 5))
    if recurring >= _RECURRING or common >= _COMMON:
        return None
    return f"{distinct:,} distinct values in {rows:,} rows look like ids or prose"


def _doubtful_gaps(column: pd.Series, gaps: int) -> list[str]:
    written = values.as_text(column, frozenset()).dropna().unique() if gaps else []
    return [word for word in written if word.lower() in ("na", "none")]


def _words_among_numbers(counts: pd.Series) -> list[str]:
    """The values that keep a column of mostly numbers from being one."""
    is_number = ~np.isnan(values.as_numbers(counts.index.to_series(), decimal_comma=False))
    return counts.index[~is_number].tolist() if counts[is_number].sum() > counts.sum() / 2 else []
