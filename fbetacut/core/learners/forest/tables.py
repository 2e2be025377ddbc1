"""Turn the splits in LightGBM's text format into the tables that the kernels read."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fbetacut.core.base.arrays import Floats, Indices

MAX_LEAVES = 64
# The bits of a split's decision_type.
_CATEGORICAL, _GAP_GOES_LEFT, _ZERO_IS_GAP, _KNOWS_GAPS = 1, 2, 4, 8
Masks = NDArray[np.unsignedinteger[Any]]

# Trees are taken in groups whose masks fill two cache lines, so a group's table stays in cache.
LINE_BYTES = 128
EDGES_AT_ONCE = 8
_MAX_TABLE_BYTES = 256 * 2**20
# LightGBM reads anything this close to 0 as 0.
_ZERO = float(np.float32(1e-35))


class UnsupportedModelError(Exception):
    """The model is valid, but only LightGBM can score it."""


@dataclass
class ColumnSplits:
    """Every split on one column. A mask has a bit for each leaf that survives going right.

    Numbers go left up to their threshold, and categories if they are among `left_categories`.
    """

    trees: list[int] = field(default_factory=list)
    masks: list[int] = field(default_factory=list)
    gap_goes_right: list[bool] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)
    left_categories: list[Indices] = field(default_factory=list)


def read_splits(model: str) -> tuple[dict[int, ColumnSplits], list[list[float]]]:
    """The splits by column, and each tree's leaf values from left to right."""
    header, *trees = model.partition("\nend of trees")[0].split("\nTree=")
    if "\nnum_tree_per_iteration=1\n" not in header or "\naverage_output" in header:
        raise UnsupportedModelError("its trees are not simply added up")
    columns: dict[int, ColumnSplits] = {}
    leaves = [_read_tree(text, tree, columns) for tree, text in enumerate(trees)]
    if not columns:
        raise UnsupportedModelError("it has no split")
    return columns, leaves


def _read_tree(text: str, tree: int, columns: dict[int, ColumnSplits]) -> list[float]:
    fields = dict(line.partition("=")[::2] for line in text.splitlines())
    if fields.get("is_linear") == "1" or int(fields["num_leaves"]) > MAX_LEAVES:
        raise UnsupportedModelError(f"its leaves are linear, or more than {MAX_LEAVES}")
    values, thresholds = ([*map(float, fields[key].split())] for key in ("leaf_value", "threshold"))
    features, kinds, lefts, rights, starts, words = (
        [*map(int, fields.get(key, "").split())]
        for key in (
            *("split_feature", "decision_type", "left_child", "right_child"),
            *("cat_boundaries", "cat_threshold"),
        )
    )
    bits = np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little")
    leaves: list[float] = []

    def visit(node: int) -> None:
        if node < 0:
            leaves.append(values[~node])
            return
        first = len(leaves)
        visit(lefts[node])
        kind, threshold = kinds[node], thresholds[node]
        splits = columns.get(features[node]) or columns.setdefault(features[node], ColumnSplits())
        splits.trees.append(tree)
        splits.masks.append(2**MAX_LEAVES - 1 - (2 ** len(leaves) - 2**first))
        if kind & _CATEGORICAL:  # its threshold says which set of bits is its own
            start, end = starts[int(threshold) : int(threshold) + 2]
            splits.left_categories.append(bits[32 * start : 32 * end].nonzero()[0])
            splits.gap_goes_right.append(True)
        elif kind & _ZERO_IS_GAP:
            raise UnsupportedModelError("it takes zero for a gap")
        else:  # a column that had no gap in training reads one as 0
            splits.thresholds.append(threshold)
            goes_left = kind & _GAP_GOES_LEFT if kind & _KNOWS_GAPS else threshold >= 0
            splits.gap_goes_right.append(not goes_left)
        visit(rights[node])

    visit(0 if features else ~0)
    return leaves


class LookupTables(NamedTuple):
    """Column `columns[c]` owns the lines from `starts[c]` to `starts[c + 1]`.

    A value takes the first of them whose edge it does not exceed, and a gap takes the last.
    `coarse_edges[c]` repeats every eighth of those edges, so a search takes two steps.
    `masks` is indexed by group, line and tree, and `leaves` by group, tree and leaf.
    """

    columns: Indices
    starts: Indices
    edges: Floats
    coarse_edges: Floats
    masks: Masks
    leaves: Floats


