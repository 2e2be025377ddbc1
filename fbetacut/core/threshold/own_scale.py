"""A threshold on the scale of the user's own scores, so that they can set it in their system."""

import math
from decimal import ROUND_FLOOR, Decimal

import numpy as np

from fbetacut.core.learners.own_scores import OwnScorer
from fbetacut.core.probability.eta import Eta

_FAR = 1e6
# A rounded cut may move the threshold by this share of its distance from 0 or 1.
_ROUNDING = 1e-5


def own_cut(eta: Eta, threshold: float) -> float | None:
    """Rows are flagged strictly beyond it. None for a learned model, or if no cut does."""
    if not isinstance(scorer := eta.scorer, OwnScorer):
        return None

    def probability(rising: float) -> float:
        return float(eta.calibrator(scorer.at(np.array([scorer.sign * rising])))[0])

    reach = _FAR * ((scorer.points[-1] - scorer.points[0]) or 1)
    low, high = scorer.points[0] - reach, scorer.points[-1] + reach
    if probability(low) > threshold or probability(high) <= threshold:
        return None
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if probability(middle) > threshold else (middle, high)

    # Rounded down, since a round number above it may be a score that many rows share.
    digits = -math.floor(math.log10(abs(low) or 1))
    for places in range(digits, digits + 16):
        rounded = float(Decimal(low).quantize(Decimal(1).scaleb(-places), ROUND_FLOOR))
        if probability(rounded) >= threshold - _ROUNDING * min(threshold, 1 - threshold):
            return scorer.sign * rounded + 0.0
    return scorer.sign * low
