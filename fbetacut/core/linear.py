"""The blend's additive member: logistic regression, which needs fewer labels than any tree."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from fbetacut.core.arrays import Floats, Indices
from fbetacut.core.folds import Fold
from fbetacut.core.sample import Sample
from fbetacut.core.scaling import on_grid

_PENALTY = 4.0
_MIN_ROWS_OF_A_LEVEL = 5


@dataclass(frozen=True)
class Linear:
    """`slopes` weigh the normal scores. `effects` holds a column's position and its table.

    A table has an entry for each category, or one for all numbers, and a last one for a gap.
    """

    intercept: float
    slopes: list[float]
    effects: list[tuple[int, list[float]]]

    def log_odds(self, matrix: Floats, normal_scores: Floats) -> Floats:
        total = np.einsum("ij,j->i", normal_scores, self.slopes)
        columns, starts, last, effects = self._tables
        values = matrix.T[columns]
        # A table of two has one entry for all numbers, whatever their size.
        levels = np.where(np.isnan(values), last, np.where(last > 1, values, 0)).astype(np.intp)
        return total + effects.take(starts + levels).sum(axis=0) + self.intercept

    @cached_property
    def _tables(self) -> tuple[Indices, Indices, Indices, Floats]:
        """All effects in one array, so that a row costs a few calls and not a few a column."""
        columns = np.array([column for column, _ in self.effects], np.intp)
        sizes = np.array([len(table) for _, table in self.effects], np.intp)[:, None]
        effects = np.array([effect for _, table in self.effects for effect in table])
        return columns, sizes.cumsum(axis=0) - sizes, sizes - 1, effects

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        effects = [(column, table) for column, table in stored["effects"]]
        return cls(stored["intercept"], stored["slopes"], effects)


def fit_linear(
    sample: Sample, normal_scores: Floats, folds: Sequence[Fold]
) -> tuple[Linear, Floats]:
    """The model of every row, and out-of-fold log-odds."""
    indicators = _indicators(sample)
    # The column of zeros keeps the design from being empty when no feature varies.
    blocks = [normal_scores, *indicators.values(), np.zeros((len(sample), 1))]
    design = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")

    def fit(rows: Indices | slice) -> LogisticRegression:
        with warnings.catch_warnings():
            # A fit that stops early is still a usable member, and is weighed on its merits.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return LogisticRegression(C=1 / _PENALTY).fit(
                design[rows], sample.labels[rows], sample_weight=sample.weights[rows]
            )

    held_out = np.full(len(sample), np.nan)
    for fold in folds:
        held_out[fold.test] = fit(fold.train).decision_function(design[fold.test])

    model = fit(slice(None))
    ends = np.cumsum([block.shape[1] for block in blocks[:-1]])
    slopes, *tables, _ = (part.tolist() for part in np.split(on_grid(model.coef_[0]), ends))
    effects = list(zip(indicators, tables, strict=True))
    return Linear(float(model.intercept_[0]), slopes, effects), held_out


def _indicators(sample: Sample) -> dict[int, sparse.csr_array]:
    """One-hot levels of each column that has several. A rare level gets no effect."""
    indicators = {}
    for column, feature in enumerate(sample.features.contract.features):
        size = max(len(feature.categories), 1) + 1
        levels = _levels(sample.features.matrix[:, column], size)
        counts = np.bincount(levels, minlength=size)
        if counts.max() < len(sample):
            rows = np.flatnonzero(counts[levels] >= _MIN_ROWS_OF_A_LEVEL)
            cells = (np.ones(len(rows)), (rows, levels[rows]))
            indicators[column] = sparse.csr_array(cells, shape=(len(sample), size))
    return indicators


def _levels(values: Floats, size: int) -> Indices:
    return np.where(np.isnan(values), size - 1, values if size > 2 else 0).astype(np.intp)
