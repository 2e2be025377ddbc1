"""What to expect of a cut on the pool before any label arrives."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.threshold.intervals import DRAWS, Interval, interval, ratios
from fbetacut.core.threshold.metrics import Performance, measure
from fbetacut.core.threshold.summary import ScoreSummary

_BINS = 128
# The calibrator's covariance takes out-of-fold scores as independent, though their models share
# rows, and as the final model's own. The factor was set on the benchmark's development tables.
_VARIANCE_FACTOR = 1.5


@dataclass(frozen=True)
class Forecast:
    """Right as far as η̂ is calibrated on the pool. The intervals are at 90%.

    Three are for what the pool's labels will show. The threshold's is for the θ̂ that this model's
    scores would give if they were calibrated exactly, and the pool were endless.
    """

    expected: Performance
    fscore_interval: Interval
    precision_interval: Interval | None
    recall_interval: Interval | None
    threshold_interval: Interval

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Forecast":
        return replace(cls(**stored), expected=Performance(**stored["expected"]))

    def interval_of(self, figure: str) -> Interval | None:
        return getattr(self, f"{figure}_interval")

    def with_interval(self, figure: str, bounds: Interval) -> "Forecast":
        changed: dict[str, Any] = {f"{figure}_interval": bounds}
        return replace(self, **changed)


@dataclass(frozen=True)
class _Bins:
    """The pool by falling score. `rows` is how many equal weights would vary as much."""

    log_odds: Floats
    weights: Floats
    rows: Floats
    flags: Flags

    def chances(self, calibrations: Floats) -> Floats:
        slopes, intercepts = calibrations
        return expit(np.outer(slopes, self.log_odds) + intercepts[:, None])


def expected_performance(summary: ScoreSummary, beta: float) -> Performance:
    return measure(summary.flags, summary.mean(summary.mass), summary.weights, beta)


def forecast(
    calibrator: Sigmoid,
    summary: ScoreSummary,
    threshold: float,
    beta: float,
    seed: int,
    solved_on: ScoreSummary | None = None,
) -> Forecast:
    """Draw calibrations that the labels allow, and from each of them labels for the pool.

    `solved_on` is for a threshold that was solved on more rows than the pool's.
    """
    expected, random = expected_performance(summary, beta), np.random.default_rng(seed)
    calibrations = draw_calibrations(calibrator, random.normal(size=(DRAWS, 2)))
    outcomes = _draw_outcomes(_coarsen(summary), calibrations, beta, random)
    roots = _draw_roots(_coarsen(solved_on or summary), calibrations, beta, random)
    return Forecast(
        expected,
        fscore_interval=_around(expected.fscore, outcomes["fscore"]) or (0.0, 0.0),
        precision_interval=_around(expected.precision, outcomes["precision"]),
        recall_interval=_around(expected.recall, outcomes["recall"]),
        threshold_interval=_around(threshold, roots) or (0.0, 0.0),
    )


def spanning(
    found: Forecast, other: Sigmoid, summary: ScoreSummary, beta: float, seed: int
) -> Forecast:
    """With intervals that also hold what the same flags would give under another calibration."""
    random = np.random.default_rng(seed)
    calibrations = draw_calibrations(other, random.normal(size=(DRAWS, 2)))
    for name, draws in _draw_outcomes(_coarsen(summary), calibrations, beta, random).items():
        if (ours := found.interval_of(name)) and (theirs := interval(draws)):
            found = found.with_interval(name, (min(*ours, *theirs), max(*ours, *theirs)))
    return found


def draw_calibrations(calibrator: Sigmoid, noise: Floats) -> Floats:
    """A row of slopes and one of intercepts, from pairs of standard normal numbers."""
    sizes, axes = np.linalg.eigh(_VARIANCE_FACTOR * np.array(calibrator.covariance))
    root = axes * np.sqrt(sizes.clip(0)) @ axes.T
    return ([calibrator.slope, calibrator.intercept] + noise @ root).T


def _draw_outcomes(
    bins: _Bins, calibrations: Floats, beta: float, random: np.random.Generator
) -> dict[str, Floats]:
    shares = random.binomial(bins.rows.astype(np.int64), bins.chances(calibrations)) / bins.rows
    positives = shares * bins.weights
    hits, flagged = positives @ bins.flags, np.full(DRAWS, bins.weights @ bins.flags)
    return ratios(hits, flagged, positives.sum(axis=1), beta)


def _draw_roots(
    bins: _Bins, calibrations: Floats, beta: float, random: np.random.Generator
) -> Floats:
    chances = bins.chances(calibrations)
    resampled = random.gamma(bins.rows, bins.weights / bins.rows, chances.shape)
    mass = np.cumsum(chances * resampled, axis=1)
    return np.max(mass / (beta**2 * mass[:, -1:] + np.cumsum(resampled, axis=1)), axis=1)


def _coarsen(summary: ScoreSummary) -> _Bins:
    """Drawing by bin costs the same for any pool. No bin straddles the cut."""
    position = np.clip(-logit(summary.mean(summary.mass)), -12, 20)
    steps = (position - position.min()) / (np.ptp(position) or 1.0)
    codes = 2 * (steps * _BINS).astype(np.intp) + ~summary.flags
    used = np.bincount(codes, summary.weights) > 0

    def total(values: Floats) -> Floats:
        return np.bincount(codes, values)[used].astype(np.float64)

    weights = total(summary.weights)
    rows = np.maximum(np.rint(weights**2 / total(summary.squared_weights)), 1)
    flags = total(summary.weights * summary.flags) > weights / 2
    return _Bins(total(summary.weighted_log_odds) / weights, weights, rows, flags)


def _around(estimate: float | None, draws: Floats) -> Interval | None:
    """In a tiny pool the outcomes are so lumpy that their interval can miss their mean."""
    bounds = interval(draws)
    if estimate is None or bounds is None:
        return None
    return min(bounds[0], estimate), max(bounds[1], estimate)
