"""The blend's LightGBM members, and how their output becomes log-odds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.learners.forest.engine import Forest
from fbetacut.core.learners.member import WITH_COMPONENTS, Blocks, Training


@dataclass(frozen=True)
class Trees:
    """`softness` is None for trees that sum to log-odds; the others sum to a rough probability."""

    text: str = field(repr=False)
    softness: float | None

    blocks = (WITH_COMPONENTS,)

    @classmethod
    def fit(cls, training: Training) -> list[tuple[Self, Floats]]:
        from fbetacut.core.learners.boosting import boost

        fitted = []
        for text, softness, sums in boost(training):
            trees, is_held_out = cls(text, softness), ~np.isnan(sums)
            sums[is_held_out] = trees.link(sums[is_held_out])
            fitted.append((trees, sums))
        return fitted

    @cached_property
    def forest(self) -> Forest:
        return Forest(self.text)

    def log_odds(self, blocks: Blocks) -> Floats:
        """Trees that were fitted without the principal components ignore those last columns."""
        return self.link(self.forest.sums(blocks[WITH_COMPONENTS]))

    def link(self, sums: Floats) -> Floats:
        """Least squares can leave [0, 1], so both ends are bent in, keeping the rows' order."""
        if self.softness is None:
            return sums
        scaled = np.clip(np.array([sums, 1 - sums]) / self.softness, -30, None)
        positive, negative = np.log(np.logaddexp(0, scaled))
        return positive - negative

    def to_dict(self) -> dict[str, Any]:
        return {"booster.txt": self.text.encode(), "softness": self.softness}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["booster.txt"].decode(), stored["softness"])
