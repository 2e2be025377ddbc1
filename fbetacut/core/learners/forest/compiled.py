"""The kernel for large jobs. Importing this module imports the compiler.

Numba renews its cache when this file changes, so touch it after an edit to `vectors` or `tables`.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.learners.forest.tables import EDGES_AT_ONCE, LookupTables, Masks
from fbetacut.core.learners.forest.vectors import count_below, find_leaves

# Enough rows to pay for bringing a group's table into the cache, and too few to push it out.
_BLOCK_ROWS = 512


def add_trees(tables: LookupTables, matrix: Floats) -> Floats:
    # Allocating out here keeps compilation short.
    lines = np.zeros((_BLOCK_ROWS, len(tables.columns)), np.int32)
    reached = np.empty((4, tables.masks.shape[2]), tables.masks.dtype)
    sums = np.zeros(len(matrix) + 3)
    # A repeated last axis gives every memory layout one type, so nothing is copied or recompiled.
    by_column = np.broadcast_to(np.asarray(matrix.T, np.float64)[..., None], (*matrix.T.shape, 2))
    _add_trees(by_column, *tables, lines, reached, sums)
    return sums[: len(matrix)]


def interpolate(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """`np.interp`, whose search mispredicts so many branches that it outlasts the trees."""
    found, padded = np.array(values, np.float64), np.full(len(knots) + EDGES_AT_ONCE, np.inf)
    padded[: len(knots)] = knots
    return found if _interpolate(found, padded, heights) else np.interp(values, knots, heights)


def _kernel(function: Callable[..., Any]) -> Any:
    """Releases the GIL, so that plain threads can share the work."""
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # there is no folder that the cache may be written to
        return numba.njit(function, nogil=True)


@_kernel
def _add_trees(
    by_column: Floats,
    columns: Indices,
    starts: Indices,
    edges: Floats,
    coarse_edges: Floats,
    masks: Masks,
    leaves: Floats,
    lines: NDArray[np.int32],
    reached: Masks,
    sums: Floats,
) -> None:
    rows, used = by_column.shape[1], len(columns)
    for first in range(0, rows, _BLOCK_ROWS):
        count = min(_BLOCK_ROWS, rows - first)

        for c in range(used):
            values, coarse = by_column[columns[c], first:, 0], coarse_edges[c]
            start, end = starts[c], starts[c + 1]
            for row in range(count):
                value, line = values[row], start
                for post in range(0, (end - start) // EDGES_AT_ONCE, EDGES_AT_ONCE):
                    line += EDGES_AT_ONCE * count_below(coarse, post, value)
                line += count_below(edges, line, value)
                lines[row, c] = line if value == value else end - 1

        for group in range(len(masks)):
            table, worth = masks[group], leaves[group]
            # Each row adds its trees in LightGBM's order. Four at once hide the wait for a sum.
            for row in range(0, count, 4):
                for slot in range(4):
                    find_leaves(table, lines, (row + slot) * used, used, reached, slot)
                at = first + row
                one, two, three, four = sums[at], sums[at + 1], sums[at + 2], sums[at + 3]
                for tree in range(len(worth)):
                    one += worth[tree, reached[0, tree]]
                    two += worth[tree, reached[1, tree]]
                    three += worth[tree, reached[2, tree]]
                    four += worth[tree, reached[3, tree]]
                sums[at], sums[at + 1], sums[at + 2], sums[at + 3] = one, two, three, four


@_kernel
def _interpolate(values: Floats, knots: Floats, heights: Floats) -> bool:
    """In place. Declines slopes that overflow or vanish, for which NumPy has special cases."""
    last = len(heights) - 1
    for at in range(last):
        if not 0 < abs((heights[at + 1] - heights[at]) / (knots[at + 1] - knots[at])) < np.inf:
            return False
    for row in range(len(values)):
        if np.isnan(values[row]):
            continue
        value, above = min(max(values[row], knots[0]), knots[last]), 0
        for start in range(0, last, EDGES_AT_ONCE):
            above += count_below(knots, start, value)
        at = max(above - 1, 0)
        slope = (heights[at + 1] - heights[at]) / (knots[at + 1] - knots[at])
        between = slope * (value - knots[at]) + heights[at]
        values[row] = heights[above] if value == knots[above] else between
    return True
