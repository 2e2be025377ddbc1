"""Where each labeled row would rank in the pool, by small models that have not seen it."""

from dataclasses import dataclass

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats, Indices, effective_rows, sums_by
from fbetacut.core.base.lightgbm import lgb

_FOLDS, _TREES = 3, 30
_SMALL_MODEL = {
    "objective": "binary",
    "num_leaves": 8,
    "learning_rate": 0.15,
    "min_data_in_leaf": 5,
    "max_bin": 31,
    "feature_fraction": 0.7,
    "lambda_l2": 1.0,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Ranks:
    """`shares` is the share of the pool that scores lower: even from 0 to 1 for random labels.

    `noise` is the variance of a difference between two shares of rows, for a variance of 1 a row.
    """

    shares: Floats
    weights: Floats
    noise: float

    def between(self, low: float, high: float) -> float:
        return float(np.average((self.shares >= low) & (self.shares < high), weights=self.weights))

    @property
    def mean_error(self) -> float:
        """The standard error of the mean rank."""
        return (self.noise / 12) ** 0.5

    @property
    def surplus(self) -> float:
        """In standard errors, how far the mean rank lies above the pool's."""
        return float(np.average(self.shares, weights=self.weights) - 0.5) / self.mean_error

    def excess(self, top: float) -> float:
        """In standard errors, how many more rows than expected lie in this top share."""
        return (self.between(1 - top, 1) - top) / (top * (1 - top) * self.noise) ** 0.5


def rank_in_pool(
    matrix: Floats,
    labels: Flags,
    weights: Floats,
    groups: Indices,
    pool: Floats,
    pool_weights: Floats,
    categorical: list[int],
) -> Ranks:
    random = np.random.default_rng(0)
    folds = random.permutation(groups.max() + 1)[groups] % _FOLDS
    shares = np.empty(len(labels))
    for fold in np.unique(folds):
        model = _fit(matrix[folds != fold], labels[folds != fold], categorical)
        ours, theirs = (_predict(model, rows) for rows in (matrix[folds == fold], pool))
        order = theirs.argsort()
        below = np.append(0, pool_weights[order].cumsum()) / pool_weights.sum()
        low, high = (below[theirs[order].searchsorted(ours, side)] for side in ("left", "right"))
        shares[folds == fold] = random.uniform(low, high).clip(max=1 - 1e-9)  # ties are spread
    noise = 1 / effective_rows(sums_by(groups, weights)) + 1 / effective_rows(pool_weights)
    return Ranks(shares, weights, noise)


def tell_apart(matrix: Floats, pool: Floats, categorical: list[int]) -> tuple[Floats, Floats]:
    """For each labeled row and each row of the pool, how much more it looks like the pool's."""
    both = np.concatenate([matrix, pool])
    is_pool, scores = np.arange(len(both)) >= len(matrix), np.empty(len(both))
    folds = np.random.default_rng(0).permutation(len(both)) % _FOLDS
    for fold in range(_FOLDS):
        model = _fit(both[folds != fold], is_pool[folds != fold], categorical, 2 * _TREES)
        scores[folds == fold] = _predict(model, both[folds == fold])
    return scores[~is_pool], scores[is_pool]


def _fit(matrix: Floats, labels: Flags, categorical: list[int], trees: int = _TREES) -> lgb.Booster:
    data = lgb.Dataset(matrix, labels, categorical_feature=categorical, params=_SMALL_MODEL)
    return lgb.train(_SMALL_MODEL, data, trees)


def _predict(model: lgb.Booster, matrix: Floats) -> Floats:
    return np.asarray(model.predict(matrix, raw_score=True, num_threads=1))
