"""How the pool differs from the labeled rows, and the calibration that corrects for it."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Literal, get_args

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from fbetacut.core.base.arrays import Floats
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.scores import Scores
from fbetacut.errors import InputError

CalibrateOn = Literal["all", "recent"]
_HALF_LIFE = 0.2
MIN_POOL_FOR_A_RATE = 100


@dataclass(frozen=True)
class Shift:
    """`calibrate_on` matters only for a sample with times."""

    calibrate_on: CalibrateOn = "recent"
    class_rate: float | None = None
    prior_correction: bool = False

    @property
    def has_class_rate(self) -> bool:
        return self.class_rate is not None or self.prior_correction

    def __post_init__(self) -> None:
        if self.calibrate_on not in get_args(CalibrateOn):
            raise InputError(f"calibrate_on must be 'all' or 'recent', got {self.calibrate_on!r}.")
        if self.class_rate is None:
            return
        if not isinstance(self.class_rate, Real) or not 0 < self.class_rate < 1:
            raise InputError(
                f"class_rate must be a share between 0 and 1, such as 0.02 for 2%, "
                f"got {self.class_rate!r}."
            )
        if self.prior_correction:
            raise InputError(
                "class_rate states the pool's share of positives and prior_correction estimates "
                "it. Set only one of them."
            )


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

    return float(expit(brentq(surplus, -35, 35, xtol=1e-14)))


def _expected_positives(calibrator: Sigmoid, log_odds: Floats, weights: Floats) -> float:
    return float((weights * calibrator(log_odds)).sum())
