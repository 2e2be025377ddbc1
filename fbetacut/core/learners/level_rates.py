"""Columns with too many levels for a tree, such as merchants, become each level's class rate.

scikit-learn's TargetEncoder takes no weights, and does not shrink a level whose few rows agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from fbetacut.core.base.arrays import Flags, Floats, Indices, sums_by
from fbetacut.core.features.kinds.category import MANY_LEVELS
from fbetacut.core.folds import Fold
from fbetacut.core.sample import Sample

_INNER_FOLDS = 10
# As in the diagnosis 250.13.
_CODE_DECIMALS = 2
_COMMON_ROWS = 30
# Of the rows, so that the trees learn what to make of a level that they have never met.
_SHARE_AS_UNSEEN = 0.03
# In rows: how much the overall rate may count for, beside a level's own rows.
_PRIOR_ROWS = (1.0, 200.0)
# In standard errors.
_BEYOND_DOUBT = 5.0


@dataclass(frozen=True)
class LevelRates:
    """For one column: how far each level's log-odds lie from those of all rows.

    `levels` are sorted, and `effects` has one more entry, for a blank. An unseen level gives NaN.
    """

    column: int
    levels: list[float]
    effects: list[float]

    def __call__(self, matrix: Floats) -> Floats:
        levels, effects = self._tables
        values = matrix[:, self.column]
        at = levels.searchsorted(values).clip(max=len(levels) - 1)
        return np.where((levels[at] == values) | np.isnan(values), effects[at], np.nan)

    @cached_property
    def _tables(self) -> tuple[Floats, Floats]:
        return np.array([*self.levels, np.nan]), np.array(self.effects)


def with_rates(matrix: Floats, rates: Sequence[LevelRates]) -> Floats:
    return np.column_stack([matrix, *(each(matrix) for each in rates)]) if rates else matrix


@dataclass(frozen=True)
class CrossFitted:
    """The matrices to learn from, whose last columns are rates. No row's own label is in its rate.

    `folds` has the rates for each fold, in which none of the labels that it tests has any say.
    """

    rates: tuple[LevelRates, ...]
    matrix: Floats
    folds: list[Floats]

    @classmethod
    def of(cls, sample: Sample, folds: Sequence[Fold], seed: int) -> Self:
        matrix, features = sample.features.matrix, sample.features.contract.features
        categories = [i for i, feature in enumerate(features) if feature.has_many_levels]
        numbers = [i for i, feature in enumerate(features) if feature.is_number]
        columns = categories + [i for i in numbers if holds_codes(matrix[:, i], sample.labels)]
        if not columns:
            return cls((), matrix, [])
        encoders = [_Encoder(sample, column, seed) for column in columns]
        every_row = np.arange(len(sample))
        matrix = np.column_stack([matrix, *(each.held_out(every_row) for each in encoders)])
        for column in categories:  # or the trees would learn the rare levels' labels by heart
            _, level, sizes = np.unique(matrix[:, column], return_inverse=True, return_counts=True)
            matrix[sizes[level] < max(len(sample) / MANY_LEVELS, _COMMON_ROWS), column] = np.nan
        by_fold = [np.column_stack([e.held_out(fold.train) for e in encoders]) for fold in folds]
        return cls(tuple(each.rates() for each in encoders), matrix, by_fold)

    def in_fold(self, fold: int, rows: Indices) -> Floats:
        """These rows of the matrix, with that fold's rates."""
        taken = self.matrix[rows]
        if self.rates:
            taken[:, -len(self.rates) :] = self.folds[fold][rows]
        return taken


def holds_codes(column: Floats, labels: Flags) -> bool:
    """Whether numbers name things: the rate of shop 1041 says nothing of shop 1042's."""
    is_filled = np.isfinite(column)
    if (first := column[is_filled][:1000]).tolist() != first.round(_CODE_DECIMALS).tolist():
        return False
    _, level, sizes = np.unique(column[is_filled], return_inverse=True, return_counts=True)
    positives = sums_by(level, labels[is_filled])[sizes > 1]
    if len(sizes := sizes[sizes > 1]) <= MANY_LEVELS or sizes.sum() < is_filled.sum() / 2:
        return False
    # Two rows disagree as often across neighbouring values as within one, if it is a measurement.
    rate, pairs = positives / sizes, len(sizes) // 2
    within = (rate * (1 - rate) * sizes / (sizes - 1))[: 2 * pairs].reshape(pairs, 2).sum(axis=1)
    left, right = rate[: 2 * pairs].reshape(pairs, 2).T
    excess = left * (1 - right) + right * (1 - left) - within
    return bool(excess.mean() > _BEYOND_DOUBT * excess.std() / np.sqrt(pairs))


class _Encoder:
    def __init__(self, sample: Sample, column: int, seed: int) -> None:
        self.sample, self.column = sample, column
        values = sample.features.matrix[:, column]
        self.levels = np.unique(values[np.isfinite(values)])
        self.codes = np.where(np.isfinite(values), self.levels.searchsorted(values), -1)
        self.codes %= len(self.levels) + 1
        groups = np.arange(len(sample)) if sample.groups is None else sample.groups
        random = np.random.default_rng([seed, column])
        self.inner = random.permutation(groups.max() + 1)[groups] % _INNER_FOLDS
        self.as_unseen = random.random(len(sample)) < _SHARE_AS_UNSEEN

    def rates(self) -> LevelRates:
        effects = np.nan_to_num(self._effects(np.arange(len(self.sample))))
        return LevelRates(self.column, self.levels.tolist(), effects.round(4).tolist())

    def held_out(self, train: Indices) -> Floats:
        """For every row, by the labels of `train`; for those rows, by the other inner folds'."""
        effects = self._effects(train)[self.codes]
        for fold in np.unique(inner := self.inner[train]):
            own = train[inner == fold]
            effects[own] = self._effects(train[inner != fold])[self.codes[own]]
        effects[train[self.as_unseen[train]]] = np.nan
        return effects

    def _effects(self, rows: Indices) -> Floats:
        """Shrunk by as many rows as the levels' own spread calls for (empirical Bayes)."""
        codes, weights, size = self.codes[rows], self.sample.weights[rows], len(self.levels) + 1
        totals, squares = sums_by(codes, weights, size), sums_by(codes, weights**2, size)
        positives, seen = sums_by(codes, weights * self.sample.labels[rows], size), totals > 0
        overall = (positives.sum() + 0.5) / (totals.sum() + 1)
        rates, counts = positives[seen] / totals[seen], totals[seen] ** 2 / squares[seen]
        spread = (rates - overall) ** 2 / (overall * (1 - overall))
        say = counts.clip(max=20) - 1  # a few large levels must not speak for all
        alike = say @ ((counts * spread - 1) / (counts - 1).clip(1e-9)) / (say.sum() or 1)
        prior = np.clip(1 / max(alike, 1e-9) - 1, *_PRIOR_ROWS)
        effects = np.full(size, np.nan)
        effects[seen] = logit((rates * counts + prior * overall) / (counts + prior)) - logit(
            overall
        )
        return effects
