"""The job as it would have run: the steps of the train flow, with its champion kept in memory."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import has_errors
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.evaluation.held_out import evaluate
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.gate.contest import Candidate, Champion, Refit
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.gate.verdict import judge
from fbetacut.core.monitoring import drift
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.probability.eta import (
    Eta,
    FittedEta,
    OutOfFold,
    correct_shift,
    follow_class_rate,
)
from fbetacut.core.probability.scores import ScoresInMemory
from fbetacut.core.screening.screen import Screened
from fbetacut.core.settings import Gate, Learning, Limits, PoolCheck
from fbetacut.core.threshold.cut import Cut, solve_cut
from fbetacut.core.threshold.limits import UnmetLimitError
from fbetacut.errors import InputError


@dataclass(frozen=True)
class BacktestPlan:
    """What the job's settings say. `numbers` are the columns that are stated to be such."""

    fit: Refit
    beta: float
    seed: int
    learning: Learning
    gate: Gate
    pool_check: PoolCheck
    limits: Limits
    roles: Mapping[str, str]
    min_class_rows: int
    rethresholds: bool
    numbers: Collection[str] = ()


@dataclass(frozen=True)
class Moment:
    """A period's rows without their labels: its pool, and then its batch."""

    features: Features
    weights: Floats
    limits: Limits
    plan: BacktestPlan
    _log_odds: dict[int, tuple[object, Floats]] = field(default_factory=dict)
    _read: list[Features] = field(default_factory=list)

    def features_under(self, contract: FeatureContract) -> Features:
        """Encoded once for each contract."""
        if not (found := [each for each in self._read if each.contract == contract]):
            self._read.append(self.features.under(contract))
        return (found or self._read)[-1]

    def hashes(self) -> Hashes:
        return self._read[0].hashes

    def pool(self, eta: Eta) -> ScoresInMemory:
        """Each model scores the rows once, however many policies and calibrations use it."""
        if (key := id(eta.scorer)) not in self._log_odds:
            self._log_odds[key] = eta.scorer, eta.log_odds(self.features_under(eta.contract))
        return ScoresInMemory(self._log_odds[key][1], self.weights)

    def scores(self, eta: Eta) -> Floats:
        return eta.calibrator(self.pool(eta).log_odds)

    def solve(self, eta: Eta, top_up: OutOfFold | None = None) -> Cut:
        return solve_cut(eta, self.pool(eta), self.plan.beta, self.plan.seed, top_up, self.limits)

    def subsample(self, eta: Eta) -> Subsample:
        return Subsample.of(
            self.features_under(eta.contract), self.pool(eta).log_odds, self.weights
        )

    def profile(self, eta: Eta) -> Profile:
        return Profile.of(self.subsample(eta).calibrated(eta.calibrator), eta.contract)

    def is_broken(self, eta: Eta, training: list[Profile]) -> bool:
        found = drift.compare_with_training(training, self.profile(eta), 0, self.plan.pool_check)
        return has_errors(found)


@dataclass(frozen=True)
class Training:
    """A period's fit, which all policies share."""

    fitted: FittedEta
    screened: Screened
    views: list[Profile]


@dataclass(frozen=True)
class Rule:
    """`expected` is the F-score that its run forecast, where it had one."""

    eta: Eta
    threshold: float
    expected: float | None = None

    @classmethod
    def of(cls, eta: Eta, cut: Cut) -> "Rule":
        return cls(eta, cut.threshold, cut.expected_fscore)


@dataclass
class Retraining:
    """`verdict` is that of its latest run. Without `is_gated`, every model goes live."""

    learning: Learning
    is_gated: bool = True
    live: Rule | None = None
    verdict: str = "no_labels"
    _champion: tuple[Champion, list[Profile]] | None = None

    def run(self, training: Training | None, now: Moment) -> None:
        if training and self._train(training, now):
            return
        if now.plan.rethresholds and self._champion:
            self.rethreshold(now)

    def rethreshold(self, now: Moment) -> None:
        assert self._champion is not None
        champion, training = self._champion
        try:
            if not now.is_broken(champion.eta, training):
                eta = follow_class_rate(champion.eta, now.pool(champion.eta))
                self.live = Rule.of(eta, now.solve(eta))
        except InputError:
            pass  # that run fails, and the old threshold stays

    def _train(self, training: Training, now: Moment) -> bool:
        plan, fitted, screened = now.plan, training.fitted, training.screened
        try:
            fitted = correct_shift(fitted, self.learning, now.pool(fitted.eta))
            cut = now.solve(fitted.eta, fitted.out_of_fold)
            self.verdict, passed = "not_gated", True
            if self.is_gated and not screened.leaks and now.is_broken(fitted.eta, training.views):
                self.verdict, passed = "broken_pool", False
            elif self.is_gated:
                evaluation = evaluate(fitted, cut, None)
                candidate = Candidate(
                    fitted, evaluation, plan.beta, plan.fit, now.limits, screened.leaks
                )
                found = judge(candidate, self._champion and self._champion[0], plan.gate)
                self.verdict, passed = found.outcome, found.passed
        except InputError as error:
            self.verdict = "unmet_limit" if isinstance(error, UnmetLimitError) else "failed"
            return False
        if passed:
            roles, share = screened.roles(plan.roles), cut.pool_flagged / cut.pool_rows
            training_rows = TrainingRows.of(fitted, roles)
            champion = Champion(fitted.eta, training_rows, roles, None, cut.threshold, share)
            self._champion = champion, training.views
            self.live = Rule.of(fitted.eta, cut)
        return passed
