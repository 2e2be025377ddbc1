"""Read a label column without ever turning a blank or a stray value into a class."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats
from fbetacut.core.features import values
from fbetacut.core.features.spelling import fold, spell

# As a label, "none" is more often a class (no fraud found) than a gap.
_BLANKS = values.BLANKS - {"none"}
_YES, _NO = values.YES | {"1"}, values.NO | {"0"}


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
        for synonyms in (_YES, _NO):
            if wanted <= synonyms and wanted.isdisjoint(self.spellings):
                wanted = set(synonyms)
        return next((name for name in self.spellings if name in wanted), None)

    def plain_positive(self) -> str | None:
        """The positive class, where nobody could take it to be the other one."""
        yes, others = _YES & set(self.spellings), set(self.spellings) - _YES
        return min(yes) if yes and others <= _NO | {"-1"} else None

    def shown(self, name: str) -> str:
        return self.spellings.get(name, [name])[0]

    def encode(self, positive: str) -> Floats:
        return np.where(self.classes.isna(), np.nan, self.classes == positive)


def read_labels(column: pd.Series, missing: Iterable[str] = ()) -> LabelColumn:
    """Classes, and the spellings of each, come commonest first."""
    text = values.as_text(column, _BLANKS | {word.lower() for word in missing})
    names = {spelling: _normalise(spelling) for spelling in text.value_counts().index}
    if set(names.values()) <= _YES | _NO:  # two exports may have written yes and 1
        for synonyms in (_YES, _NO):
            if alike := [spelling for spelling, name in names.items() if name in synonyms]:
                names |= dict.fromkeys(alike, names[alike[0]])
    classes = text.map(names).astype("str")
    spellings: dict[str, list[str]] = {name: [] for name in classes.value_counts().index}
    for spelling, name in names.items():
        spellings[name].append(spelling)
    return LabelColumn(classes, spellings)


def same_class(first: str, second: str) -> bool:
    names = {_normalise(first), _normalise(second)}
    return len(names) == 1 or names <= _YES or names <= _NO


def _normalise(spelling: str) -> str:
    bare = fold(spelling).strip("'\"").removesuffix(".").strip()
    try:
        return spell(float(bare.replace(",", ".").replace("−", "-")))
    except ValueError:
        return bare
