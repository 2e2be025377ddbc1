"""One LightGBM member of the blend: how it is fitted, and how its output becomes log-odds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.base.lightgbm import lgb
from fbetacut.core.folds import Fold
from fbetacut.core.learners.forest.engine import Forest
from fbetacut.core.learners.level_rates import CrossFitted
from fbetacut.core.sample import Sample

_PATIENCE = 20
_ROWS_WORTH_TABLES = 10_000
# In standard deviations of the label.
_SOFTNESS = 0.15


@dataclass(frozen=True)
class Trees:
    """`softness` is None for trees that sum to log-odds; the others sum to a rough probability."""

    booster: lgb.Booster
    softness: float | None

    @cached_property
    def forest(self) -> Forest:
        return Forest(self.booster)

    def log_odds(self, matrix: Floats) -> Floats:
        """Trees that were fitted without the principal components ignore those last columns."""
        return self.link(self.forest.sums(matrix))

    def link(self, sums: Floats) -> Floats:
        """Least squares can leave [0, 1], so both ends are bent in, keeping the rows' order."""
        if self.softness is None:
            return sums
        scaled = np.clip(np.array([sums, 1 - sums]) / self.softness, -30, None)
        positive, negative = np.log(np.logaddexp(0, scaled))
        return positive - negative

    def to_dict(self) -> dict[str, Any]:
        return {"booster": self.booster.model_to_string(), "softness": self.softness}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(lgb.Booster(model_str=stored["booster"]), stored["softness"])


def fit_trees(
    params: dict[str, Any],
    matrix: Floats,
    rates: CrossFitted,
    sample: Sample,
    folds: Sequence[Fold],
    max_trees: int,
) -> tuple[Trees, Floats]:
    """The folds agree on one number of trees, which the refit on all rows then uses."""
    data = _dataset(params, sample, matrix, slice(None))
    count, sums = _cross_validate(params, data, matrix, rates, sample, folds, max_trees)
    rate = np.average(sample.labels, weights=sample.weights)
    softness = _SOFTNESS * float(np.sqrt(rate * (1 - rate)))
    trees = Trees(
        lgb.train(params, data, count), None if params["objective"] == "binary" else softness
    )
    is_held_out = ~np.isnan(sums)
    sums[is_held_out] = trees.link(sums[is_held_out])
    return trees, sums


def _dataset(
    params: dict[str, Any], sample: Sample, cells: Floats, rows: Indices | slice, like: Any = None
) -> lgb.Dataset:
    labels, weights = sample.labels[rows], sample.weights[rows]
    categorical = sample.features.contract.categorical
    return lgb.Dataset(cells, labels, like, weights, categorical_feature=categorical, params=params)


def _cross_validate(
    params: dict[str, Any],
    data: lgb.Dataset,
    matrix: Floats,
    rates: CrossFitted,
    sample: Sample,
    folds: Sequence[Fold],
    max_trees: int,
) -> tuple[int, Floats]:
    """The best number of trees, and their out-of-fold sums."""
    matrices = [partial(rates.in_fold, matrix, number) for number in range(len(folds))]
    turns = zip(folds, matrices, strict=True)

    def with_own_rates(_: Any, __: Any, own: dict[str, Any]) -> Any:
        """LightGBM calls this for each fold in turn."""
        (train, test), matrix_of = next(turns)
        learned = _dataset(params, sample, matrix_of(train), train)
        return learned, _dataset(params, sample, matrix_of(test), test, learned), own

    result: dict[str, Any] = lgb.cv(
        params,
        data,
        max_trees,
        folds=folds,
        fpreproc=with_own_rates if rates.rates else None,
        callbacks=[lgb.early_stopping(_PATIENCE, verbose=False)],
        return_cvbooster=True,
    )
    count, sums = result["cvbooster"].best_iteration, np.full(len(matrix), np.nan)
    for fold, matrix_of, booster in zip(folds, matrices, result["cvbooster"].boosters, strict=True):
        sums[fold.test] = _sums(booster, count, matrix_of, fold.test)
    return count, sums


def _sums(
    booster: lgb.Booster, count: int, matrix_of: Callable[[Indices], Floats], rows: Indices
) -> Floats:
    """Of the first `count` trees."""
    if len(rows) < _ROWS_WORTH_TABLES:
        return np.asarray(
            booster.predict(matrix_of(rows), raw_score=True, num_iteration=count, num_threads=1)
        )
    forest = Forest(lgb.Booster(model_str=booster.model_to_string(count)))
    blocks = np.array_split(rows, len(rows) // _ROWS_WORTH_TABLES)
    return np.concatenate([forest.sums(matrix_of(block)) for block in blocks])
