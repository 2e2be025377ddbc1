"""Count each set of copies once, and keep what is left of a set on one side of every fold."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.model.sample import Originals, Sample
from fbetacut.core.screening.copies import Copies

# Held out whole, a larger group would leave a fold's model blind to much of the data.
_LARGEST_SET = 0.05
_LARGEST_GROUP = 0.5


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
    grouped = with_groups(replace(sample, weights=weights), np.where(is_held_whole, sets, alone))
    stand_ins = np.empty(len(parts), np.intp)
    stand_ins[part[rows]] = np.arange(len(rows))
    position = stand_ins[part]
    position[rows] = np.arange(len(rows))
    before = sample.originals or Originals(sample.features, np.arange(len(sample)))
    return replace(grouped.take(rows), originals=replace(before, kept=position[before.kept]))


def with_groups(sample: Sample, groups: Indices) -> Sample:
    """Rows that belong together in either way form one group, unless that joins most rows."""
    groups = pd.factorize(groups)[0]
    if sample.groups is None:
        return replace(sample, groups=groups)
    offset = sample.groups.max() + 1
    size = (offset + groups.max() + 1,) * 2
    links = sparse.coo_array((np.ones(len(groups)), (sample.groups, offset + groups)), size)
    joined = pd.factorize(connected_components(links, directed=False)[1][sample.groups])[0]
    is_too_large = np.bincount(joined).max() > _LARGEST_GROUP * len(sample)
    return sample if is_too_large else replace(sample, groups=joined)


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
