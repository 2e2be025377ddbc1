"""Measure the rule, and its baselines, on labeled rows that had no say in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.folds import Fold, has_both_classes
from fbetacut.core.probability.eta import FittedEta, OutOfFold
from fbetacut.core.sample import Sample
from fbetacut.core.settings import NO_LIMITS, Limits
from fbetacut.core.threshold.cut import Cut
from fbetacut.core.threshold.intervals import Interval, bootstrap, interval
from fbetacut.core.threshold.metrics import Performance, measure
from fbetacut.core.threshold.solver import MIN_POOL, optimal_threshold, tuned_threshold
from fbetacut.core.threshold.weighted_limits import limit_rows
from fbetacut.errors import InputError

Method = Literal["test", "out_of_fold", "forward_in_time", "whole_groups"]

_UNMEASURABLE = (
    "Too few periods or groups hold both classes to measure the model out of fold. Add labels, "
    "pass --test, or leave out --time or --group."
)


@dataclass(frozen=True)
class HeldOut:
    """Predictions for `rows` of `sample`, by a model, calibrator and cut that did not see them.

    `free_flags` show the model's skill, for the gate. They know nothing of the team's limits and,
    forward in time, have θ̂ solved on each block's own rows, as a run has on its pool.
    """

    sample: Sample
    rows: Indices
    scores: Floats
    flags: Flags
    tuned_flags: Flags
    free_flags: Flags

    @property
    def labels(self) -> Flags:
        return self.sample.labels[self.rows]

    @property
    def weights(self) -> Floats:
        return self.sample.weights[self.rows]

    @property
    def groups(self) -> Indices | None:
        return self.sample.groups_of(self.rows)


@dataclass(frozen=True)
class Evaluation:
    """`intervals` are at 90%, for the measured fscore, precision and recall.

    `is_like_pool` says that the rows were weighted to stand for the pool's.
    With `unknown`, the figures are not to be believed, for that reason, and are never reported.
    """

    method: Method
    held_out: HeldOut
    measured: Performance
    baselines: dict[str, Performance]
    intervals: dict[str, Interval | None]
    is_like_pool: bool = False
    unknown: str | None = None


def evaluate(fitted: FittedEta, cut: Cut, test: Sample | None) -> Evaluation:
    sample, like_pool = fitted.out_of_fold.sample, fitted.out_of_fold.like_pool
    method: Method
    if test is not None:
        method, held_out = "test", _predict_test(fitted, cut, test)
    else:
        method = "out_of_fold" if sample.groups is None else "whole_groups"
        method = "forward_in_time" if sample.runs_forward else method
        held_out = predict_out_of_fold(fitted.out_of_fold, cut.beta, cut.limits)
        if not has_both_classes(held_out.labels):
            raise InputError(_UNMEASURABLE)
        if cut.segmenting:
            frame, scores = sample.features.frame.iloc[held_out.rows], held_out.scores
            flags = cut.segmenting.flag_again(
                held_out.flags, scores, held_out.weights, frame, cut.beta
            )
            held_out = replace(held_out, flags=flags)

    def performance(flags: Flags) -> Performance:
        return measure(flags, held_out.labels, held_out.weights, cut.beta)

    baselines = {
        "cut_at_half": performance(held_out.scores > 0.5),
        "tuned_cut": performance(held_out.tuned_flags),
        "flag_everyone": performance(np.ones_like(held_out.flags)),
    }
    [draws] = bootstrap(
        [held_out.flags], held_out.labels, held_out.weights, held_out.groups, cut.beta
    )
    intervals = {name: interval(values) for name, values in draws.items()}
    found = Evaluation(method, held_out, performance(held_out.flags), baselines, intervals)
    if like_pool is None or test is not None:
        return found
    return replace(found, is_like_pool=True, unknown=like_pool.unknown)


def check_measurable(sample: Sample, folds: Sequence[Fold]) -> None:
    """Before any fit: `predict_out_of_fold` must report on both classes."""
    is_tested = np.zeros(len(sample), bool)
    is_tested[np.concatenate([fold.test for fold in folds])] = True
    counts = is_tested & (sample.weights > 0)
    tests = [test for train, test in folds if has_both_classes(sample.labels[train][counts[train]])]
    if not tests or not has_both_classes(sample.labels[np.concatenate(tests)]):
        raise InputError(_UNMEASURABLE)


def predict_out_of_fold(out_of_fold: OutOfFold, beta: float, limits: Limits = NO_LIMITS) -> HeldOut:
    """Each fold takes its calibrator and cuts from the rows that its model trained on.

    Forward in time those are earlier rows, so the first fold has none and is not reported.
    """
    sample, log_odds = out_of_fold.as_pool, out_of_fold.log_odds
    as_labeled = out_of_fold.sample.weights  # all that a cut tuned on labels has
    scores, cuts, tuned_cuts, free_cuts = np.full((4, len(sample)), np.nan)
    for fold in out_of_fold.folds:
        others = np.intersect1d(fold.train, out_of_fold.rows)
        labels = sample.labels[others]
        weights = sample.weights[others] if out_of_fold.like_pool else out_of_fold.weights(others)
        if not has_both_classes(labels[weights > 0]):
            continue
        calibrator = out_of_fold.calibrate(others)
        other_scores = calibrator(log_odds[others])
        scores[fold.test] = calibrator(log_odds[fold.test])
        free_cuts[fold.test] = theta = optimal_threshold(other_scores, beta, weights)
        limited = limit_rows(theta, other_scores, weights, sample.stakes_of(others), limits, beta)
        cuts[fold.test] = limited.thresholds(sample.stakes_of(fold.test))
        own_weights = sample.weights[fold.test]
        if sample.runs_forward and np.count_nonzero(own_weights) >= MIN_POOL:
            free_cuts[fold.test] = optimal_threshold(scores[fold.test], beta, own_weights)
        tuned_cuts[fold.test] = tuned_threshold(other_scores, labels, as_labeled[others], beta)
    rows = np.flatnonzero(~np.isnan(scores))
    flags = ((scores > each)[rows] for each in (cuts, tuned_cuts, free_cuts))
    return HeldOut(sample, rows, scores[rows], *flags)


def _predict_test(fitted: FittedEta, cut: Cut, test: Sample) -> HeldOut:
    out_of_fold = fitted.out_of_fold
    sample, rows = out_of_fold.sample, out_of_fold.rows
    training_scores = fitted.held_out_scores[rows]
    tuned = tuned_threshold(training_scores, sample.labels[rows], sample.weights[rows], cut.beta)
    scores = fitted.eta.predict(test.features)
    own = cut.limited.thresholds(test.rows.stakes)
    if cut.segmenting and cut.segmenting.thresholds:
        own = cut.segmenting.row_thresholds(test.features.frame, cut.threshold)
    flags = (scores > each for each in (own, tuned, cut.free_threshold))
    return HeldOut(test, np.arange(len(test)), scores, *flags)
