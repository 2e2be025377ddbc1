"""What θ̂ and the forecast need to know of a pool, in a size that does not grow with it."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from scipy.special import expit, logit

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.probability.calibration import Sigmoid

# Even steps in log-odds resolve a rare class as finely as a common one.
_BINS_PER_UNIT = 256
_WIDEST = 40
# So many rows stay in the processor's cache, with all that is computed from them.
_BLOCK = 2**14
# More than rounding can move a score by, as a share of it.
_DOUBT = 1e-9


@dataclass(frozen=True)
class Totals:
    """`mass` is the weighted sum of scores. Fractions add up alike in any order."""

    rows: int
    weight: Fraction
    mass: Fraction

    @classmethod
    def of(cls, scores: Floats, weights: Floats | None) -> Self:
        """Without `weights`, each row counts once."""
        if weights is None:
            return cls(len(scores), Fraction(len(scores)), Fraction(scores.sum()))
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
        scores, flags = np.empty(len(log_odds)), np.empty(len(log_odds), bool)
        ends = [log_odds.min(), log_odds.max()] if len(log_odds) else [0.0]
        span, uneven = _steps(calibrator.calibrated(np.array(ends))), _uneven(weights)
        first, sums = span.min(), np.zeros((3 if uneven is None else 5, 2 * np.ptp(span) + 2))
        for start in range(0, len(log_odds), _BLOCK):
            block = slice(start, start + _BLOCK)
            x, w = log_odds[block], weights[block]
            p = expit(calibrated := calibrator.calibrated(x), out=scores[block])
            flags[block] = p > (cut[block] if isinstance(cut, np.ndarray) else cut)
            bins = 2 * (_steps(calibrated) - first) + flags[block]
            terms = [w, p, x] if uneven is None else [np.ones(len(w)), w, w**2, w * p, w * x]
            for total, term in zip(sums, terms, strict=True):
                np.add.at(total, bins, term)
        sums = sums.take(used := np.flatnonzero(sums[0] > 0), axis=1)
        if uneven is None:  # the count of rows is also the sum of their weights and of its squares
            sums = sums[[0, 0, 0, 1, 2]]
        flagged = Totals.of(scores.compress(flags), _uneven(weights.compress(flags)))
        return cls(Totals.of(scores, uneven), flagged, used + 2 * first, *sums)

    def __add__(self, other: Self) -> Self:
        terms = [np.concatenate(pair) for pair in zip(self._sums, other._sums, strict=True)]
        merged = _by_bin(np.concatenate([self.bins, other.bins]), terms)
        return type(self)(self.everything + other.everything, self.flagged + other.flagged, *merged)

    def at(self, split: "Split") -> Self:
        """The summary of the same rows for another cut, from one that flags none of them."""
        (first, last), near, steps = _steps_around(split.cut), split.near, self.bins // 2
        below, above = steps < first, steps > last
        bins = np.concatenate([self.bins[below], near.bins, self.bins[above] + 1])
        pairs = zip(self._sums, near._sums, strict=True)
        sums = (np.concatenate([ours[below], theirs, ours[above]]) for ours, theirs in pairs)
        return type(self)(self.everything, split.flagged, bins, *sums)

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


@dataclass(frozen=True)
class Split:
    """All of a summary that depends on its cut, at a fraction of the cost of a whole one.

    `near` sums up the rows of the bins that the cut may run through. `lowest` is the lowest score
    above the cut, so that any cut up to it flags the same rows.
    """

    cut: float
    flagged: Totals
    lowest: float
    near: ScoreSummary

    @classmethod
    def of(cls, calibrator: Sigmoid, cut: float, log_odds: Floats, weights: Floats) -> Self:
        first, last = _steps_around(cut)
        # Most rows lie far below the cut, and need no score. The lowest bin has no lower edge.
        floor = (first - 1) / _BINS_PER_UNIT - _WIDEST if first else -np.inf
        rows = np.flatnonzero(calibrator.calibrated(log_odds) >= floor)
        steps = _steps(calibrated := calibrator.calibrated(log_odds.take(rows)))
        near = rows[(first <= steps) & (steps <= last)]
        flags = (scores := expit(calibrated, out=calibrated)) > cut
        scores, their_weights = scores[flags], weights.take(rows[flags])
        return cls(
            cut,
            Totals.of(scores, _uneven(their_weights)),
            float(scores.min(initial=np.inf)),
            ScoreSummary.of(calibrator, cut, log_odds[near], weights[near]),
        )

    def __add__(self, other: Self) -> Self:
        flagged, lowest = self.flagged + other.flagged, min(self.lowest, other.lowest)
        return type(self)(self.cut, flagged, lowest, self.near + other.near)


def _uneven(weights: Floats) -> Floats | None:
    """None if every weight is 1, as in most pools, which spares sums and products."""
    return None if (weights == 1).all() else weights


def _steps(calibrated: Floats) -> Indices:
    """Each row's bin, before a cut splits it."""
    return ((calibrated.clip(-_WIDEST, _WIDEST) + _WIDEST) * _BINS_PER_UNIT).astype(np.intp)


def _steps_around(cut: float) -> Indices:
    return _steps(logit(np.clip([cut * (1 - _DOUBT), cut * (1 + _DOUBT)], 0, 1)))


def _by_bin(
    bins: Indices, terms: list[Floats]
) -> tuple[Indices, Floats, Floats, Floats, Floats, Floats]:
    first = bins.min() if len(bins) else 0
    used = np.flatnonzero(np.bincount(bins := bins - first) > 0)
    rows, weights, squares, mass, log_odds = (
        np.bincount(bins, term)[used].astype(np.float64) for term in terms
    )
    return used + first, rows, weights, squares, mass, log_odds
