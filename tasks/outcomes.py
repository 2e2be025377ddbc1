"""What a run hands on to be recorded, judged and reported."""

from dataclasses import dataclass, replace
from functools import cached_property

from fbetacut.core.account import Account
from fbetacut.core.base.findings import Finding
from fbetacut.core.cutting.cut import Cut
from fbetacut.core.frames import Reference
from fbetacut.core.judging.evaluation import Evaluation
from fbetacut.core.judging.learning_curve import LearningCurve
from fbetacut.core.model.eta import Eta, FittedEta
from fbetacut.core.model.reasons import Background
from fbetacut.schemas.settings import RethresholdSettings, TrainSettings
from fbetacut.stores.saved_model import SavedModel
from fbetacut.tasks.validation import ValidData
from fbetacut.tasks.watching import CheckedPool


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
    def account(self) -> Account:
        findings, sample = self.data.findings + self.pool_check.findings, self.data.sample
        if unknown := self.evaluation.unknown:
            findings = [*findings, Finding("warning", f"F is not measured. {unknown}")]
        curve, has_weights = None if unknown else self.curve, self.settings.weight is not None
        eta = self.fitted.eta
        return Account(eta, self.cut, findings, sample, self.evaluation, curve, has_weights)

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
    def account(self) -> Account:
        has_weights = "weight" in self.parent.roles
        return Account(self.eta, self.cut, self.pool_check.findings, has_weights=has_weights)

    @cached_property
    def model(self) -> SavedModel:
        limits = self.settings.limits.over(self.parent.limits)
        reference = _reference(self.pool_check, self.settings)
        return replace(
            self.parent, rule=self.account.rule, limits=limits.stated, reference=reference
        )


def _reference(checked: CheckedPool, settings: TrainSettings | RethresholdSettings) -> Reference:
    return Reference(checked.dossier.training, checked.dossier.pool, settings.pool_check.ignore)


Outcome = Trained | Rethresholded
