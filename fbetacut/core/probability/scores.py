"""A pool after the model has seen it: log-odds and weights, wherever they are kept."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.learners.protocols import Scorer
from fbetacut.core.sample import Pool


class Addable(Protocol):
    def __add__(self, other: Any, /) -> Any: ...


T = TypeVar("T", bound=Addable)


class Scores(Protocol):
    """The log-odds are uncalibrated, so they stay valid when the calibration is corrected."""

    @property
    def mean_weight(self) -> float:
        """In the weight column's own unit."""
        ...

    def __len__(self) -> int: ...

    def total(self, measure: Callable[[Floats, Floats], T]) -> T:
        """The sum over all parts of `measure(log_odds, weights)`. Weights have a mean of 1."""
        ...


@dataclass(frozen=True)
class ScoresInMemory:
    log_odds: Floats
    weights: Floats
    mean_weight: float = field(default=1.0, kw_only=True)

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0), np.empty(0))

    def __len__(self) -> int:
        return len(self.weights)

    def total(self, measure: Callable[[Floats, Floats], T]) -> T:
        return measure(self.log_odds, self.weights)


def scores_of(pool: Pool | Scores, scorer: Scorer) -> Scores:
    if not isinstance(pool, Pool):
        return pool
    if not len(pool):
        return ScoresInMemory.empty()
    return ScoresInMemory(scorer.log_odds(pool.features), pool.weights)
