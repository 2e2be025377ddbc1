"""The paper's way to θ̂, which may stop long before the root."""

import math

import numpy as np

from fbetacut.core.base.arrays import Floats


def bisect_threshold(scores: Floats, beta: float, tolerance: float) -> tuple[float, int]:
    """The middle of the first bracket no wider than `tolerance`, and the halvings that it took."""
    low, high = 0.0, 1 / (1 + beta**2)
    recall_term = beta**2 * scores.sum()
    steps = max(math.ceil(math.log2(high / tolerance)), 0)
    for _ in range(steps):
        middle = (low + high) / 2
        if recall_term * middle < np.maximum(scores - middle, 0).sum():
            low = middle
        else:
            high = middle
    return (low + high) / 2, steps
