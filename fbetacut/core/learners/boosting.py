"""How LightGBM fits the blend's trees."""

from functools import partial
from typing import Any

import numpy as np

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.base.lightgbm import lgb
from fbetacut.core.learners.forest.engine import Forest
from fbetacut.core.learners.member import MatrixOf, Training
from fbetacut.core.learners.scaling import Scaling
from fbetacut.core.sample import Sample

_SHARED: dict[str, Any] = {
    "objective": "binary",
    "num_leaves": 16,
    "max_bin": 63,
    "feature_fraction": 0.6,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    # LightGBM's own limits on categories forbid most of their splits in a few hundred rows.
    "min_data_per_group": 10,
    "cat_l2": 5.0,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
# Finds sharp steps in single columns.
_GREEDY = _SHARED | {
    "learning_rate": 0.05,
    "min_data_in_leaf": 10,
    "lambda_l2": 0.5,
    "max_bin": 255,
    "feature_fraction": 0.7,
}
# Cuts at random points, also across columns, which adds up to smooth boundaries.
_RANDOM = _SHARED | {
    "learning_rate": 0.06,
    "min_data_in_leaf": 5,
    "lambda_l2": 0.3,
    "max_delta_step": 2.0,
    "extra_trees": True,
}
# Squared error spends no effort on the tails, far from any cut.
_LEAST_SQUARES = _SHARED | {
    "objective": "regression",
    "learning_rate": 0.04,
    "min_data_in_leaf": 3,
    "lambda_l2": 1.0,
    "bagging_fraction": 0.7,
    "extra_trees": True,
}
# With few labels, a second one that weighs every column at each split finds the few that matter.
_SELECTIVE = _LEAST_SQUARES | {"feature_fraction": 1.0, "max_bin": 255}
# With more, deeper trees follow a winding boundary. They cost four times as much to score.
_DEEP = _LEAST_SQUARES | {"num_leaves": 64, "learning_rate": 0.06, "min_data_in_leaf": 2}
_MAX_DEEP_TREES = 200
_FEW_LABELS = 2000
_MANY_LABELS = 4000
_PLENTY_OF_LABELS = 20_000
_MAX_SPEEDUP = 4.0
_MAX_TREES = 600
# Below this many cells, threads spend longer waiting for each other than working.
_CELLS_WORTH_THREADS = 1_000_000
_PATIENCE = 20
_ROWS_WORTH_TABLES = 10_000
# In standard deviations of the label.
_SOFTNESS = 0.15

# A booster's text, its softness, and its out-of-fold sums.
Boosted = tuple[str, float | None, Floats]


def boost(training: Training) -> list[Boosted]:
    # More rows bear longer steps, which keeps the number of trees from growing with them.
    speedup = float(np.clip(np.sqrt(len(training.sample) / _MANY_LABELS), 1, _MAX_SPEEDUP))
    fitted = []
    for position, (params, scaling, limit) in enumerate(_recipe(training)):
        run = {
            "learning_rate": params["learning_rate"] * speedup,
            "lambda_l2": params["lambda_l2"] * speedup**2,
            "num_threads": _threads(training.rates.matrix, training.n_jobs),
            "seed": training.seed + position,
        }
        fitted.append(_fit(params | run, scaling, training, round(limit / speedup**0.5)))
    return fitted


class _Cells(lgb.Sequence):
    """Some rows of a matrix and, with a `scaling`, their principal components.

    They are made a batch at a time, since LightGBM keeps only a byte of each cell.
    """

    def __init__(self, matrix_of: MatrixOf, rows: Indices, scaling: Scaling | None) -> None:
        self.matrix_of, self.rows, self.scaling = matrix_of, rows, scaling
        self._first, self._batch = 0, np.empty(0)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: Any) -> Floats:
        if isinstance(at, slice):
            matrix, scaling = self.matrix_of(self.rows[at]), self.scaling
            return (
                scaling.with_components(matrix, scaling.normal_scores(matrix))
                if scaling
                else matrix
            )
        # To choose its bins, LightGBM asks for single rows in rising order, and keeps them.
        if not 0 <= at - self._first < len(self._batch):
            self._first, self._batch = at, self[at : at + self.batch_size]
        return self._batch[at - self._first].copy()