def build_tables(model: str) -> LookupTables:
    splits, values = read_splits(model)
    bits = next(size for size in (16, 32, 64) if size >= max(map(len, values)))
    width = 8 * LINE_BYTES // bits
    groups = -(-len(values) // width)
    columns = sorted(splits)
    edges = [_edges(splits[column]) for column in columns]
    starts = np.cumsum([0, *map(len, edges)])
    if groups * starts[-1] * LINE_BYTES > _MAX_TABLE_BYTES:
        raise UnsupportedModelError("its tables would be too large")

    masks = _aligned(groups * starts[-1] * LINE_BYTES).view(f"u{bits // 8}")
    masks = masks.reshape(groups, -1, width)
    for column, own, start in zip(columns, edges, starts, strict=False):
        lines = _lines(splits[column], own, groups * width, masks.dtype)
        masks[:, start : start + len(own)] = lines.reshape(-1, groups, width).swapaxes(0, 1)
    # The trees that fill the last group add 0.
    leaves = np.zeros((groups, width, bits))
    for tree, own_values in enumerate(values):
        leaves[tree // width, tree % width, : len(own_values)] = own_values
    return LookupTables(
        np.array(columns), starts, np.concatenate(edges), _coarse_edges(edges), masks, leaves
    )


def _edges(splits: ColumnSplits) -> Floats:
    if splits.thresholds:
        inner = _thresholds(splits)
    else:
        # LightGBM cuts a code's fraction off, so category 3 is [3, 4), and category 0 is (-1, 1).
        codes = np.unique(np.concatenate(splits.left_categories)).astype(np.float64)
        inner = np.nextafter(np.concatenate([codes, codes + 1]), -np.inf)
        inner[inner < 0] = -1
    inner = np.unique(inner)
    filling = np.full(1 + -(len(inner) + 2) % EDGES_AT_ONCE, np.inf)
    return np.concatenate([inner, filling, [np.nan]])


def _coarse_edges(edges: list[Floats]) -> Floats:
    size = EDGES_AT_ONCE * -(-max(map(len, edges)) // EDGES_AT_ONCE**2)
    coarse_edges = np.full((len(edges), size), np.inf)
    for coarse, own in zip(coarse_edges, edges, strict=True):
        coarse[: len(own) // EDGES_AT_ONCE] = own[EDGES_AT_ONCE - 1 :: EDGES_AT_ONCE]
    return coarse_edges


def _thresholds(splits: ColumnSplits) -> Floats:
    thresholds = np.array(splits.thresholds)
    beside_zero = np.where(thresholds < 0, np.nextafter(-_ZERO, -1), _ZERO)
    return np.where(np.abs(thresholds) <= _ZERO, beside_zero, thresholds)


def _lines(splits: ColumnSplits, edges: Floats, trees: int, kind: np.dtype[Any]) -> Masks:
    lines = np.full((len(edges), trees), np.iinfo(kind).max, kind)
    owners, masks = np.array(splits.trees), np.array(splits.masks, np.uint64).astype(kind)
    if splits.thresholds:
        first_to_go_right = np.searchsorted(edges, _thresholds(splits), "right")
        np.bitwise_and.at(lines, (first_to_go_right, owners), masks)
        np.bitwise_and.accumulate(lines, out=lines)
    else:
        for tree, mask, left in zip(owners, masks, splits.left_categories, strict=True):
            survivors = lines[:, tree] & mask
            stay = edges.searchsorted(left)
            survivors[stay] = lines[stay, tree]
            lines[:, tree] = survivors
    lines[-1] = np.iinfo(kind).max
    np.bitwise_and.at(lines[-1], owners[splits.gap_goes_right], masks[splits.gap_goes_right])
    return lines


def _aligned(size: int) -> NDArray[np.uint8]:
    """A line that straddled cache lines would cost one more read."""
    spare = np.empty(size + LINE_BYTES, np.uint8)
    return spare[-spare.ctypes.data % LINE_BYTES :][:size]
