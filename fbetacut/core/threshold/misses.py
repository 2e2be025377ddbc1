"""How far forecasts have missed in the past, and what that adds to the next one's intervals.

Figures are compared as angles, arcsin √F, on which a miss is about as large at any level.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.folds import has_both_classes
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.eta import OutOfFold
from fbetacut.core.settings import Limits
from fbetacut.core.threshold.forecast import Forecast
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.solver import optimal_threshold
from fbetacut.core.threshold.weighted_limits import limit_rows

_PERIODS, _WARM_UP = 20, 0.2
# Of a period, on average. With fewer, a miss is too lumpy to tell from chance.
_MIN_ROWS, _MIN_POSITIVES = 40, 5
_LATEST = 16
# A few misses are a rough guide to the next. Set on the benchmark's three drifting tables.
_VARIANCE_FACTOR = 1.4
# Under drift, an outcome lies this share of the way from its forecast to the latest outcomes.
_PULL, _HALF_LIFE = 0.3, 4


@dataclass(frozen=True)
class Misses:
    """By figure: the `variances` that chance does not explain, and the `latest` outcomes.

    `audited` holds an audit's misses of F, each with the standard deviation of chance.
    """

    variances: Mapping[str, float] = field(default_factory=dict)
    latest: Mapping[str, float] = field(default_factory=dict)
    audited: Sequence[tuple[float, float]] = ()

    def with_audit(self, audited: Sequence[tuple[float, float]]) -> Self:
        return replace(self, audited=audited[-_LATEST:])

    def widen(self, forecast: Forecast) -> Forecast:
        for name in ("fscore", "precision", "recall"):
            expected, bounds = getattr(forecast.expected, name), forecast.interval_of(name)
            if expected is None or bounds is None:
                continue
            variance = self.variances.get(name, 0.0)
            if name == "fscore" and self.audited:
                misses, chance = np.transpose(self.audited)
                angles = _angle(expected + misses) - _angle(expected)
                variance = max(variance, _beyond_chance(angles, chance * _slope(expected)))
            if not variance:
                continue
            centre, spread = _angle(expected), variance**0.5
            pull = np.clip(_PULL * (self.latest.get(name, centre) - centre), -spread, spread)
            reach = np.hypot(_angle(np.array(bounds)) - centre, ndtri(0.95) * spread)
            low, high = np.sin((centre + pull + [-1, 1] * reach).clip(0, np.pi / 2)) ** 2
            widened = min(float(low), bounds[0]), max(float(high), bounds[1])
            forecast = forecast.with_interval(name, widened)
        return forecast


NO_MISSES = Misses()


def walk_forward(out_of_fold: OutOfFold, beta: float, limits: Limits) -> Misses:
    """Forecast each period of the labeled history from the labels before it."""
    sample, seen = out_of_fold.sample, []
    for earlier, rows in _periods(out_of_fold):
        weights = sample.weights[rows]
        if not weights.any() or not has_both_classes(sample.labels[earlier]):
            continue
        calibrator, log_odds = out_of_fold.calibrate(earlier), out_of_fold.log_odds[rows]
        scores, stakes = calibrator(log_odds), sample.stakes_of(rows)
        theta = optimal_threshold(scores, beta, weights)
        cut = limit_rows(theta, scores, weights, stakes, limits, beta).thresholds(stakes)
        seen.append(_outcomes(calibrator, log_odds, cut, sample.labels[rows], weights, beta))
    variances, latest = {}, {}
    for name in {name for outcomes in seen for name in outcomes}:
        expected, realised, chance = np.transpose([each[name] for each in seen if name in each])
        misses = _angle(realised) - _angle(expected)
        variances[name] = _VARIANCE_FACTOR * _beyond_chance(misses, chance * _slope(expected))
        if not out_of_fold.like_pool:  # or their outcomes are not at the pool's level
            fading = 0.5 ** (np.arange(len(misses))[::-1] / _HALF_LIFE)
            latest[name] = float(np.average(_angle(realised), weights=fading))
    return Misses(variances, latest)


def _periods(out_of_fold: OutOfFold) -> list[tuple[Indices, Indices]]:
    """The rows before each period, and its own. Equal times share a period."""
    if out_of_fold.sample.times is None:
        return []
    rows = out_of_fold.rows
    times = out_of_fold.sample.times[rows]
    enough = len(rows) // _MIN_ROWS, out_of_fold.sample.labels[rows].sum() // _MIN_POSITIVES
    count = int(np.clip(min(enough), 2, _PERIODS))
    levels = np.arange(max(round(_WARM_UP * count), 1), count) / count
    starts = np.unique(np.quantile(times, levels, method="higher"))
    periods = np.searchsorted(starts[starts > times.min()], times, side="right")
    return [(rows[periods < p], rows[periods == p]) for p in range(1, periods.max() + 1)]


def _outcomes(
    calibrator: Sigmoid,
    log_odds: Floats,
    cut: Floats | float,
    labels: Flags,
    weights: Floats,
    beta: float,
) -> dict[str, tuple[float, float, float]]:
    """Each figure as expected and as realised, and the standard deviation that chance gives it.

    That includes the calibration's own error, which the intervals hold already.
    """
    flags = (scores := calibrator(log_odds)) > cut
    spread, design = scores * (1 - scores), np.array([log_odds, np.ones(len(scores))])
    expected, realised = (measure(flags, truth, weights, beta) for truth in (scores, labels))
    flagged, positives = weights @ flags, weights @ scores
    outcomes = {}
    # Each is a count of hits over a sum of the flagged rows and the positives.
    for name, share in (("fscore", beta**2 / (1 + beta**2)), ("precision", 0), ("recall", 1)):
        if (ours := getattr(expected, name)) and (theirs := getattr(realised, name)) is not None:
            slopes = weights * (flags - share * ours) / ((1 - share) * flagged + share * positives)
            pulls = design @ (slopes * spread)
            variance = slopes**2 @ spread + pulls @ calibrator.covariance @ pulls
            outcomes[name] = ours, theirs, float(variance) ** 0.5
    return outcomes


def _beyond_chance(misses: Floats, chance: Floats) -> float:
    """From the mean size of a miss, which one wild period moves less than it does a square."""
    return max(float(np.abs(misses).mean() ** 2 * np.pi / 2 - np.mean(chance**2)), 0.0)


def _angle(figure: Floats | float) -> Floats:
    return np.arcsin(np.sqrt(np.clip(figure, 0, 1)))


def _slope(figure: Floats | float) -> Floats:
    return 0.5 / np.sqrt(np.clip(figure * (1 - figure), 1e-4, None))
