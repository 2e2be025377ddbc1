"""The default model: the mean log-odds of two small LightGBM models that err differently."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import lightgbm as lgb
import numpy as np

from fbetacut.core.arrays import Floats
from fbetacut.core.folds import Fold
from fbetacut.core.sample import Features, Sample

_SHARED = {
    "objective": "binary",
    "num_leaves": 15,
    "min_data_in_leaf": 10,
    "max_bin": 63,
    "feature_fraction": 0.6,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 1.0,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
_MEMBERS: tuple[dict[str, Any], ...] = (
    {"learning_rate": 0.07},
    {"learning_rate": 0.1, "extra_trees": True},
)
_MAX_TREES = 2000
_PATIENCE = 30
# Below this many cells, threads spend longer waiting for each other than working.
_CELLS_WORTH_THREADS = 1_000_000


@dataclass(frozen=True)
class Blend:
    boosters: tuple[lgb.Booster, ...]

    def log_odds(self, features: Features) -> Floats:
        threads = _threads(features.matrix, None)
        margins = [
            np.asarray(booster.predict(features.matrix, raw_score=True, num_threads=threads))
            for booster in self.boosters
        ]
        return np.mean(margins, axis=0)

    def importances(self) -> Floats:
        """Each feature's share of the gain of all splits."""
        gains = np.sum([booster.feature_importance("gain") for booster in self.boosters], axis=0)
        return gains / (gains.sum() or 1.0)

    def to_dict(self) -> dict[str, Any]:
        return {"boosters": [booster.model_to_string() for booster in self.boosters]}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(tuple(lgb.Booster(model_str=text) for text in stored["boosters"]))


@dataclass(frozen=True)
class BlendLearner:
    n_jobs: int | None = None

    def fit(self, sample: Sample, folds: Sequence[Fold], seed: int) -> tuple[Blend, Floats]:
        matrix = sample.features.matrix
        shared = _SHARED | {"num_threads": _threads(matrix, self.n_jobs)}
        members = [
            _fit_member(shared | member | {"seed": seed + position}, sample, folds)
            for position, member in enumerate(_MEMBERS)
        ]
        boosters, held_out = zip(*members, strict=True)
        return Blend(boosters), np.mean(held_out, axis=0)


def _fit_member(
    params: dict[str, Any], sample: Sample, folds: Sequence[Fold]
) -> tuple[lgb.Booster, Floats]:
    """The folds agree on one number of trees, which the refit on all rows then uses."""
    matrix = sample.features.matrix
    data = lgb.Dataset(
        matrix,
        sample.labels,
        weight=sample.weights,
        categorical_feature=sample.features.contract.categorical,
        params=params,
        free_raw_data=False,
    )
    result: dict[str, Any] = lgb.cv(
        params,
        data,
        _MAX_TREES,
        folds=folds,
        callbacks=[lgb.early_stopping(_PATIENCE, verbose=False)],
        return_cvbooster=True,
    )
    trees = result["cvbooster"].best_iteration
    held_out = np.full(len(sample), np.nan)
    for fold, booster in zip(folds, result["cvbooster"].boosters, strict=True):
        held_out[fold.test] = booster.predict(
            matrix[fold.test],
            raw_score=True,
            num_iteration=trees,
            num_threads=params["num_threads"],
        )
    return lgb.train(params, data, trees), held_out


def _threads(matrix: Floats, n_jobs: int | None) -> int:
    """LightGBM reads 0 as one thread a core."""
    if n_jobs is not None:
        return max(n_jobs, 0)
    return 0 if matrix.size >= _CELLS_WORTH_THREADS else 1
