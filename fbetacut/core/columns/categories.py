"""Fix the categories of a column of text, or leave it out where it holds ids or prose."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fbetacut.core.base.findings import Finding, quoted
from fbetacut.core.columns import values
from fbetacut.core.columns.feature import Feature
from fbetacut.core.columns.spelling import fold_word

# Text with this many distinct values, on most of its rows or in whole sentences, is no category.
_MANY_CATEGORIES = 50
_SENTENCE_WORDS = 8
_MOST_CATEGORIES = 1000


def infer_categories(
    feature: Feature, column: pd.Series, is_stated: bool
) -> tuple[Feature, list[Finding]]:
    """A column that is stated to be a category is taken exactly: "NA" and "a" beside "A" too."""
    if is_stated:
        text = values.as_text(column, frozenset({"", *map(str.lower, feature.missing)}))
        return replace(feature, categories=tuple(sorted(text.dropna().unique()))), []

    counts = values.as_text(column, feature.blanks).value_counts()
    if reason := _why_no_category(counts):
        message = f"Column {feature.name!r} is left out: {reason} (read.columns)."
        return Feature(feature.name, "ignored"), [Finding("warning", message)]

    spellings: dict[str, list[str]] = {}
    rows: dict[str, int] = {}
    for spelling, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        spellings.setdefault(key := fold_word(spelling), []).append(spelling)
        rows[key] = rows.get(key, 0) + count
    # In the order of the folded names, so that letter case cannot change the model.
    kept = sorted(sorted(rows, key=lambda key: (-rows[key], key))[:_MOST_CATEGORIES])

    notes = []
    if merged := next((alike for alike in spellings.values() if len(alike) > 1), None):
        notes.append(f"has spellings such as {quoted(merged, 3)} that are read as one category")
    if doubtful := _doubtful_gaps(column, len(column) - int(counts.sum())):
        notes.append(f"has {quoted(doubtful)}, which is read as blank, not as a category")
    if len(kept) < len(rows):
        notes.append(
            f"has {len(rows):,} values; all but the {len(kept):,} commonest count as blank"
        )
    if words := _words_among_numbers(counts):
        share = 1 - counts[words].sum() / counts.sum()
        notes.append(f"is read as categories, although {share:.0%} of it looks like numbers")
    findings = [
        Finding("note", f"Column {feature.name!r} {note} (read.columns).") for note in notes
    ]
    return replace(feature, categories=tuple(spellings[key][0] for key in kept)), findings


def _why_no_category(counts: pd.Series) -> str | None:
    distinct, rows = len(counts), int(counts.sum())
    if distinct <= _MANY_CATEGORIES:
        return None
    if np.mean([len(text.split()) for text in counts.index[:1000]]) >= _SENTENCE_WORDS:
        return "it holds prose"
    if distinct <= rows / 2 <= counts.iloc[:_MOST_CATEGORIES].sum():
        return None
    if words := _words_among_numbers(counts.iloc[:_MOST_CATEGORIES]):
        return f"it mixes numbers with text such as {quoted(words[:2])}"
    return f"{distinct:,} distinct values in {rows:,} rows look like ids or prose"


def _doubtful_gaps(column: pd.Series, gaps: int) -> list[str]:
    """NA may be North America, and None a kind of insurance."""
    written = values.as_text(column, frozenset()).dropna().unique() if gaps else []
    return [word for word in written if word.lower() in ("na", "none")]


def _words_among_numbers(counts: pd.Series) -> list[str]:
    """The values that keep a column of mostly numbers from being one."""
    is_number = ~np.isnan(values.as_numbers(counts.index.to_series(), decimal_comma=False))
    return counts.index[~is_number].tolist() if counts[is_number].sum() > counts.sum() / 2 else []