def _recipe(training: Training) -> list[tuple[dict[str, Any], Scaling | None, int]]:
    """Each member's parameters, the scaling if it reads the components, and its most trees."""
    scaling, labels = training.scaling, len(training.sample)
    recipe = [(_GREEDY, None, _MAX_TREES), (_RANDOM, scaling, _MAX_TREES)]
    if labels < _FEW_LABELS:
        recipe += [(_LEAST_SQUARES, scaling, _MAX_TREES), (_SELECTIVE, None, _MAX_TREES)]
    elif labels < _PLENTY_OF_LABELS:
        recipe.append((_DEEP, scaling, _MAX_DEEP_TREES))
    return recipe


def _threads(matrix: Floats, n_jobs: int | None) -> int:
    """LightGBM reads 0 as one thread a core."""
    if n_jobs is not None:
        return max(n_jobs, 0)
    return 0 if matrix.size >= _CELLS_WORTH_THREADS else 1


def _fit(
    params: dict[str, Any], scaling: Scaling | None, training: Training, max_trees: int
) -> Boosted:
    """The folds agree on one number of trees, which the refit on all rows then uses."""
    sample = training.sample
    cells = _Cells(training.rates.matrix.__getitem__, np.arange(len(sample)), scaling)
    data = _dataset(params, sample, cells)
    count, sums = _cross_validate(params, data, scaling, training, max_trees)
    rate = np.average(sample.labels, weights=sample.weights)
    softness = _SOFTNESS * float(np.sqrt(rate * (1 - rate)))
    text = lgb.train(params, data, count).model_to_string()
    return text, None if params["objective"] == "binary" else softness, sums


def _dataset(
    params: dict[str, Any], sample: Sample, cells: _Cells, like: Any = None
) -> lgb.Dataset:
    labels, weights = sample.labels[cells.rows], sample.weights[cells.rows]
    categorical = sample.features.contract.categorical
    return lgb.Dataset(cells, labels, like, weights, categorical_feature=categorical, params=params)


def _cross_validate(
    params: dict[str, Any],
    data: lgb.Dataset,
    scaling: Scaling | None,
    training: Training,
    max_trees: int,
) -> tuple[int, Floats]:
    """The best number of trees, and their out-of-fold sums."""
    sample, folds, rates = training.sample, training.folds, training.rates
    turns = iter(range(len(folds)))

    def cells_of(number: int) -> list[_Cells]:
        return [_Cells(partial(rates.in_fold, number), rows, scaling) for rows in folds[number]]

    def with_own_rates(_: Any, __: Any, own: dict[str, Any]) -> Any:
        """LightGBM calls this for each fold in turn."""
        train, test = cells_of(next(turns))
        learned = _dataset(params, sample, train)
        return learned, _dataset(params, sample, test, learned), own

    # LightGBM keeps each fold's rows as lists, which can share one object for each number.
    positions = np.arange(len(sample)).astype(object)
    result: dict[str, Any] = lgb.cv(
        params,
        data,
        max_trees,
        folds=((positions[train], positions[test]) for train, test in folds),
        fpreproc=with_own_rates if rates.rates else None,
        callbacks=[lgb.early_stopping(_PATIENCE, verbose=False)],
        return_cvbooster=True,
    )
    count, sums = result["cvbooster"].best_iteration, np.full(len(sample), np.nan)
    for number, booster in enumerate(result["cvbooster"].boosters):
        _, test = cells_of(number)
        sums[test.rows] = _sums(booster, count, test)
    return count, sums


def _sums(booster: lgb.Booster, count: int, cells: _Cells) -> Floats:
    """Of the first `count` trees."""
    if len(cells) < _ROWS_WORTH_TABLES:
        return np.asarray(
            booster.predict(cells[:], raw_score=True, num_iteration=count, num_threads=1)
        )
    forest = Forest(booster.model_to_string(count))
    starts = range(0, len(cells), _ROWS_WORTH_TABLES)
    return np.concatenate([forest.sums(cells[at : at + _ROWS_WORTH_TABLES]) for at in starts])
