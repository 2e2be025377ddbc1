"""A version's segments: which rows belong to each, and the thresholds that they have."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.features import values
from fbetacut.core.features.contract import refuse_missing
from fbetacut.core.features.dtypes import simplified_series
from fbetacut.core.features.spelling import fold_word, match_names
from fbetacut.core.probability.calibration import IDENTITY, Sigmoid
from fbetacut.core.threshold.solver import optimal_threshold

BLANK, OTHERS = "(blank)", "(all others)"
# NA may be North America, and None a kind of insurance.
_BLANKS = values.BLANKS - {"na", "none"}
_NUMBER = re.compile(r"(-?)0*(\d+?)(\.\d+)?")
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?(Z|\+00:00)?$")
# As a database without booleans has them.
_TRUTHS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Segmenting:
    """Segments are known by their keys. `names` spells those that have `min_rows` in the pool.

    `solves` asks for `thresholds`. A segment without one takes the common threshold. `corrections`
    take the model's calibrated log-odds to those that a segment's labels show, for its forecast.
    One without labels has the correction `unknown`, which only adds doubt.
    """

    column: str
    min_rows: int
    solves: bool = False
    names: Mapping[str, str] = field(default_factory=dict)
    thresholds: Mapping[str, float] = field(default_factory=dict)
    corrections: Mapping[str, Sigmoid] = field(default_factory=dict)
    unknown: Sigmoid = IDENTITY

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        corrections = {key: Sigmoid.from_dict(each) for key, each in stored["corrections"].items()}
        unknown = Sigmoid.from_dict(stored["unknown"])
        return replace(cls(**stored), corrections=corrections, unknown=unknown)

    def decides(self, frame: pd.DataFrame) -> bool:
        """Whether it has thresholds, and labeled rows the column to find them by."""
        return bool(self.thresholds and match_names([self.column], frame.columns))

    def cells(self, frame: pd.DataFrame) -> pd.Series:
        if not (found := match_names([self.column], frame.columns)):
            if self.column in frame.index.names:
                return frame.index.get_level_values(self.column).to_series()
            refuse_missing([self.column])
        return frame[found[self.column]]

    def codes(self, cells: pd.Series) -> Indices:
        """Each row's position among `names`. All others come after those."""
        positions, spellings = spell_segments(cells)
        known = {key: code for code, key in enumerate(self.names)}
        codes = [known.get(key_of(each), len(known)) for each in spellings]
        return np.array(codes, np.intp)[positions]

    def codes_in(self, frame: pd.DataFrame) -> Indices:
        return self.codes(self.cells(frame))

    @property
    def names_by_code(self) -> list[str]:
        return [*self.names.values(), OTHERS]

    def named(self) -> dict[str, float]:
        return {self.names[key]: threshold for key, threshold in self.thresholds.items()}

    def row_thresholds(self, frame: pd.DataFrame, common: float) -> Floats:
        by_code = np.array([*(self.thresholds.get(key, common) for key in self.names), common])
        return by_code[self.codes_in(frame)]

    def flag_again(
        self, flags: Flags, scores: Floats, weights: Floats, frame: pd.DataFrame, beta: float
    ) -> Flags:
        """For held-out rows: a segment's own threshold is solved on them, without their labels."""
        if not self.decides(frame):
            return flags
        flags, codes = flags.copy(), self.codes_in(frame)
        for code, key in enumerate(self.names):
            if key in self.thresholds and weights[own := codes == code].any():
                flags[own] = scores[own] > optimal_threshold(scores[own], beta, weights[own])
        return flags


def spell_segments(cells: pd.Series) -> tuple[Indices, list[str]]:
    """Each row's position among the column's distinct spellings, and those."""
    text = values.as_text(simplified_series(cells), _BLANKS).fillna(BLANK)
    positions, spellings = pd.factorize(text)
    return positions, [_MIDNIGHT.sub("", each) for each in spellings.tolist()]


def key_of(spelling: str) -> str:
    """The same whether a reader has kept 07 or 1.50 as text, or made a number of it."""
    folded = fold_word(spelling)
    if not (number := _NUMBER.fullmatch(folded)):
        return _TRUTHS.get(folded, folded)
    sign, whole, fraction = number.groups("")
    return sign + whole + fraction.rstrip("0").rstrip(".")
