"""What to expect of a cut on the pool before any label arrives."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fbetacut.core.arrays import Floats
from fbetacut.core.calibration import Sigmoid
from fbetacut.core.metrics import Performance, measure

_DRAWS = 400
_MAX_ROWS = 20_000


@dataclass(frozen=True)
class Forecast:
    """Right as far as η̂ is calibrated on the pool. The interval is at 90%."""

    expected: Performance
    fscore_interval: tuple[float, float]


def forecast(
    calibrator: Sigmoid, log_odds: Floats, weights: Floats, threshold: float, beta: float, seed: int
) -> Forecast:
    scores = calibrator(log_odds)
    expected = measure(scores > threshold, scores, weights, beta)

    # Draw a calibration that the labels allow, then labels for the pool from it.
    random = np.random.default_rng(seed)
    rows = random.permutation(len(scores))[:_MAX_ROWS]
    log_odds, weights, flags = log_odds[rows], weights[rows], scores[rows] > threshold
    centre = measure(flags, scores[rows], weights, beta).fscore or 0.0
    fitted = [calibrator.slope, calibrator.intercept]
    errors = []
    for slope, intercept in random.multivariate_normal(fitted, calibrator.covariance, _DRAWS):
        labels = random.random(len(rows)) < expit(slope * log_odds + intercept)
        errors.append((measure(flags, labels, weights, beta).fscore or 0.0) - centre)
    low, high = np.clip((expected.fscore or 0.0) + np.quantile(errors, [0.05, 0.95]), 0, 1)
    return Forecast(expected, (float(low), float(high)))
