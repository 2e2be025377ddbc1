"""Find labeled rows that are copies of each other, and count each set of them once.

Two things give them away. They have a twin among the labeled rows far more often than a row of the
pool has. And twins agree on the label more often than mere neighbours do.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.features.encoded import row_hashes
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.sample import Originals, Sample
from fbetacut.core.screening.neighbours import Space, nearest_others, some_of

MIN_ROWS = 40
QUERIES = 500
BEYOND_NATURE = 3
_MIN_SHARE = 0.05
_MIN_TWINS = 8
# A set that this many rows of the pool fall into is common by nature.
_COMMON = 10
# Held out whole, a larger group would leave a fold's model blind to much of the data.
_LARGEST_SET = 0.05
_LARGEST_GROUP = 0.5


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


def find_copies(sample: Sample, pool: Hashes | None) -> Copies | None:
    """Rows whose features are all equal."""
    if len(sample) < MIN_ROWS or pd.Index(sample.features.hashes).is_unique:
        return None
    reference = row_hashes(_unrelated(sample.features.matrix)) if pool is None else pool
    sets, counts, matches, _ = _equal_rows(sample, reference)
    labels, positives = sample.labels, np.bincount(sets, sample.labels)
    is_rare, rate = ~_is_natural(counts, matches), positives / counts
    twinned, matched = np.mean(counts[sets] > 1), matches.sum() / len(reference)
    in_pool = False
    if pool is not None:
        theirs = pd.Index(reference).duplicated(keep=False).mean()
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


def merge_copies(sample: Sample, copies: Copies) -> Sample:
    """A set that is common by nature is only thinned, by as much as the other sets were copied."""
    sets, labels, is_natural = copies.sets, sample.labels, copies.is_natural
    sizes = np.bincount(sets)
    # A part is the rows of one set that have one label.
    parts, part, counts = np.unique(2 * sets + labels, return_inverse=True, return_counts=True)
    set_of = parts // 2
    evidence = counts / _times_copied(sets, labels, copies)[parts % 2]
    total = np.bincount(set_of, evidence)[set_of]
    is_one = (~is_natural[set_of] & (copies.matches[set_of] == 0) & (total < 10)) | (total < 1.5)
    kept = np.where(is_one, 1, np.rint(evidence).clip(1))
    worth = counts / kept if copies.in_pool else np.where(is_one, evidence / total, 1)
    weights = (np.bincount(part, sample.weights) / counts * worth)[part]

    # A hash picks the row that stays, so that no order has a say and every period keeps some.
    times = pd.util.hash_array(np.zeros(len(sample)) if sample.times is None else sample.times)
    order = np.lexsort([pd.util.hash_array(sample.features.hashes + times), part])
    rank = np.empty(len(sample), np.intp)
    rank[order] = np.arange(len(sample)) - part[order].searchsorted(part[order])
    rows = np.flatnonzero(rank % (counts // kept)[part] == 0)
    rows = rows[(rank // (counts // kept)[part] < kept[part])[rows]]

    is_held_whole = (~is_natural & (sizes <= _LARGEST_SET * len(sample)))[sets]
    alone = len(sizes) + np.arange(len(sample))
    grouped = with_groups(sample.weighted(weights), np.where(is_held_whole, sets, alone))
    stand_ins = np.empty(len(parts), np.intp)
    stand_ins[part[rows]] = np.arange(len(rows))
    position = stand_ins[part]
    position[rows] = np.arange(len(rows))
    before = sample.originals or Originals(sample.rows, np.arange(len(sample)))
    return replace(grouped.take(rows), originals=replace(before, kept=position[before.kept]))


def with_groups(sample: Sample, groups: Indices) -> Sample:
    """Rows that belong together in either way form one group, unless that joins most rows."""
    groups = pd.factorize(groups)[0]
    if sample.groups is None:
        return sample.grouped(groups)
    offset = sample.groups.max() + 1
    size = (offset + groups.max() + 1,) * 2
    links = sparse.coo_array((np.ones(len(groups)), (sample.groups, offset + groups)), size)
    joined = pd.factorize(
        scipy.sparse.csgraph.connected_components(links, directed=False)[1][sample.groups]
    )[0]
    is_too_large = np.bincount(joined).max() > _LARGEST_GROUP * len(sample)
    return sample if is_too_large else sample.grouped(joined)


def other_rows(sample: Sample, pool: Subsample) -> Subsample:
    """The pool without the labeled rows, where it holds them."""
    _, counts, matches, is_match = _equal_rows(sample, pool.hashes)
    holds_them = np.mean((matches == counts) | (matches == 1)) > 0.8
    return pool.take(~is_match) if holds_them else pool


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


def _equal_rows(sample: Sample, pool: Hashes) -> tuple[Indices, Indices, Floats, Flags]:
    """Each row's set, each set's size and its matches in the pool, and the pool's matching rows."""
    distinct, sets, counts = np.unique(
        sample.features.hashes, return_inverse=True, return_counts=True
    )
    found = pd.Index(distinct).get_indexer(pool)
    matches = np.bincount(found[found >= 0], minlength=len(distinct))
    return sets, counts, matches.astype(np.float64), found >= 0


def _is_natural(sizes: Indices, matches: Floats) -> Flags:
    return (matches > sizes) | (matches >= _COMMON)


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


def _times_copied(sets: Indices, labels: Flags, copies: Copies) -> Floats:
    """For the negatives and the positives: the usual size of a set that nature does not explain."""
    sizes, positives = np.bincount(sets), np.bincount(sets, labels)
    factors = []
    for counts in (sizes - positives, positives):
        least = max(np.gcd.reduce(counts.astype(np.intp)), 1)
        own = sizes[~copies.is_natural & (counts > sizes / 2)]
        usual = own[own <= 5 * np.median(own)].mean() if len(own) >= 5 else least
        is_even = least > 1 and (usual < 1.5 * least or copies.is_natural.mean() > 0.5)
        factors.append(least if is_even else usual)
    return np.array(factors, np.float64)
