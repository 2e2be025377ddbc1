"""The job as it would have run: the steps of the train flow, with its champion kept in memory."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from fbetacut.core import procedure
from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import has_errors
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.gate.contest import Champion, Refit
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.gate.verdict import judge
from fbetacut.core.monitoring import drift
from fbetacut.core.monitoring.profile import Profile
from fbetacut.core.probability.eta import (
    Eta,
    FittedEta,
)
from fbetacut.core.procedure import PoolInMemory
from fbetacut.core.result import Result
from fbetacut.core.screening.screen import Screened
from fbetacut.core.settings import Gate, Learning, Limits, PoolCheck
from fbetacut.core.threshold.gain import GainFloor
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
class PeriodRows:
    """A period's rows without their labels: its pool, and then its batch."""

    features: Features
    weights: Floats
    limits: Limits
    plan: BacktestPlan
    mean_weight: float = 1.0
    _scored: dict[int, tuple[object, PoolInMemory]] = field(default_factory=dict)
    _read: list[Features] = field(default_factory=list)

    @property
    def stakes(self) -> Floats:
        """The weights in their own unit."""
        return self.weights * self.mean_weight

    def features_under(self, contract: FeatureContract) -> Features:
        """Encoded once for each contract."""
        if not (found := [each for each in self._read if each.contract == contract]):
            self._read.append(self.features.under(contract))
        return (found or self._read)[-1]

    def hashes(self) -> Hashes:
        return self._read[0].hashes

    def pool(self, eta: Eta) -> PoolInMemory:
        """Each model scores the rows once, however many policies and calibrations use it."""
        if (key := id(eta.scorer)) not in self._scored:
            features = self.features_under(eta.contract)
            pool = PoolInMemory.scored(eta, features, self.weights, self.mean_weight)
            self._scored[key] = eta.scorer, pool
        return self._scored[key][1]

    def scores(self, eta: Eta) -> Floats:
        return eta.calibrator(self.pool(eta).log_odds)

    def profile(self, eta: Eta) -> Profile:
        return procedure.profile_pool(eta, self.pool(eta))

    def is_broken(self, pool: Profile, training: list[Profile]) -> bool:
        return has_errors(drift.compare_with_training(training, pool, 0, self.plan.pool_check))


@dataclass(frozen=True)
class PeriodFit:
    """A period's fit, which all policies share."""

    fitted: FittedEta
    screened: Screened
    _solved: dict[str, Result] = field(default_factory=dict)

    def solve(self, learning: Learning, now: PeriodRows) -> Result:
        """Once for all the policies that learn alike."""
        if (key := learning.model_dump_json()) not in self._solved:
            plan, pool = now.plan, now.pool(self.fitted.eta)
            self._solved[key] = procedure.solve(
                self.fitted, self.screened, pool, learning, plan.beta, plan.seed, now.limits
            )
        return self._solved[key]


@dataclass(frozen=True)
class PolicyRule:
    """`expected` is the F-score that its run forecast, where it had one."""

    eta: Eta
    threshold: float
    expected: float | None = None
    gain_floor: GainFloor | None = None

    @classmethod
    def of(cls, result: Result) -> "PolicyRule":
        cut = result.cut
        return cls(result.eta, cut.threshold, cut.expected_fscore, cut.gain_floor)


@dataclass
class Retraining:
    """`verdict` is that of its latest run. Without `is_gated`, every model goes live."""

    learning: Learning
    is_gated: bool = True
    live: PolicyRule | None = None
    verdict: str = "no_labels"
    _champion: tuple[Champion, list[Profile]] | None = None

    def run(self, fit: PeriodFit | None, now: PeriodRows) -> None:
        if fit and self._train(fit, now):
            return
        if now.plan.rethresholds and self._champion:
            self.rethreshold(now)

    def rethreshold(self, now: PeriodRows) -> None:
        assert self._champion is not None
        eta, training = self._champion[0].eta, self._champion[1]
        with suppress(InputError):  # that run fails, and the old threshold stays
            result = procedure.solve_again(eta, now.pool(eta), now.plan.beta, now.limits)
            if not now.is_broken(now.profile(result.eta), training):
                self.live = PolicyRule.of(result)

    def _train(self, fit: PeriodFit, now: PeriodRows) -> bool:
        plan = now.plan
        try:
            result = fit.solve(self.learning, now)
            pool = now.profile(result.eta)
            training = procedure.profile_training(result, pool, plan.pool_check)
            self.verdict, passed = "not_gated", True
            if self.is_gated and not fit.screened.leaks and now.is_broken(pool, training):
                self.verdict, passed = "broken_pool", False
            elif self.is_gated:
                candidate = procedure.evaluate(result).as_candidate(plan.fit)
                found = judge(candidate, self._champion and self._champion[0], plan.gate)
                self.verdict, passed = found.outcome, found.passed
        except InputError as error:
            self.verdict = "unmet_limit" if isinstance(error, UnmetLimitError) else "failed"
            return False
        if passed:
            cut, roles = result.cut, fit.screened.roles(plan.roles)
            rows, share = (
                TrainingRows.of(result.trained.fitted, roles),
                cut.pool_flagged / cut.pool_rows,
            )
            live = Champion(
                result.eta, rows, roles, None, cut.threshold, share, live_floor=cut.gain_floor
            )
            self._champion = live, training
            self.live = PolicyRule.of(result)
        return passed
