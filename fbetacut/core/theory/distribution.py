"""What every synthetic distribution knows: its best classifier, and how far another falls short."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import qmc

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.errors import InputError

Seed = int | np.random.Generator | None


@dataclass(frozen=True)
class Distribution(ABC):
    """A law of (X, Y) whose η, θ*, g* and best F-score are known exactly."""

    dimension: int
    beta: float

    @property
    @abstractmethod
    def threshold(self) -> float:
        """θ*, the root of β² θ P(Y = 1) = E(η − θ)₊."""

    @property
    @abstractmethod
    def positive_rate(self) -> float:
        """P(Y = 1)."""

    @cached_property
    def best_fscore(self) -> float:
        """F(g*), which is (1 + β²) θ*."""
        return (1 + self.beta**2) * self.threshold

    def eta(self, X: ArrayLike) -> Floats:
        """P(Y = 1 | x) for each row, on the support."""
        points = np.asarray(X, dtype=np.float64)
        if points.ndim != 2 or points.shape[1] != self.dimension:
            raise InputError(f"X must have the shape (rows, {self.dimension}), not {points.shape}.")
        return self._eta(points).clip(0, 1)

    def best_flags(self, X: ArrayLike) -> Flags:
        """g*, the classifier with the highest F-score."""
        return self.eta(X) > self.threshold

    def sample(self, rows: int, random_state: Seed = None) -> tuple[Floats, Flags]:
        """Draw X and its labels."""
        random = np.random.default_rng(random_state)
        points = self.sample_unlabeled(rows, random)
        return points, random.random(rows) < self._eta(points)

    def sample_unlabeled(self, rows: int, random_state: Seed = None) -> Floats:
        """Draw X alone, as for a pool."""
        return self._place(np.random.default_rng(random_state).random((self.dimension, rows)).T)

    def quadrature(self, rows: int, random_state: Seed = None) -> Floats:
        """Points that follow X more evenly than a sample. Means over them are still unbiased."""
        shifted = _sobol(self.dimension, rows) + np.random.default_rng(random_state).random(
            self.dimension
        )
        return self._place(shifted - np.floor(shifted))

    @abstractmethod
    def _place(self, uniform: Floats) -> Floats:
        """Carry uniform points of the unit cube to the law of X. May overwrite them."""

    @abstractmethod
    def _eta(self, points: Floats) -> Floats: ...


@cache
def _sobol(dimension: int, rows: int) -> Floats:
    points = qmc.Sobol(dimension, scramble=False).random_base2((rows - 1).bit_length())
    return np.asfortranarray(points[:rows])


def excess_fscore(
    distribution: Distribution,
    classify: Callable[[Floats], ArrayLike],
    points: int = 2**17,
    random_state: Seed = 0,
) -> float:
    """F(g*) − F(g), where `classify`, such as a model's ``predict``, gives g's 0 or 1 for each row.

    The expectations are means over `points` evenly spread rows.
    """
    if points < 1:
        raise InputError(f"points must be at least 1, got {points!r}.")
    rows = distribution.quadrature(points, random_state)
    flags = np.asarray(classify(rows))
    if flags.shape != (points,) or not np.isin(flags, (0, 1)).all():
        raise InputError(
            "classify must return one 0 or 1 for each row. Pass a model's predict, or compare "
            "its probabilities with a threshold."
        )
    return excess_of_flags(distribution, distribution.eta(rows), flags.astype(bool))


def excess_of_flags(distribution: Distribution, eta: Floats, flags: Flags) -> float:
    """(1 + β²) E[|η − θ*| 1{g ≠ g*}] / (β² P(Y = 1) + P(g = 1)).

    Only the mistakes enter, so a tiny excess is not lost in the noise of two whole F-scores.
    """
    threshold, weight = distribution.threshold, distribution.beta**2
    regret = np.abs(eta[flags != (eta > threshold)] - threshold).sum() / len(eta)
    flagged = np.count_nonzero(flags) / len(flags)
    return float((1 + weight) * regret / (weight * distribution.positive_rate + flagged))
