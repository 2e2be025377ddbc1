"""90% intervals from simulated outcomes, and the bootstrap that simulates measured ones."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats, Indices

Interval = tuple[float, float]

DRAWS = 2000
# Merging rows at random into this many units changes the bootstrap's variance by about 5%.
_MAX_UNITS = 1000


def interval(draws: Floats) -> Interval | None:
    """None where the figure is undefined, as the precision of an empty alert list is."""
    defined = draws[~np.isnan(draws)]
    if not len(defined):
        return None
    low, high = np.quantile(defined, [0.05, 0.95])
    return float(low), float(high)


def ratios(hits: Floats, flagged: Floats, positives: Floats, beta: float) -> dict[str, Floats]:
    """F-score, precision and recall of each draw, NaN for zero over zero."""
    with np.errstate(invalid="ignore"):
        return {
            "fscore": (1 + beta**2) * hits / (beta**2 * positives + flagged),
            "precision": hits / flagged,
            "recall": hits / positives,
        }


def bootstrap(
    rules: Sequence[Flags], labels: Flags, weights: Floats, groups: Indices | None, beta: float
) -> list[dict[str, Floats]]:
    """Each rule's `ratios` on the same resamples of whole groups, so differences are paired."""
    random = np.random.default_rng(0)
    units = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    units = random.permutation(units.max() + 1)[units] % _MAX_UNITS
    repeats = _resamples(int(units.max()) + 1)

    def total(rows: Flags) -> Floats:
        return repeats @ np.bincount(units, weights * rows)

    return [ratios(total(flags & labels), total(flags), total(labels), beta) for flags in rules]


@lru_cache(maxsize=2)
def _resamples(units: int) -> Floats:
    """How often each draw takes each unit. One run asks for the same several times."""
    picks = np.random.default_rng(1).integers(units, size=(DRAWS, units))
    return np.array([np.bincount(draw, minlength=units) for draw in picks], np.float64)
