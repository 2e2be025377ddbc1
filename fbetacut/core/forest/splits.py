"""Read the splits and leaves out of LightGBM's text format."""

from dataclasses import dataclass, field

import numpy as np

from fbetacut.core.base.arrays import Indices

MAX_LEAVES = 64
# The bits of a split's decision_type.
_CATEGORICAL, _GAP_GOES_LEFT, _ZERO_IS_GAP, _KNOWS_GAPS = 1, 2, 4, 8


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
