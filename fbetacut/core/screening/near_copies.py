"""Find labeled rows that lie much nearer to each other than rows of their kind do.

A distance counts as a share of that to a row's farthest neighbour, so that density has no say.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from fbetacut.core.base.arrays import Flags, Floats, Indices, sums_by
from fbetacut.core.features.encoded import row_hashes
from fbetacut.core.sample import Sample
from fbetacut.core.screening.copies import (
    BEYOND_NATURE,
    MIN_ROWS,
    Copies,
    agree,
    is_excess,
    repeats_alike,
)
from fbetacut.core.screening.neighbours import Points, Space, nearest, nearest_others, some_of

_NEIGHBOURS = 32
_QUERIES = 200
_RADII = np.array([0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6])
_REFINEMENTS = 3
# In one column, such as a score, rows crowd together by nature and agree on the label.
_MIN_COLUMNS = 2


@dataclass(frozen=True)
class _Twins:
    """`excess` is the share of the rows that have a twin within `radius`, beyond the natural.

    With none, `is_suspect` says that nearest rows still agree on the label strikingly often.
    """

    radius: float
    excess: float
    is_suspect: bool


def find_near_copies(sample: Sample, pool: Floats | None) -> Copies | None:
    _, first, cells = np.unique(sample.features.hashes, return_index=True, return_inverse=True)
    if len(first) < MIN_ROWS or sample.features.matrix.shape[1] < _MIN_COLUMNS:
        return None
    matrix, labels, others = sample.features.matrix, sample.labels[first], _distinct(pool, sample)
    space = Space.of(matrix, sample.features.contract.categorical, first)
    points = space.points(matrix, first)
    asked = None if others is None else space.points(others[some_of(len(others), 2 * _QUERIES)])
    # The nearest pairs show which columns differ from visit to visit. Those then count for less.
    scales = np.ones(points.shape[1], np.float32)
    twins = _find_twins(points, labels, asked)
    tried, queries = scales, some_of(len(points), 2 * _QUERIES)
    for _ in range(_REFINEMENTS if twins.excess or twins.is_suspect else 0):
        found = nearest_others(points * tried, queries, 1)[1][:, 0]
        gaps = np.square(points[queries] - points[found])
        gaps = gaps[gaps @ tried**2 <= np.quantile(gaps @ tried**2, max(twins.excess, 0.5))]
        tried = 1 / np.sqrt(gaps.mean(axis=0) + 0.003 * points.var(axis=0) + np.float32(1e-6))
        better = _find_twins(points * tried, labels, None if asked is None else asked * tried)
        # Any weights chosen to draw neighbours together find a few more twins.
        if better.excess > max(twins.excess + 0.002, 0 if twins.excess else 0.5):
            twins, scales = better, tried
        elif not twins.excess and not better.excess:
            break
    if not twins.excess:
        return None

    points = points * scales
    rows, found = _links(points, np.arange(len(points)), twins.radius)
    links = sparse.coo_array((np.ones(len(rows)), (rows, found)), (len(points),) * 2)
    sets = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    if others is None or asked is None:
        return Copies(sets[cells], np.zeros(sets.max() + 1), False)
    theirs, joined = _nearest_labeled(points, asked * scales)
    matches = sums_by(sets[joined], theirs <= twins.radius, sets.max() + 1)
    own, queries = space.points(others) * scales, some_of(len(others), _QUERIES)
    twinned = len(np.unique(_links(own, queries, twins.radius)[0])) / len(queries)
    in_pool = repeats_alike(twins.excess, twinned - float(np.mean(theirs <= twins.radius)))
    return Copies(sets[cells], matches, in_pool)


def count_copies(rows: Floats, sample: Sample, pool: Floats | None) -> int:
    """How many of another table's rows copy a labeled row, or nearly, beyond what is natural."""
    matrix = sample.features.matrix[np.unique(sample.features.hashes, return_index=True)[1]]
    if len(matrix) < MIN_ROWS or matrix.shape[1] < _MIN_COLUMNS:
        return 0
    space = Space.of(matrix, sample.features.contract.categorical)
    points = space.points(matrix)

    def twinned(others: Floats) -> Floats:
        asked = space.points(others[some_of(len(others), 3 * _QUERIES)])
        return _shares(_nearest_labeled(points, asked)[0])

    # The labeled rows, now free of copies, show what is natural among themselves.
    own = _neighbours(points, some_of(len(points), 3 * _QUERIES))[0][:, 0]
    repeats = pd.Index(sample.features.hashes).duplicated(keep=False).mean()
    natural = repeats + (1 - repeats) * _shares(own)
    natural = natural if pool is None else np.maximum(natural, twinned(pool))
    found, asked = twinned(rows), min(len(rows), 3 * _QUERIES)
    best = np.argmax(found - BEYOND_NATURE * natural)
    is_copied = is_excess(found[best] * asked, natural[best] * asked, asked)
    return round(found[best] * len(rows)) if is_copied else 0


