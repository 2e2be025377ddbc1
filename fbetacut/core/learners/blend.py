"""The default model: small LightGBM models and a linear one that err differently, blended."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.threads import map_blocks
from fbetacut.core.features.encoded import Features
from fbetacut.core.folds import Fold
from fbetacut.core.learners.forest.engine import expect_work
from fbetacut.core.learners.level_rates import CrossFitted, LevelRates, with_rates
from fbetacut.core.learners.linear import Linear, fit_linear
from fbetacut.core.learners.scaling import Scaling, fit_scaling
from fbetacut.core.learners.stacking import STRAIGHT, Bend, fit_bend, stack
from fbetacut.core.learners.trees import Trees, fit_trees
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
_MAX_PACE = 4.0
_MAX_TREES = 600
# Below this many cells, threads spend longer waiting for each other than working.
_CELLS_WORTH_THREADS = 1_000_000


@dataclass(frozen=True)
class Blend:
    """A weighted mean of log-odds. `shares` follows `trees`, and ends with the linear member's."""

    scaling: Scaling
    trees: tuple[Trees, ...]
    linear: Linear
    shares: tuple[float, ...]
    bend: Bend = STRAIGHT
    rates: tuple[LevelRates, ...] = ()

    def log_odds(self, features: Features) -> Floats:
        expect_work(len(features) * sum(trees.forest.size for trees in self.trees))
        return map_blocks(self._log_odds, features.matrix)

    def _log_odds(self, matrix: Floats) -> Floats:
        matrix = with_rates(matrix, self.rates)
        normal_scores = self.scaling.normal_scores(matrix)
        wide = self.scaling.with_components(matrix, normal_scores)
        members = [trees.log_odds(wide) for trees in self.trees]
        members.append(self.linear.log_odds(matrix, normal_scores))
        weighted = zip(self.shares, members, strict=True)
        return self.bend(sum((share * each for share, each in weighted), np.zeros(len(matrix))))

    def importances(self) -> Floats:
        """Each feature's share of the gain of all splits, by the members' shares."""
        gains = [trees.booster.feature_importance("gain") for trees in self.trees]
        columns = min(map(len, gains))
        gains = [self.scaling.credit_columns(g) if len(g) > columns else g for g in gains]
        total = np.array(self.shares[:-1]) @ [gain / (gain.sum() or 1.0) for gain in gains]
        total, of_rates = np.split(total, [len(total) - len(self.rates)])
        total[[each.column for each in self.rates]] += of_rates
        return total / (total.sum() or 1.0)

    def to_dict(self) -> dict[str, Any]:
        return {
            "scaling": asdict(self.scaling),
            "trees": [trees.to_dict() for trees in self.trees],
            "linear": asdict(self.linear),
            "shares": self.shares,
            "bend": asdict(self.bend),
            "rates": [*map(asdict, self.rates)],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            Scaling(**stored["scaling"]),
            tuple(map(Trees.from_dict, stored["trees"])),
            Linear.from_dict(stored["linear"]),
            tuple(stored["shares"]),
            Bend(**stored["bend"]) if "bend" in stored else STRAIGHT,  # format 1 had none
            tuple(LevelRates(**each) for each in stored.get("rates", ())),
        )


@dataclass(frozen=True)
class BlendLearner:
    """`bends` is the first half of calibration, and does harm without the sigmoid after it."""

    n_jobs: int | None = None
    bends: bool = True

    def fit(self, sample: Sample, folds: Sequence[Fold], seed: int) -> tuple[Blend, Floats]:
        data = CrossFitted.of(sample, folds, seed)
        matrix, scaling = data.matrix, fit_scaling(sample.features, len(data.rates))
        linear, linear_held_out = fit_linear(sample, data, scaling, folds)
        wide = scaling.with_components(matrix, scaling.normal_scores(matrix))
        recipe = [(_GREEDY, matrix, _MAX_TREES), (_RANDOM, wide, _MAX_TREES)]
        if len(sample) < _FEW_LABELS:
            recipe += [(_LEAST_SQUARES, wide, _MAX_TREES), (_SELECTIVE, matrix, _MAX_TREES)]
        elif len(sample) < _PLENTY_OF_LABELS:
            recipe.append((_DEEP, wide, _MAX_DEEP_TREES))

        # More rows bear longer steps, which keeps the number of trees from growing with them.
        pace = float(np.clip(np.sqrt(len(sample) / _MANY_LABELS), 1, _MAX_PACE))
        fitted = []
        for position, (params, columns, limit) in enumerate(recipe):
            run = {
                "learning_rate": params["learning_rate"] * pace,
                "lambda_l2": params["lambda_l2"] * pace**2,
                "num_threads": _threads(matrix, self.n_jobs),
                "seed": seed + position,
            }
            max_trees = round(limit / pace**0.5)
            fitted.append(fit_trees(params | run, columns, data, sample, folds, max_trees))
        trees, held_out = zip(*fitted, strict=True)

        shares, log_odds = stack(np.column_stack([*held_out, linear_held_out]), sample, folds)
        bend = STRAIGHT
        # Folds that run forward in time are scored by smaller, older models, which bend otherwise.
        if self.bends and len(sample) >= _FEW_LABELS and not sample.runs_forward:
            bend, log_odds = fit_bend(log_odds, sample, folds)
        return Blend(scaling, trees, linear, tuple(shares.tolist()), bend, data.rates), log_odds


def _threads(matrix: Floats, n_jobs: int | None) -> int:
    """LightGBM reads 0 as one thread a core."""
    if n_jobs is not None:
        return max(n_jobs, 0)
    return 0 if matrix.size >= _CELLS_WORTH_THREADS else 1
