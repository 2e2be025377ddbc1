"""Everything that one run learned. MLflow, the gate and the reports all take it from here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fbetacut.core.base.arrays import effective_rows
from fbetacut.core.base.findings import Finding
from fbetacut.core.evaluation.held_out import Evaluation
from fbetacut.core.evaluation.learning_curve import LearningCurve
from fbetacut.core.figures import (
    Estimate,
    Figures,
    LearnerInstead,
    LimitEffect,
    Measured,
    OwnScores,
    Rates,
    Rounds,
    Segments,
    WeightCaught,
)
from fbetacut.core.gate.contest import Candidate, Refit
from fbetacut.core.learners.own_scores import OwnScorer
from fbetacut.core.probability.eta import Eta, FittedEta
from fbetacut.core.screening.screen import Screened
from fbetacut.core.threshold.cut import Cut
from fbetacut.core.threshold.intervals import Interval
from fbetacut.core.threshold.metrics import Performance
from fbetacut.core.threshold.own_scale import own_cut
from fbetacut.core.threshold.rule import DecisionRule
from fbetacut.core.threshold.solver import stands_alone

_RATES = ("fscore", "precision", "recall")


@dataclass(frozen=True)
class TrainingResult:
    """What only a run with labels has."""

    screened: Screened
    fitted: FittedEta
    evaluation: Evaluation | None = None
    learning_curve: LearningCurve | None = None
    rounds: Rounds | None = None
    learner_instead: LearnerInstead | None = None


@dataclass(frozen=True)
class Result:
    """A run that only solves θ̂ again has no `training`.

    `has_weights` says that the user named a weight column.
    """

    eta: Eta
    cut: Cut
    training: TrainingResult | None = None
    findings: list[Finding] = field(default_factory=list)
    has_weights: bool = False
    segments: Segments | None = None

    @property
    def rule(self) -> DecisionRule:
        cut = self.cut
        return DecisionRule(
            self.eta, cut.threshold, cut.beta, cut.gain_floor, segmenting=cut.segmenting
        )

    @property
    def trained(self) -> TrainingResult:
        """For the steps that only follow a fit."""
        assert self.training is not None
        return self.training

    @property
    def not_measured(self) -> str | None:
        """Why the evaluation cannot be believed."""
        evaluation = self.training and self.training.evaluation
        return evaluation.unknown if evaluation else None

    @property
    def measured(self) -> Evaluation | None:
        return self.training.evaluation if self.training and not self.not_measured else None

    @property
    def learning_curve(self) -> LearningCurve | None:
        return self.training.learning_curve if self.training and not self.not_measured else None

    def with_findings(self, findings: list[Finding]) -> "Result":
        return replace(self, findings=self.findings + findings)

    def as_candidate(self, refit: Refit) -> Candidate:
        trained, cut = self.trained, self.cut
        assert trained.evaluation is not None
        leaks, segmenting = trained.screened.leaks, cut.segmenting
        candidate = Candidate(
            trained.fitted, trained.evaluation, cut.beta, refit, cut.limits, leaks, segmenting
        )
        # The user chose what the segments' thresholds cost, so that must not count against it.
        return candidate.unlimited() if segmenting and segmenting.thresholds else candidate

    @cached_property
    def figures(self) -> Figures:
        cut, forecast, curve = self.cut, self.cut.forecast, self.learning_curve
        expected = replace(forecast.expected, fscore=cut.expected_fscore)
        sample = self.training.screened.sample if self.training else None
        return Figures(
            beta=cut.beta,
            threshold=Estimate(value=cut.threshold, interval=forecast.threshold_interval),
            expected=_rates(expected, {name: forecast.interval_of(name) for name in _RATES}),
            is_for_pool=stands_alone(cut.pool_rows, cut.top_up_rows),
            is_weighted=self.has_weights and not cut.summary.is_even,
            pool_rows=cut.pool_rows,
            pool_flagged=cut.pool_flagged,
            top_up_rows=cut.top_up_rows,
            calibrated_on=self.eta.calibrator.basis,
            class_rate=self.eta.calibrator.class_rate,
            limits=_limit_effect(cut) if cut.limits else None,
            labeled_rows=None if sample is None else len(sample),
            positives=None if sample is None else int(sample.labels.sum()),
            measured=_measured(self.measured, self.has_weights) if self.measured else None,
            not_measured=self.not_measured,
            doubling_gain=Estimate(value=curve.gain, interval=curve.gain_interval)
            if curve
            else None,
            rounds=self.training.rounds if self.training else None,
            weight=_weight_caught(cut),
            own_scores=_own_scores(self),
            segments=self.segments,
        )


def _own_scores(result: Result) -> OwnScores | None:
    eta, cut = result.eta, result.cut
    if not isinstance(scorer := eta.scorer, OwnScorer):
        return None
    return OwnScores(
        column=next(iter(eta.contract.inputs)),
        is_low_positive=scorer.sign < 0,
        cut=None if cut.gain_floor else own_cut(eta, cut.threshold),
        blank_score=eta.calibrator(np.array([scorer.blank]))[0],
        learner_instead=result.training.learner_instead if result.training else None,
    )


def _weight_caught(cut: Cut) -> WeightCaught | None:
    if (unit := cut.mean_weight) is None:
        return None
    caught, total = cut.summary.flagged.mass, cut.summary.everything.mass
    return WeightCaught(caught=unit * caught, missed=unit * max(float(total - caught), 0))


def _limit_effect(cut: Cut) -> LimitEffect:
    cost = max(cut.free_fscore - cut.expected_fscore, 0)
    effect = LimitEffect(binding=cut.binding, free_threshold=cut.free_threshold, cost=cost)
    if floor := cut.gain_floor:
        effect.gain_theta, effect.least_gain = floor.theta, floor.least
    return effect


def _measured(found: Evaluation, has_weights: bool) -> Measured:
    weights = found.held_out.weights
    return Measured(
        method=found.method,
        rows=len(weights),
        rates=_rates(found.measured, found.intervals),
        baselines={name: _rates(each, {}) for name, each in found.baselines.items()},
        effective_rows=round(effective_rows(weights)) if found.is_like_pool else None,
        is_weighted=has_weights and not found.is_like_pool and bool(np.ptp(weights)),
    )


def _rates(performance: Performance, intervals: Mapping[str, Interval | None]) -> Rates:
    estimates = {
        name: Estimate(value=getattr(performance, name), interval=intervals.get(name))
        for name in _RATES
    }
    return Rates(**estimates, flagged_share=performance.flagged_share)
