"""The blend's additive member: logistic regression, which needs fewer labels than any tree."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.logistic import fit_logistic
from fbetacut.core.base.threads import map_slices
from fbetacut.core.learners.member import NORMAL_SCORES, WITH_RATES, Blocks, MatrixOf, Training
from fbetacut.core.learners.scaling import Scaling, on_grid
from fbetacut.core.sample import Sample

_PENALTY = 4.0
_ROWS_AT_ONCE = 16_384
# Of each class. More would hardly move a linear fit, and its design would outgrow the trees' data.
_AMPLE_ROWS = 50_000
_MIN_ROWS_OF_A_LEVEL = 5


@dataclass(frozen=True)
class Linear:
    """`slopes` weigh the normal scores. `effects` holds a column's position and its table.

    A table has an entry for each category, or one for all numbers, and a last one for a gap.
    """

    intercept: float
    slopes: list[float]
    effects: list[tuple[int, list[float]]]

    blocks = (WITH_RATES, NORMAL_SCORES)

    @classmethod
    def fit(cls, training: Training) -> list[tuple["Linear", Floats]]:
        sample, rates, scaling = training.sample, training.rates, training.scaling
        tabled, held_out = _common_levels(sample), np.full(len(sample), np.nan)
        for number, fold in enumerate(training.folds):
            matrix_of = partial(rates.in_fold, number)
            linear = _fit(sample, matrix_of, fold.train, scaling, tabled)
            held_out[fold.test] = map_slices(
                partial(_log_odds, linear, scaling, matrix_of, fold.test), len(fold.test)
            )
        every_row = np.arange(len(sample))
        return [(_fit(sample, rates.matrix.__getitem__, every_row, scaling, tabled), held_out)]

    def log_odds(self, blocks: Blocks) -> Floats:
        total = np.einsum("ij,j->i", blocks[NORMAL_SCORES], self.slopes)
        columns, starts, last, effects = self._tables
        values = blocks[WITH_RATES].T[columns]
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

    def to_dict(self) -> dict[str, Any]:
        return {"coefficients.json": json.dumps(asdict(self)).encode()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields = json.loads(stored["coefficients.json"])
        effects = [(column, table) for column, table in fields["effects"]]
        return cls(fields["intercept"], fields["slopes"], effects)


def _log_odds(
    linear: Linear, scaling: Scaling, matrix_of: MatrixOf, rows: Indices, some: slice
) -> Floats:
    part = matrix_of(rows[some])
    return linear.log_odds({WITH_RATES: part, NORMAL_SCORES: scaling.normal_scores(part)})


def _fit(
    sample: Sample,
    matrix_of: MatrixOf,
    rows: Indices,
    scaling: Scaling,
    tabled: dict[int, Flags],
) -> Linear:
    rows, weights = _thinned(sample, rows)
    design = _design(matrix_of, rows, scaling, tabled)
    model = fit_logistic(design, sample.labels[rows], weights, 1 / _PENALTY)
    ends = np.cumsum([len(scaling.columns), *map(len, tabled.values())])
    slopes, *tables, _ = (part.tolist() for part in np.split(on_grid(model.coef_[0]), ends))
    return Linear(float(model.intercept_[0]), slopes, list(zip(tabled, tables, strict=True)))


def _thinned(sample: Sample, rows: Indices) -> tuple[Indices, Floats]:
    """Of a class with more than ample rows a random part, weighted up to stand for the rest."""
    labels, weights = sample.labels[rows], sample.weights[rows]
    chances = (_AMPLE_ROWS / np.where(labels, labels.sum(), (~labels).sum())).clip(max=1)
    kept = np.random.default_rng(0).random(len(rows)) < chances
    return rows[kept], (weights / chances)[kept]


def _common_levels(sample: Sample) -> dict[int, Flags]:
    """For each column that has several levels, which are common enough to get an effect."""
    common = {}
    for column, feature in enumerate(sample.features.contract.features):
        if feature.has_many_levels:
            continue
        size = max(feature.levels, 1) + 1
        counts = np.bincount(_levels(sample.features.matrix[:, column], size), minlength=size)
        if counts.max() < len(sample):
            common[column] = counts >= _MIN_ROWS_OF_A_LEVEL
    return common


def _design(
    matrix_of: MatrixOf, rows: Indices, scaling: Scaling, tabled: dict[int, Flags]
) -> sparse.csr_array:
    """The normal scores, then one-hot levels. In parts, since joining makes many copies."""
    parts = []
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        part = matrix_of(rows[first : first + _ROWS_AT_ONCE])
        columns = [sparse.csr_array(scaling.normal_scores(part))]
        for column, is_common in tabled.items():
            levels = _levels(part[:, column], len(is_common)).astype(np.int32)
            common = np.flatnonzero(is_common[levels]).astype(np.int32)
            cells = (np.ones(len(common)), (common, levels[common]))
            columns.append(sparse.csr_array(cells, shape=(len(part), len(is_common))))
        # The column of zeros keeps the design from being empty when no feature varies.
        parts.append(sparse.hstack([*columns, sparse.csr_array((len(part), 1))], format="csr"))
    return sparse.vstack(parts, format="csr")


def _levels(values: Floats, size: int) -> Indices:
    return np.where(np.isnan(values), size - 1, values if size > 2 else 0).astype(np.intp)
