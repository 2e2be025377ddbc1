"""What θ̂ and the forecast need to know of a pool, in a size that does not grow with it."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from scipy.special import expit

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.probability.calibration import Sigmoid

# Even steps in log-odds resolve a rare class as finely as a common one.
_BINS_PER_UNIT = 256
_WIDEST = 40


@dataclass(frozen=True)
class Totals:
    """`mass` is the weighted sum of scores. Fractions add up alike in any order."""

    rows: int
    weight: Fraction
    mass: Fraction

    @classmethod
    def of(cls, scores: Floats, weights: Floats) -> Self:
        return cls(len(scores), Fraction(weights.sum()), Fraction((scores * weights).sum()))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows, self.weight + other.weight, self.mass + other.mass
        )


@dataclass(frozen=True)
class ScoreSummary:
    """Sums by bin of the score, for one cut. Those of a pool's parts add up to the pool's.

    `bins` names the bins that hold a row, rising. A bin that the cut runs through is split in two,
    and a bin's number is odd if it lies above the cut. The bins' sums carry the rounding of a
    running total; `everything` and `flagged` are good to the last digits.
    """

    everything: Totals
    flagged: Totals
    bins: Indices
    rows: Floats
    weights: Floats
    squared_weights: Floats
    mass: Floats
    weighted_log_odds: Floats

    @classmethod
    def of(
        cls, calibrator: Sigmoid, cut: Floats | float, log_odds: Floats, weights: Floats
    ) -> Self:
        calibrated = calibrator.slope * log_odds + calibrator.intercept
        scores = expit(calibrated)
        flags = scores > cut
        steps = (calibrated.clip(-_WIDEST, _WIDEST) + _WIDEST) * _BINS_PER_UNIT
        bins = 2 * steps.astype(np.intp) + flags
        terms = [np.ones(len(bins)), weights, weights**2, weights * scores, weights * log_odds]
        flagged = Totals.of(scores.compress(flags), weights.compress(flags))
        return cls(Totals.of(scores, weights), flagged, *_by_bin(bins, terms))

    def __add__(self, other: Self) -> Self:
        terms = [np.concatenate(pair) for pair in zip(self._sums, other._sums, strict=True)]
        merged = _by_bin(np.concatenate([self.bins, other.bins]), terms)
        return type(self)(self.everything + other.everything, self.flagged + other.flagged, *merged)

    @property
    def is_even(self) -> bool:
        """Whether all rows weigh the same, as they do in a pool without the weight column."""
        return np.allclose(self.squared_weights, self.rows)

    @property
    def flags(self) -> Flags:
        return self.bins % 2 == 1

    def mean(self, weighted_sums: Floats) -> Floats:
        """By bin, and 0 where no row has any weight."""
        return weighted_sums / np.where(self.weights > 0, self.weights, 1)

    @property
    def _sums(self) -> list[Floats]:
        return [self.rows, self.weights, self.squared_weights, self.mass, self.weighted_log_odds]


def _by_bin(
    bins: Indices, terms: list[Floats]
) -> tuple[Indices, Floats, Floats, Floats, Floats, Floats]:
    used = np.flatnonzero(np.bincount(bins))
    rows, weights, squares, mass, log_odds = (
        np.bincount(bins, term)[used].astype(np.float64) for term in terms
    )
    return used, rows, weights, squares, mass, log_odds
