"""The method, step by step. The flows, the estimator and the backtest all run these functions.

After `fit`, the caller scores the pool, since only it knows where the rows are kept.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, Self

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding, quoted
from fbetacut.core.evaluation import held_out
from fbetacut.core.features.encoded import Features
from fbetacut.core.labeling.rounds import trace_rounds
from fbetacut.core.learners.choice import choose_learner
from fbetacut.core.learners.protocols import Learner
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.probability.eta import Eta, FittedEta, correct_shift, fit_eta, follow_class_rate
from fbetacut.core.probability.scores import Scores, ScoresInMemory
from fbetacut.core.result import Result, TrainingResult
from fbetacut.core.sample import Sample
from fbetacut.core.screening.screen import Screened
from fbetacut.core.screening.views import training_views
from fbetacut.core.screening.weighting import weigh_like_pool
from fbetacut.core.settings import NO_LIMITS, Learning, Limits, PoolCheck
from fbetacut.core.threshold.cut import allow_for_misses, solve_cut


class ScoredPool(Scores, Protocol):
    """A pool's log-odds under one model, in memory or in partitions."""

    def subsample(self, eta: Eta) -> Subsample:
        """With log-odds in place of scores."""
        ...


class Recipe(Protocol):
    """The settings that decide how η̂ is learned."""

    @property
    def learning(self) -> Learning: ...
    @property
    def seed(self) -> int: ...
    @property
    def text_encoder(self) -> str | None: ...
    @property
    def score_column(self) -> str | None: ...


@dataclass(frozen=True)
class PoolInMemory(ScoresInMemory):
    sampled: Subsample

    @classmethod
    def scored(
        cls, eta: Eta, features: Features, weights: Floats | None = None, mean_weight: float = 1.0
    ) -> Self:
        features = features.under(eta.contract)
        log_odds = eta.log_odds(features)
        weights = np.ones(len(features)) if weights is None else weights
        subsample = Subsample.of(features, log_odds, weights)
        return cls(log_odds, weights, subsample, mean_weight=mean_weight)

    def subsample(self, eta: Eta) -> Subsample:
        return self.sampled


def fit(sample: Sample, learning: Learning, seed: int, learner: Learner | None = None) -> FittedEta:
    """Learn η̂, with the learner that the settings name unless another is given."""
    return fit_eta(sample, learner or choose_learner(learning), seed, learning.calibrate)


def fitter(recipe: Recipe) -> Callable[[Sample], FittedEta]:
    """For the steps that fit the same recipe again."""
    learner = choose_learner(recipe.learning, recipe.text_encoder, recipe.score_column)
    return partial(fit, learning=recipe.learning, seed=recipe.seed, learner=learner)


def solve(
    fitted: FittedEta,
    screened: Screened,
    pool: ScoredPool,
    learning: Learning,
    beta: float,
    seed: int,
    limits: Limits = NO_LIMITS,
    top_up: bool = True,
) -> Result:
    """Calibrate for the way in which the pool differs from the labels, and solve θ̂ on it."""
    fitted = correct_shift(fitted, learning, pool)
    fitted = weigh_like_pool(fitted, screened.mismatch, pool.subsample(fitted.eta))
    out_of_fold = fitted.out_of_fold
    cut = solve_cut(fitted.eta, pool, beta, seed, out_of_fold if top_up else None, limits)
    if cut.mean_weight is None:  # the rule knows no weights, so neither may its evaluation
        out_of_fold = replace(out_of_fold, sample=out_of_fold.sample.without_stakes())
        fitted = replace(fitted, out_of_fold=out_of_fold)
    return Result(fitted.eta, allow_for_misses(cut, out_of_fold), TrainingResult(screened, fitted))


def solve_again(eta: Eta, pool: Scores, beta: float, limits: Limits) -> Result:
    """For a stored η̂, which has no labeled rows to top a small pool up with."""
    eta = follow_class_rate(eta, pool)
    return Result(eta, solve_cut(eta, pool, beta, 0, None, limits))


def profile_pool(eta: Eta, pool: ScoredPool) -> Profile:
    return Profile.of(pool.subsample(eta).calibrated(eta.calibrator), eta.contract)


def profile_training(result: Result, pool: Profile, limits: PoolCheck) -> list[Profile]:
    """What this pool, and every later one, is compared with."""
    return training_views(result.trained.fitted, result.trained.screened.mismatch, pool, limits)


def evaluate(result: Result, test: Sample | None = None) -> Result:
    """Measure on the test set, or else on held-out labels, unless a column gives them away."""
    trained = result.trained
    found = held_out.evaluate(trained.fitted, result.cut, test)
    if (leaks := trained.screened.leaks) and test is None:
        found = replace(found, unknown=f"Column {quoted(leaks)} gives the label away.")
    result = replace(result, training=replace(trained, evaluation=found))
    if found.unknown:
        return result.with_findings([Finding("warning", f"F is not measured. {found.unknown}")])
    return result


def with_rounds(result: Result, pool: ScoredPool, refit: Callable[[Sample], FittedEta]) -> Result:
    """A model that rests on a leak has nothing to show."""
    trained, some = result.trained, pool.subsample(result.eta)
    if trained.screened.leaks:
        return result
    rows = some.features(result.eta.contract)
    rounds = trace_rounds(trained.fitted, result.cut, rows, some.weights, refit)
    return replace(result, training=replace(trained, rounds=rounds))