def _find_twins(points: Points, labels: Flags, pool: Points | None) -> _Twins:
    """Class by class, since resampling copies only the rare one."""
    theirs, joined = (None, None) if pool is None else _nearest_labeled(points, pool)
    excess, is_found, is_suspect = np.zeros(len(_RADII)), False, False
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        distances, found = _neighbours(points, rows := own[some_of(len(own), _QUERIES)])
        twins, differs = _shares(distances[:, 0]), labels[found] != label
        further = differs[:, differs.shape[1] // 4 :].mean(axis=1).sum()
        is_suspect |= bool(further >= 20 and differs[:, 0].sum() < further / 3)
        # By nature, a neighbour is at least as likely to lie just beyond a radius as within it.
        steps = distances[:, :, None] / _RADII
        just_beyond = ((steps > 1) & (steps <= 2)).any(axis=1).mean(axis=0)
        natural = just_beyond / 2 + (_RADII > 0.3)
        if theirs is not None and (near := theirs[labels[joined] == label]).size >= 10:
            # A pool that has drifted away is near no labeled row, and proves nothing alone.
            natural = np.maximum(_shares(near) + 0.5 / len(near), just_beyond / BEYOND_NATURE)
            # Nor does one that holds some of the same customers, where the sets stand well apart.
            natural = np.minimum(natural, just_beyond + (_RADII > 0.2))
        best = np.argmax(twins - BEYOND_NATURE * natural)
        if not is_excess(twins[best] * len(rows), natural[best] * len(rows), len(rows)):
            continue
        beyond = distances > _RADII[best]
        is_next, has_twin = beyond & (beyond.cumsum(axis=1) <= _NEIGHBOURS // 4), ~beyond[:, 0]
        around = (differs & is_next).sum(axis=1) / is_next.sum(axis=1).clip(1)
        is_found |= agree(differs[has_twin, 0].sum(), around[has_twin].sum(), twins[best])
        excess += (twins - natural) * len(own) / len(labels)
    # The widest that does as well, since a set's last row lies further off than its first.
    radius = float(_RADII[excess >= 0.99 * excess.max()].max())
    return _Twins(radius, float(np.clip(excess.max(), 0, 1)) * is_found, is_suspect)


def _links(points: Points, rows: Indices, radius: float) -> tuple[Indices, Indices]:
    distances, found = _neighbours(points, rows)
    which, rank = np.nonzero(distances <= radius)
    return rows[which], found[which, rank]


def _neighbours(points: Points, rows: Indices) -> tuple[Floats, Indices]:
    distances, found = nearest_others(points, rows, min(_NEIGHBOURS, len(points) // 3))
    return distances / distances[:, -1:].clip(1e-12), found


def _nearest_labeled(points: Points, others: Points) -> tuple[Floats, Indices]:
    distances, found = nearest(points, others, min(_NEIGHBOURS, len(points) // 3))
    return distances[:, 0] / distances[:, -1].clip(1e-12), found[:, 0]


def _distinct(pool: Floats | None, sample: Sample) -> Floats | None:
    if pool is None:
        return None
    hashes = pd.Index(row_hashes(pool))
    others = pool[~hashes.duplicated() & ~hashes.isin(sample.features.hashes)]
    return others if len(others) >= MIN_ROWS else None


def _shares(distances: Floats) -> Floats:
    return (distances[:, None] <= _RADII).mean(axis=0)
