"""What a run hands on to be recorded, judged and reported."""

from dataclasses import dataclass, replace
from functools import cached_property

from fbetacut.core.base.findings import Finding
from fbetacut.core.evaluation.held_out import Evaluation
from fbetacut.core.evaluation.learning_curve import LearningCurve
from fbetacut.core.frames import Reference
from fbetacut.core.probability.eta import Eta, FittedEta
from fbetacut.core.probability.reasons import Background
from fbetacut.core.result import Result
from fbetacut.core.threshold.cut import Cut
from fbetacut.registry.saved_model import SavedModel
from fbetacut.schemas.settings.flows import RethresholdSettings, TrainSettings
from fbetacut.tasks.data import ValidData
from fbetacut.tasks.pool import CheckedPool


@dataclass(frozen=True)
class Trained:
    settings: TrainSettings
    data: ValidData
    fitted: FittedEta
    cut: Cut
    pool_check: CheckedPool
    evaluation: Evaluation
    curve: LearningCurve | None

    @cached_property
    def account(self) -> Result:
        findings, sample = self.data.findings + self.pool_check.findings, self.data.sample
        if unknown := self.evaluation.unknown:
            findings = [*findings, Finding("warning", f"F is not measured. {unknown}")]
        curve, has_weights = None if unknown else self.curve, self.settings.weight is not None
        eta = self.fitted.eta
        return Result(eta, self.cut, findings, sample, self.evaluation, curve, has_weights)

    @cached_property
    def model(self) -> SavedModel:
        roles, limits = self.data.screened.roles(self.settings.roles), self.settings.limits.stated
        background = Background.of(self.data.sample)
        reference = _reference(self.pool_check, self.settings)
        return SavedModel(
            self.account.rule, self.data.classes, roles, background, limits, reference
        )


@dataclass(frozen=True)
class Rethresholded:
    """`parent` is the model whose η̂ is kept, but for a class rate that was estimated again."""

    settings: RethresholdSettings
    parent: SavedModel
    eta: Eta
    cut: Cut
    pool_check: CheckedPool

    @cached_property
    def account(self) -> Result:
        has_weights = "weight" in self.parent.roles
        return Result(self.eta, self.cut, self.pool_check.findings, has_weights=has_weights)

    @cached_property
    def model(self) -> SavedModel:
        limits = self.settings.limits.over(self.parent.limits)
        reference = _reference(self.pool_check, self.settings)
        return replace(
            self.parent, rule=self.account.rule, limits=limits.stated, reference=reference
        )


def _reference(checked: CheckedPool, settings: TrainSettings | RethresholdSettings) -> Reference:
    return Reference(
        checked.version_data.training, checked.version_data.pool, settings.pool_check.ignore
    )


Outcome = Trained | Rethresholded
