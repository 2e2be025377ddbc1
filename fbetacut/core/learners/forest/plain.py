"""The kernel for small jobs, in NumPy: there is nothing to import or to compile."""

import numpy as np

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.learners.forest.tables import LookupTables

# The masks that are gathered for one block of rows should fit in the processor's cache.
_BLOCK_BYTES = 2**20
_FEW_ROWS = 4

interpolate = np.interp


def add_trees(tables: LookupTables, matrix: Floats) -> Floats:
    lines = _find_lines(tables, matrix)
    groups, width, size = tables.leaves.shape
    first_leaves = size * np.arange(groups * width).reshape(groups, 1, width)
    step = max(1, _BLOCK_BYTES // (len(lines) * tables.masks[:, 0].nbytes))
    sums = np.empty(len(matrix))
    for first in range(0, len(matrix), step):
        gathered = tables.masks.take(lines[:, first : first + step], axis=1)
        alive = np.bitwise_and.reduce(gathered, axis=1)
        leaves = first_leaves + np.bitwise_count(~alive & (alive - 1))
        values = tables.leaves.take(leaves.swapaxes(0, 1)).reshape(-1, groups * width)
        # `sum` would add in pairs, and differ from LightGBM in the last digit.
        sums[first : first + step] = values.cumsum(axis=1)[:, -1]
    return sums


def _find_lines(tables: LookupTables, matrix: Floats) -> Indices:
    """Indexed by column and row."""
    columns, starts, edges = tables.columns, tables.starts, tables.edges
    if len(matrix) <= _FEW_ROWS:  # comparing with every edge is quicker than a call a column
        values = matrix.T[columns]
        below = edges[:, None] < values.repeat(starts[1:] - starts[:-1], axis=0)
        found = starts[:-1, None] + np.add.reduceat(below, starts[:-1], dtype=np.intp)
        return np.where(np.isnan(values), starts[1:, None] - 1, found)
    spans = zip(columns, starts, starts[1:], strict=False)
    return np.array(
        [start + edges[start:end].searchsorted(matrix[:, c]) for c, start, end in spans]
    )
