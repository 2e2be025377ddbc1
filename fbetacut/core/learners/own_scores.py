"""A user's own scores in place of a learner: a rising curve from their scale to log-odds.

Ranks alone would hide a gap between the classes, and the scale alone may crowd most rows together.
So the curve starts from a mean of both, and bends where the labels ask.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import scipy
from scipy.special import expit, logit

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.features.encoded import Features
from fbetacut.core.folds import Fold
from fbetacut.core.sample import Sample

# In log-odds of the rank, and so closest at the top, where the cut of a rare class falls.
_BENDS = np.arange(-2.1, 7.1, 0.7)
_PULL_TO_STRAIGHT = 0.7
# Above 0, so that the curve never ties rows which the user's scores tell apart.
_LEAST_SLOPE = 0.02
_POINTS_PER_UNIT = 20
_ROWS_OF_PRIOR = 2


@dataclass(frozen=True)
class OwnScorer:
    """The curve runs through `points` and their `heights`, which both rise.

    A point is a score times `sign`, which is -1 where low scores mean positive. `blank` is the
    log-odds of a row without a score.
    """

    sign: int
    points: list[float]
    heights: list[float]
    blank: float

    def log_odds(self, features: Features) -> Floats:
        return self.at(features.matrix[:, 0])

    def at(self, scores: Floats) -> Floats:
        rising, (first, last) = self.sign * scores, (self.points[0], self.points[-1])
        # No label speaks of scores beyond the points, so they only keep their order.
        beyond = (rising - rising.clip(first, last)) / ((last - first) or 1)
        found = np.interp(rising, self.points, self.heights) + np.arctan(beyond)
        return np.where(np.isnan(scores), self.blank, found)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)


@dataclass(frozen=True)
class OwnScoresLearner:
    """For a sample whose one feature is the score."""

    def fit(self, sample: Sample, folds: Sequence[Fold], seed: int) -> tuple[OwnScorer, Floats]:
        scores, labels, weights = sample.features.matrix[:, 0], sample.labels, sample.weights
        held_out = np.full(len(sample), np.nan)
        for train, test in folds:
            curve = fit_curve(scores[train], labels[train], weights[train])
            held_out[test] = curve.at(scores[test])
        return fit_curve(scores, labels, weights), held_out


def direction(scores: Floats, labels: Flags, weights: Floats) -> int:
    """-1 if the positives rank lower than the others. The scores have no gaps."""
    residuals = weights * (labels - np.average(labels, weights=weights))
    return -1 if residuals @ scipy.stats.rankdata(scores) < 0 else 1


def fit_curve(scores: Floats, labels: Flags, weights: Floats) -> OwnScorer:
    rate, is_blank = np.average(labels, weights=weights), np.isnan(scores)
    positives, rows = weights @ (is_blank & labels), weights @ is_blank
    blank = float(logit((positives + _ROWS_OF_PRIOR * rate) / (rows + _ROWS_OF_PRIOR)))
    if not (used := np.isfinite(scores) & (weights > 0)).any():
        return OwnScorer(1, [0.0], [float(logit(rate))], blank)
    scores, labels, weights = scores[used], labels[used], weights[used]
    sign = direction(scores, labels, weights)

    distinct, counts = np.unique(sign * scores, return_counts=True)
    ranks = logit((counts.cumsum() - counts / 2) / counts.sum())
    firsts = np.unique(np.floor(ranks * _POINTS_PER_UNIT), return_index=True)[1]
    kept = np.union1d(firsts, [len(distinct) - 1])
    points, ranks = distinct[kept], ranks[kept]
    start = _starting_curve(sign * points, ranks, sign * scores, points)
    at, bends = np.interp(sign * scores, points, start), np.interp(_BENDS, ranks, start)
    heights = _fit_heights(at, labels, weights, bends, start)
    return OwnScorer(sign, points.tolist(), heights.tolist(), blank)


def _starting_curve(values: Floats, ranks: Floats, rising: Floats, points: Floats) -> Floats:
    """At each of the `points`, which are the `values` with their sign. Any unit gives the same."""
    if len(points) < 3:
        return ranks
    low, high = np.interp([0.02, 0.98], expit(ranks), points)
    curves = [ranks, np.arcsinh((points - (low + high) / 2) / (high - low))]
    if values.min() >= 0 and values.max() <= 1:  # probabilities, which may be exactly 0 or 1
        inner = values[1:-1]
        clipped = values.clip(min(inner.min(), 0.5) / 2, 1 - (1 - inner.max()) / 2 - 1e-16)
        curves.append(logit(clipped) * np.sign(values[-1] - values[0]))
    else:  # a margin crowds most rows at one value, and its scale says less
        curves += [ranks, ranks]
    of_rows = [np.interp(rising, points, curve) for curve in curves]
    return np.mean([(c - r.mean()) / r.std() for c, r in zip(curves, of_rows, strict=True)], axis=0)


def _fit_heights(
    start: Floats, labels: Flags, weights: Floats, bends: Floats, wanted: Floats
) -> Floats:
    """Logistic regression on a rising broken line, with a penalty on each bend."""

    def stretches(at: Floats) -> Floats:
        return np.clip(at[:, None], [-np.inf, *bends], [*bends, np.inf])

    centre = (design := stretches(start)).mean(axis=0)
    design = np.column_stack([design - centre, np.ones(len(start))])
    turns = np.diff(np.eye(len(centre), len(centre) + 1), axis=0)
    penalty = _PULL_TO_STRAIGHT * turns.T @ turns + 0.01 * np.eye(len(centre) + 1)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        margins, pull = design @ parameters, penalty @ parameters
        misfit = weights @ (np.logaddexp(0, margins) - labels * margins)
        slope = design.T @ (weights * (expit(margins) - labels))
        return float(misfit + parameters @ pull / 2), slope + pull

    guess = np.append(np.full(len(centre), 0.5), -1)
    bounds = [*[(_LEAST_SLOPE, None)] * len(centre), (None, None)]
    *slopes, level = scipy.optimize.minimize(loss, guess, jac=True, bounds=bounds).x
    return (stretches(wanted) - centre) @ slopes + level
