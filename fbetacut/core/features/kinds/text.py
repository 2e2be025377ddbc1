"""Columns of free text. The matrix gets a few facts of each cell, and a block the text itself."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats, Texts
from fbetacut.core.base.findings import Finding, counted
from fbetacut.core.base.hashing import Hashes, hash_text
from fbetacut.core.features import values
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.evidence import ColumnEvidence
from fbetacut.core.features.kinds.category import recurs
from fbetacut.core.features.kinds.column import Column, Feature

LONGEST = 5000
_PROBED_TEXTS = 1000
_FEWEST_TEXTS, _MANY_TEXTS = 12, 50
_FEWEST_WORDS, _SENTENCE_WORDS = 3, 8
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,4}"
# Letters, with any signs around them, and no digit: a3f9 and AB-1234 are no words.
_WORD = r"[\pP\pS]*\pL[\pL\pM\pP]*[\pP\pS]*"
# Three counts share the one number that a cell is read as.
_BASE = 2**13


@dataclass(frozen=True)
class TextColumn(Column):
    """Only a cell's first `LONGEST` characters are read."""

    kind = "text"
    usual_blanks = values.BLANKS

    @classmethod
    def detect(cls, evidence: ColumnEvidence) -> Self | None:
        """Several words a cell, of which many recur in other cells, while the cells do not."""
        if evidence.cells.dtype.kind in "fiubM" or len(counts := evidence.counts) < _FEWEST_TEXTS:
            return None
        probe = counts.index.to_series().iloc[:: 1 + len(counts) // _PROBED_TEXTS].astype("str")
        spaced = _arrow(probe).str.slice(0, LONGEST).str.replace(_UNSPACED, r" \0 ", regex=True)
        tokens = spaced.reset_index(drop=True).str.split().explode().dropna()
        words = tokens[tokens.str.fullmatch(_WORD)]
        if (each := len(words) / len(probe)) < _FEWEST_WORDS or len(words) < len(tokens) / 2:
            return None
        pairs = words.str.lower().rename("word").reset_index().drop_duplicates()
        if pairs["word"].duplicated(keep=False).mean() < 0.2:
            return None
        is_prose = each >= _SENTENCE_WORDS
        if len(counts) <= _MANY_TEXTS:  # these may be a form's few answers
            is_text = is_prose and len(counts) > 0.8 * counts.sum()
        else:  # names and addresses recur too, but have capitals
            is_lower = words.str.contains(r"^[\p{Ll}\p{Lo}]").mean() > 0.5
            is_text = not recurs(counts) or (is_prose and (is_lower or counts.mean() < 4))
        return cls(evidence.name, evidence.missing) if is_text else None

    def learn(self, cells: pd.Series, is_stated: bool) -> tuple[Column, list[Finding]]:
        if not (long := int((values.as_text(cells).str.len() > LONGEST).sum())):
            return self, []
        message = (
            f"Column {self.name!r} is cut after {LONGEST:,} characters in {counted(long, 'row')}."
        )
        return self, [Finding("note", message)]

    def parse(self, cells: pd.Series) -> Readings:
        text = self._cut(cells)
        length, digits, capitals = (
            counts.to_numpy(np.float64, na_value=np.nan)
            for counts in (text.str.len(), text.str.count("[0-9]"), text.str.count("[A-Z]"))
        )
        return Readings.certain(length + _BASE * (digits + _BASE * capitals))

    @property
    def features(self) -> tuple[Feature, ...]:
        """The length comes last, as the one that later tables are compared by."""
        facts = ("digits", "capitals", "length")
        return tuple(Feature(f"{self.name} ({fact})", self.name) for fact in facts)

    def encode(self, read: Floats) -> list[Floats]:
        length = read % _BASE
        return [read // _BASE % _BASE / length, read // _BASE**2 / length, length]

    @property
    def blocks(self) -> tuple[str, ...]:
        return (self.block,)

    @property
    def block(self) -> str:
        return f"{self.name} (text)"

    def encode_block(self, name: str, cells: pd.Series) -> Texts:
        return self._cut(cells).to_numpy(object, na_value="")

    def hashes(self, cells: pd.Series) -> Hashes:
        return hash_text(self._cut(cells))

    def typed(self, cells: pd.Series, read: Floats) -> Any:
        return self._cut(cells).array

    @property
    def example(self) -> object:
        return "some words"

    def _cut(self, cells: pd.Series) -> pd.Series:
        return values.as_text(cells, self.blanks).str.slice(0, LONGEST).str.strip()


def _arrow(text: pd.Series) -> pd.Series:
    """Its patterns are Arrow's, which know the scripts of Unicode."""
    return text.astype("large_string[pyarrow]")
