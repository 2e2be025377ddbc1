"""Read a label column without ever turning a blank or a stray value into a class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core import values
from fbetacut.core.arrays import Floats

# As a label, "none" is more often a class (no fraud found) than a gap.
_BLANKS = values.BLANKS - {"none"}
_PLAIN_PAIRS = [("1", "0"), ("1", "-1"), ("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f")]


@dataclass(frozen=True)
class Classes:
    positive: str
    negative: str


@dataclass(frozen=True)
class LabelColumn:
    """`classes` holds each row's class in one spelling, and NaN where the row is unlabeled."""

    classes: pd.Series
    spellings: dict[str, list[str]]

    def find(self, value: str) -> str | None:
        """The class that the user means by `value`."""
        wanted = {_normalise(value)}
        for synonyms in (values.YES | {"1"}, values.NO | {"0"}):
            if wanted <= synonyms and wanted.isdisjoint(self.spellings):
                wanted = set(synonyms)
        return next((name for name in self.spellings if name in wanted), None)

    def plain_positive(self) -> str | None:
        """The positive class, where nobody could take it to be the other one."""
        return next((yes for yes, no in _PLAIN_PAIRS if set(self.spellings) <= {yes, no}), None)

    def shown(self, name: str) -> str:
        return self.spellings.get(name, [name])[0]

    def encode(self, positive: str) -> Floats:
        return np.where(self.classes.isna(), np.nan, self.classes == positive)


def read_labels(column: pd.Series) -> LabelColumn:
    """Classes, and the spellings of each, come commonest first."""
    text = values.as_text(column, _BLANKS)
    names = {spelling: _normalise(spelling) for spelling in text.value_counts().index}
    classes = text.map(names).astype("str")
    spellings: dict[str, list[str]] = {name: [] for name in classes.value_counts().index}
    for spelling, name in names.items():
        spellings[name].append(spelling)
    return LabelColumn(classes, spellings)


def _normalise(spelling: str) -> str:
    bare = spelling.strip().strip("'\"").removesuffix(".").strip().casefold()
    try:
        return values.spell(float(bare))
    except ValueError:
        return bare
