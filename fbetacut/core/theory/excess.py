"""How far a classifier's F-score falls short of the best one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.theory.distribution import Distribution, Seed
from fbetacut.errors import InputError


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
