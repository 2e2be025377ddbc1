"""Distances between rows, on a scale that gives each column about the same say."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fbetacut.core.base.arrays import Floats, Indices

Points = NDArray[np.floating]

_ROWS_FOR_A_SCALE = 5000
_AXES_OF_A_CATEGORY = 3
# Wider rows are projected at random, which keeps distances to within about a tenth.
_MOST_AXES = 96
_MOST_PAIRS = 4e9
_AXES_OF_A_TREE = 10
_ALL = slice(None)


@dataclass(frozen=True)
class Space:
    """Centres and scales come from the labeled rows, and serve the pool too."""

    categorical: list[int]
    centres: Floats
    scales: Floats
    has_gaps: NDArray[np.bool_]

    @classmethod
    def of(cls, matrix: Floats, categorical: list[int], rows: Indices | slice = _ALL) -> Self:
        taken = np.arange(len(matrix))[rows]
        some = np.ma.masked_invalid(
            bounded(matrix[taken[some_of(len(taken), _ROWS_FOR_A_SCALE)]], np.nan)
        )
        centres = np.ma.median(some, axis=0).filled(0)
        scales = np.abs(some - centres).mean(axis=0).filled(0)
        gaps = np.ma.getmaskarray(some).sum(axis=0) > 0
        return cls(categorical, centres, np.where(scales > 0, scales, 1), gaps)

    def points(self, matrix: Floats, rows: Indices | slice = _ALL) -> Points:
        """`rows` spares a copy of a long matrix."""
        axes = []
        for position, column in enumerate(matrix.T):
            column = bounded(column[rows], np.nan)
            is_filled = np.isfinite(column)
            if position in self.categorical:
                axes += [*_directions(np.where(is_filled, column + 1, 0).astype(np.intp), position)]
                continue
            # Linear near the centre, so that noise on a common value stays small.
            scaled = np.arcsinh((column - self.centres[position]) / self.scales[position])
            axes.append(np.where(is_filled, scaled, 0).astype(np.float32))
            axes += [is_filled] if self.has_gaps[position] else []
        if len(axes) <= _MOST_AXES:
            return np.stack(axes, axis=1, dtype=np.float32)
        return _projected(np.array(axes, np.float32).T, _MOST_AXES)


def nearest(points: Points, queries: Points, count: int) -> tuple[Floats, Indices]:
    """Distances and positions, the nearest first."""
    from sklearn.neighbors import NearestNeighbors

    if len(points) * len(queries) <= _MOST_PAIRS:
        return NearestNeighbors(algorithm="brute").fit(points).kneighbors(queries, count)
    # Too many to compare each with each. Rows that all but coincide still do in a few axes.
    tree = NearestNeighbors(algorithm="kd_tree").fit(_projected(points, _AXES_OF_A_TREE))
    found = tree.kneighbors(_projected(queries, _AXES_OF_A_TREE), count, return_distance=False)
    distances = np.array([np.linalg.norm(points[each] - queries, axis=1) for each in found.T]).T
    order = distances.argsort(axis=1)
    return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)


def nearest_others(points: Points, rows: Indices, count: int) -> tuple[Floats, Indices]:
    """The neighbours of some of the points themselves."""
    distances, found = nearest(points, points[rows], count + 1)
    others = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :count]
    return np.take_along_axis(distances, others, 1), np.take_along_axis(found, others, 1)


def bounded(values: Floats, gap: float) -> Floats:
    """A value too large to square, such as the largest float, is a code for a gap."""
    return np.where(np.abs(values) < 1e100, values, gap)


def some_of(rows: int, most: int) -> Indices:
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))


def _directions(codes: Indices, seed: int) -> Points:
    shape = (codes.max(initial=0) + 1, _AXES_OF_A_CATEGORY)
    directions = np.random.default_rng(seed).standard_normal(shape, np.float32)
    return (directions / np.linalg.norm(directions, axis=1, keepdims=True))[codes].T


def _projected(points: Points, axes: int) -> Points:
    if points.shape[1] <= axes:
        return np.ascontiguousarray(points)
    return points @ np.random.default_rng(0).standard_normal((points.shape[1], axes), np.float32)
