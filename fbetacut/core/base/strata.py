"""Post-stratification by a score."""

import numpy as np

from fbetacut.core.base.arrays import Floats

_ROWS_OF_A_STRATUM, _MOST_STRATA = 25, 200


def matched_weights(weights: Floats, ours: Floats, pool_weights: Floats, theirs: Floats) -> Floats:
    """Scaled so that each stratum of a score has the share that it has in the pool."""
    count = min(int(np.count_nonzero(weights)) // _ROWS_OF_A_STRATUM, len(theirs) // 4)
    count = int(np.clip(count, 2, _MOST_STRATA))
    edges = np.quantile(ours[weights > 0], np.arange(1, count) / count, method="lower")
    edges = np.unique(edges[edges < ours[weights > 0].max()])
    strata = np.searchsorted(edges, ours)
    # A little more, so that a stratum which a small pool happens to miss still counts.
    wanted = np.bincount(np.searchsorted(edges, theirs), pool_weights, len(edges) + 1)
    wanted = wanted + pool_weights.mean() / 10
    matched = weights * (wanted / np.bincount(strata, weights))[strata]
    return matched / matched.mean()
