"""The one reader of labels, for training, a test set and the audit.

A blank or a stray value never becomes a class, and a label counts only once its row is mature.
"""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.features import values
from fbetacut.core.features.dates import day_number
from fbetacut.core.features.spelling import fold, spell

# As a label, "none" is more often a class (no fraud found) than a gap.
_BLANKS = values.BLANKS - {"none"}
_YES, _NO = values.YES | {"1"}, values.NO | {"0"}


@dataclass(frozen=True)
class Classes:
    """As the training table spells them."""

    positive: str
    negative: str


@dataclass(frozen=True)
class LabelColumn:
    """`cells` holds each row's class in its commonest spelling, and NaN where the row is blank.

    `spellings` has all those of each class; both come commonest first. `positive` and `negative`
    are keys of it, or None where the column lacks that class or it is unclear which is meant.
    """

    cells: pd.Series
    spellings: dict[str, list[str]]
    positive: str | None
    negative: str | None

    @property
    def classes(self) -> Classes | None:
        if self.positive is None or self.negative is None:
            return None
        return Classes(self.positive, self.negative)

    @cached_property
    def values(self) -> Floats:
        """1, 0, or NaN for a row that is blank or holds neither class."""
        codes = {
            name: code
            for name in self.spellings
            for code, meant in enumerate((self.negative, self.positive))
            if meant is not None and same_class(name, meant)
        }
        return self.cells.map(codes).to_numpy(float, na_value=float("nan"))

    @property
    def is_filled(self) -> Flags:
        return self.cells.notna().to_numpy()

    @property
    def is_stray(self) -> Flags:
        return self.is_filled & pd.isna(self.values)


def read_labels(
    column: pd.Series, missing: Iterable[str] = (), meant: Classes | str | None = None
) -> LabelColumn:
    """`meant` is the classes of training or, in training, the positive one if the user named it."""
    text = values.as_text(column, _BLANKS | {word.lower() for word in missing})
    commonest = _commonest_spellings(text.value_counts().index)
    cells = text.map(commonest).astype("str")
    spellings: dict[str, list[str]] = {name: [] for name in cells.value_counts().index}
    for spelling, name in commonest.items():
        spellings[name].append(spelling)

    if isinstance(meant, Classes):
        positive, negative = _find(meant.positive, spellings), _find(meant.negative, spellings)
    else:
        positive = _plain_positive(spellings) if meant is None else _find(meant, spellings)
        negative = next((name for name in spellings if name != positive), None)
    return LabelColumn(cells, spellings, positive, negative)


def last_mature_day(today: dt.date, wait: int) -> int:
    """Since 1970. A later row is unlabeled even if it has a label.

    Positives are reported sooner than negatives, so young labels would skew the class rate.
    """
    return day_number(today) - wait


def same_class(first: str, second: str) -> bool:
    names = {_normalise(first), _normalise(second)}
    return len(names) == 1 or names <= _YES or names <= _NO


def _commonest_spellings(by_count: Iterable[str]) -> dict[str, str]:
    """For each spelling, the first one of its class."""
    names = {spelling: _normalise(spelling) for spelling in by_count}
    if set(names.values()) <= _YES | _NO:  # two exports may have written yes and 1
        names = {spelling: str(name in _YES) for spelling, name in names.items()}
    first: dict[str, str] = {}
    return {spelling: first.setdefault(name, spelling) for spelling, name in names.items()}


def _find(wanted: str, classes: Iterable[str]) -> str | None:
    """The class that is spelt so or, failing that, a synonym."""
    alike = [name for name in classes if same_class(name, wanted)]
    return min(alike, key=lambda name: _normalise(name) != _normalise(wanted), default=None)


def _plain_positive(classes: Iterable[str]) -> str | None:
    """The positive class, where nobody could take it to be the other one."""
    names = {_normalise(name): name for name in classes}
    yes, others = _YES & names.keys(), names.keys() - _YES
    return names[min(yes)] if yes and others <= _NO | {"-1"} else None


def _normalise(spelling: str) -> str:
    bare = fold(spelling).strip("'\"").removesuffix(".").strip()
    try:
        return spell(float(bare.replace(",", ".").replace("−", "-")))
    except ValueError:
        return bare
