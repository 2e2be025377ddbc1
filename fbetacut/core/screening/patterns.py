"""The patterns that each way of choosing rows leaves in their ranks among the pool."""

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.screening.ranks import Ranks

# Chance alone passes each of these in about one table of a thousand, or fewer.
_KOLMOGOROV, CLEAR, _HIGHER = 2.0, 4.0, 3.1
TOP = 0.25


def may_be_thinned(ranks: Ranks, labels: Flags) -> bool:
    """Exactly even classes seldom come by chance, so the pool has to show that it is even too."""
    if_halved = labels.mean() / 2 * (ranks.shares[labels].mean() - ranks.shares[~labels].mean())
    return bool(ranks.surplus > min(if_halved / ranks.mean_error - 1.3, 2.3))


def is_uneven(ranks: Ranks) -> bool:
    order = ranks.shares.argsort()
    below = ranks.weights[order].cumsum() / ranks.weights.sum()
    distance = np.abs(below - ranks.shares[order]).max() / ranks.noise**0.5
    excess = max(abs(ranks.excess(top)) for top in (0.05, 0.2))
    return bool(distance > _KOLMOGOROV or excess > CLEAR or ranks.surplus > _HIGHER)


def is_even_below(ranks: Ranks) -> bool:
    """Drift and a change of class rate tilt the whole range. Flagged rows only add to its top."""
    low, middle = ranks.between(0, 0.5) / 0.5, ranks.between(0.55, 0.85) / 0.3
    top = ranks.between(0.93, 1) / 0.07
    return middle <= max(low, 0.01) ** 0.8 * top**0.2 + ranks.noise**0.5 / 2


def late_rows_at_top(shares: Floats, tolerance: float) -> int:
    """How many last rows rank mostly at the top, if those before them rank evenly. Otherwise 0."""
    if not len(late := np.arange(15, len(shares) - 30)):
        return 0
    total = (shares[::-1] > 1 - TOP).cumsum()
    after, before = total[late - 1] / late, (total[-1] - total[late - 1]) / (len(shares) - late)
    steps = (after - before) / np.sqrt(TOP * (1 - TOP) * (1 / late + 1 / (len(shares) - late)))
    best = steps.argmax()
    early = np.sort(shares[: -late[best]])
    is_even = np.abs(early - np.arange(len(early)) / len(early)).max() < tolerance
    return int(late[best]) if steps[best] > CLEAR and after[best] > 0.65 and is_even else 0


def narrows(ours: Floats, theirs: Floats) -> bool:
    """Whether the earliest rows are like the pool, and the later ones like only a part of it.

    Under drift it is the other way round.
    """
    late = late_rows_at_top(1 - np.sort(theirs).searchsorted(ours) / len(theirs), 0.25)
    return late > 0 and bool(np.mean(ours[-late:] >= np.quantile(theirs, 0.002)) > 0.7)


def overlap(ours: Floats, theirs: Floats, hashes: Hashes) -> tuple[float, float]:
    """The share of the pool that has labeled rows like it, and the other way round.

    One row that the pool repeats many times does not make the rest of it unknown.
    """
    is_covered = theirs <= np.sort(ours)[-max(8, len(ours) // 100)]
    distinct = np.unique(hashes, return_index=True)[1]
    covered = max(is_covered.mean(), is_covered[distinct].mean())
    return float(covered), float(np.mean(ours >= np.quantile(theirs, 0.01)))
