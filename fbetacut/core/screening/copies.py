"""Find labeled rows that are copies of each other, and not alike by nature.

Two things give them away. They have a twin among the labeled rows far more often than a row of the
pool has. And twins agree on the label more often than mere neighbours do.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.judging.profile import Glimpse
from fbetacut.core.model.sample import Sample, row_hashes
from fbetacut.core.screening.neighbours import Space, nearest_others, some_of

MIN_ROWS = 40
QUERIES = 500
BEYOND_NATURE = 3
_MIN_SHARE = 0.05
_MIN_TWINS = 8
# A set that this many rows of the pool fall into is common by nature.
_COMMON = 10


@dataclass(frozen=True)
class Copies:
    """`sets` numbers each row's set. `matches` is how many pool rows would have joined each set.

    `in_pool` says that the pool's rows come in such sets too, so that a set's size is real.
    """

    sets: Indices
    matches: Floats
    in_pool: bool

    @property
    def is_natural(self) -> Flags:
        return _is_natural(np.bincount(self.sets), self.matches)


def other_rows(sample: Sample, pool: Glimpse) -> Glimpse:
    """The pool without the labeled rows, where it holds them."""
    _, counts, matches, is_match = _equal_rows(sample, pool.matrix)
    holds_them = np.mean((matches == counts) | (matches == 1)) > 0.8
    return pool.take(~is_match) if holds_them else pool


def find_copies(sample: Sample, pool: Floats | None) -> Copies | None:
    """Rows whose features are all equal."""
    if len(sample) < MIN_ROWS or pd.Index(sample.features.hashes).is_unique:
        return None
    reference = _unrelated(sample.features.matrix) if pool is None else pool
    sets, counts, matches, _ = _equal_rows(sample, reference)
    labels, positives = sample.labels, np.bincount(sets, sample.labels)
    is_rare, rate = ~_is_natural(counts, matches), positives / counts
    twinned, matched = np.mean(counts[sets] > 1), matches.sum() / len(reference)
    in_pool = False
    if pool is not None:
        theirs = pd.Index(row_hashes(pool)).duplicated(keep=False).mean()
        in_pool = repeats_alike(twinned - matched, theirs - matched)
    parts = np.concatenate([positives, counts - positives]).astype(np.intp)
    if np.count_nonzero(parts) >= 2 * _MIN_TWINS and np.gcd.reduce(parts) > 1:
        return Copies(sets, matches, in_pool)  # no chance makes every count a multiple
    first = np.unique(sets, return_index=True)[1]
    if pool is None:
        is_chance = _is_crowded(sample.features.matrix[first])
    else:  # by nature, a labeled row has a twin as often as a row of the pool has
        is_chance = twinned - matched < 3 * np.sqrt(
            matched * (1 - matched) * (2 / len(sample) + 1 / len(pool))
        )
    if is_chance or len(counts) < MIN_ROWS:
        return None

    for label, share in ((True, rate), (False, 1 - rate)):
        own = labels == label
        twins = np.sum(own & (is_rare & (counts > 1))[sets])
        natural = (matches * share)[is_rare].sum() / len(reference) * len(sample)
        if not is_excess(twins, natural, own.sum()):
            continue
        repeated = np.flatnonzero(is_rare & (counts > 1) & (share > 0))
        repeated = repeated[some_of(len(repeated), QUERIES)]
        matrix = sample.features.matrix[first]
        points = Space.of(matrix, sample.features.contract.categorical).points(matrix)
        around = 1 - share[nearest_others(points, repeated, 4)[1]].mean(axis=1)
        own_share = share[repeated]
        within = (1 - own_share) * counts[repeated] / (counts[repeated] - 1)
        if agree(float(own_share @ within), float(own_share @ around), twins / own.sum()):
            return Copies(sets, matches, in_pool)
    return None


def repeats_alike(ours: float, theirs: float) -> bool:
    """Given the shares of the labeled rows and of the pool's that have a twin beyond nature."""
    return bool(ours / 2 < theirs < 1.5 * ours)


def is_excess(twins: float, natural: float, rows: float) -> bool:
    return bool(twins >= max(BEYOND_NATURE * natural + _MIN_TWINS, _MIN_SHARE * rows))


def agree(within: float, around: float, twinned: float) -> bool:
    """Given the disagreements with twins and with neighbours. Few prove little, unless most rows
    have a twin.
    """
    return bool(within <= around / 2 and (around - within >= 4 or twinned > 0.5))


def _is_natural(sizes: Indices, matches: Floats) -> Flags:
    return (matches > sizes) | (matches >= _COMMON)


def _equal_rows(sample: Sample, pool: Floats) -> tuple[Indices, Indices, Floats, Flags]:
    """Each row's set, each set's size and its matches in the pool, and the pool's matching rows."""
    distinct, sets, counts = np.unique(
        sample.features.hashes, return_inverse=True, return_counts=True
    )
    found = pd.Index(distinct).get_indexer(row_hashes(pool))
    matches = np.bincount(found[found >= 0], minlength=len(distinct))
    return sets, counts, matches.astype(np.float64), found >= 0


def _is_crowded(distinct: Floats) -> bool:
    """Where many rows differ from another in one column only, some are equal by chance too."""
    cells = np.array([row_hashes(column[:, None]) for column in distinct.T])
    cells *= np.random.default_rng(0).integers(2**63, size=(len(cells), 1), dtype=np.uint64) | 1
    others = cells.sum(axis=0) - cells
    return bool(
        np.any([pd.Index(each).duplicated(keep=False) for each in others], axis=0).mean() > 0.3
    )


def _unrelated(matrix: Floats) -> Floats:
    """Stands in for a pool: each column's values, drawn apart from the others'."""
    random = np.random.default_rng(0)
    return np.array([random.choice(column, 10 * QUERIES) for column in matrix.T]).T
