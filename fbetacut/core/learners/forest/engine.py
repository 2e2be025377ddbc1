"""Choose what scores a model's trees. Every choice gives the same sums."""

import warnings
from functools import cache, cached_property
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.learners.forest import plain
from fbetacut.core.learners.forest.tables import LookupTables, UnsupportedModelError, build_tables

if TYPE_CHECKING:
    from lightgbm import Booster

# In rows times trees: about what NumPy does in the time that the compiler takes to load.
WORK_WORTH_COMPILING = 5 * 10**7
_ROWS_WORTH_A_KERNEL = 1000
_work_so_far = 0


class Forest:
    """A booster's `predict(raw_score=True)`, on one thread. Later columns are ignored."""

    def __init__(self, text: str) -> None:
        """`text` is the booster's `model_to_string()`."""
        self._text, self.size = text, text.count("\nTree=")
        self.tables: LookupTables | None
        try:
            self.tables = build_tables(text)
        except UnsupportedModelError:
            self.tables = None
        self._columns = 1 + int(text.partition("\nmax_feature_idx=")[2].partition("\n")[0])

    @cached_property
    def booster(self) -> "Booster":
        from fbetacut.core.base.lightgbm import lgb

        return lgb.Booster(model_str=self._text)

    def sums(self, matrix: Floats) -> Floats:
        if matrix.shape[1] < self._columns:  # the compiled kernel would read past the end
            raise ValueError(f"The trees need {self._columns} columns, not {matrix.shape[1]}.")
        if self.tables is None:
            columns = matrix[:, : self._columns]
            return np.asarray(self.booster.predict(columns, raw_score=True, num_threads=1))
        return _kernel(len(matrix) * self.size).add_trees(self.tables, matrix)


def interpolate(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """`np.interp`, compiled if the trees have had the compiler loaded."""
    kernel = _kernel(0) if len(values) >= _ROWS_WORTH_A_KERNEL else plain
    return kernel.interpolate(values, knots, heights)


def expect_work(work: int) -> None:
    """Say that a large job is coming in small pieces, so that its first pieces are fast too."""
    if work >= WORK_WORTH_COMPILING:
        _kernel(work)


def _kernel(work: int) -> ModuleType:
    """Loads the compiler once doing without it has cost as much as loading it will."""
    global _work_so_far
    _work_so_far += work
    return plain if _work_so_far < WORK_WORTH_COMPILING else _compiled()


@cache
def _compiled() -> ModuleType:
    try:
        from fbetacut.core.learners.forest import compiled
    except ImportError as error:  # Numba refuses a NumPy that is newer than itself
        warnings.warn(f"Scoring is slower without Numba: {error}", stacklevel=1)
        return plain
    return compiled
