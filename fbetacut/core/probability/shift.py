"""How the pool differs from the labeled rows, and the calibration that corrects for it."""

from functools import partial

import numpy as np
import scipy
from scipy.special import expit, logit

from fbetacut.core.base.arrays import Floats
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.scores import Scores
from fbetacut.errors import InputError

_HALF_LIFE = 0.2
MIN_POOL_FOR_A_RATE = 100


def recency(times: Floats) -> Floats:
    """Weights that halve with each fifth of the rows going back. Equal times weigh the same.

    A hard window fails: its few rows were all scored by one older model, whose bias on them the
    final model does not share.
    """
    later = len(times) - np.searchsorted(np.sort(times), times, side="right")
    return 0.5 ** (later / (_HALF_LIFE * len(times)))


def check_pool_for_a_rate(rows: int) -> None:
    if rows < MIN_POOL_FOR_A_RATE:
        raise InputError(
            f"prior_correction estimates the class rate from the pool, which has {rows} "
            f"rows and needs at least {MIN_POOL_FOR_A_RATE}. Pass a larger pool, or turn it off."
        )


def estimate_class_rate(scores: Scores, calibrator: Sigmoid, labeled_rate: float) -> float:
    """The pool's likeliest share of positives, if each class looks as it did in the labels.

    This is the fixed point of the EM of Saerens, Latinne and Decaestecker. EM crawls when the
    features are weak, so a root finder looks for it. One more row at the labeled rate keeps the
    root off 0 and 1.
    """
    check_pool_for_a_rate(len(scores))

    def surplus(prior: float) -> float:
        shifted = calibrator.shifted(prior - logit(labeled_rate))
        positives = scores.total(partial(_expected_positives, shifted)) + labeled_rate
        return positives / (len(scores) + 1) - expit(prior)

    return float(expit(scipy.optimize.brentq(surplus, -35, 35, xtol=1e-14)))


def _expected_positives(calibrator: Sigmoid, log_odds: Floats, weights: Floats) -> float:
    return float((weights * calibrator(log_odds)).sum())
