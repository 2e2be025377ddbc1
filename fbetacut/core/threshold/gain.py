"""What flagging a row adds to the weighted F, and the least that earns a place in a budget.

A row of weight w raises F exactly when its gain, w (η̂ − θ), is positive, with θ = F / (1 + β²).
So the best K alerts are the K largest gains at the θ of the F that they themselves reach.
"""

from dataclasses import dataclass

import numpy as np

from fbetacut.core.base.arrays import Floats


@dataclass(frozen=True)
class GainFloor:
    """A flag takes a gain at `theta` of more than `least`, which is in the weights' own unit.

    The threshold beside it fills the budget by score alone, and serves rows that have no weight.
    """

    theta: float
    least: float


def gains(scores: Floats, theta: float, weights: Floats | None) -> Floats:
    """A row without a weight counts once."""
    return (scores - theta) * (1 if weights is None else np.nan_to_num(weights, nan=1))


def row_thresholds(
    threshold: float, floor: GainFloor | None, weights: Floats | None
) -> Floats | float:
    """The score that each row must exceed. A weight is NaN where it is unknown."""
    if floor is None or weights is None:
        return threshold
    with np.errstate(divide="ignore", over="ignore"):
        own = np.minimum(floor.theta + floor.least / np.abs(weights), 1)  # -0 is a weight too
    return np.where(np.isnan(weights), threshold, own)
