"""The mathematics of calibrating for a pool that differs from the labeled rows."""

from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from fbetacut.core.arrays import Floats, Indices
from fbetacut.core.calibration import Sigmoid
from fbetacut.core.sample import Sample
from fbetacut.core.scores import Scores
from fbetacut.errors import InputError

_RECENT_SHARE = 0.1
_RECENT_ROWS_OF_A_CLASS = 50
_MIN_POOL_FOR_A_RATE = 100


def recent_rows(sample: Sample, rows: Indices) -> Indices:
    """The latest of `rows`, reaching back until each class has enough. Equal times stay whole."""
    if sample.times is None:
        return rows
    times, labels, counts = sample.times[rows], sample.labels[rows], sample.weights[rows] > 0
    start = np.quantile(times, 1 - _RECENT_SHARE, method="lower")
    for in_class in (labels, ~labels):
        latest = np.sort(times[in_class & counts])[-_RECENT_ROWS_OF_A_CLASS:]
        start = latest.min(initial=start)
    return rows[times >= start]


def estimate_class_rate(scores: Scores, calibrator: Sigmoid, labeled_rate: float) -> float:
    """The pool's likeliest share of positives, if each class looks as it did in the labels.

    This is the fixed point of the EM of Saerens, Latinne and Decaestecker. EM crawls when the
    features are weak, so a root finder looks for it. One more row at the labeled rate keeps the
    root off 0 and 1.
    """
    if len(scores) < _MIN_POOL_FOR_A_RATE:
        raise InputError(
            f"prior_correction estimates the class rate from the pool, which has {len(scores)} "
            f"rows and needs at least {_MIN_POOL_FOR_A_RATE}. Pass a larger pool, or turn it off."
        )

    def surplus(prior: float) -> float:
        shifted = calibrator.shifted(prior - logit(labeled_rate))
        positives = scores.total(partial(_expected_positives, shifted)) + labeled_rate
        return positives / (len(scores) + 1) - expit(prior)

    return float(expit(brentq(surplus, -35, 35, xtol=1e-14)))


def _expected_positives(calibrator: Sigmoid, log_odds: Floats, weights: Floats) -> float:
    return float((weights * calibrator(log_odds)).sum())
