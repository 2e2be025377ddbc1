"""The pool check."""

from contextlib import suppress
from dataclasses import dataclass, replace

from fbetacut.core.base.findings import Finding
from fbetacut.core.cutting.cut import Cut
from fbetacut.core.judging.experience import Experience
from fbetacut.core.model.eta import Eta, FittedEta
from fbetacut.core.screening.views import training_views
from fbetacut.errors import InputError
from fbetacut.schemas.pool_check import check_drift, check_size
from fbetacut.schemas.settings import RethresholdSettings, TrainSettings
from fbetacut.schemas.training import TrainingData
from fbetacut.stores.dossier import Dossier
from fbetacut.stores.registry import Registry, Version
from fbetacut.tasks.pool import StoredScores
from fbetacut.tasks.step import say_findings, step


@dataclass(frozen=True)
class CheckedPool:
    """`dossier` is what later runs will be compared with."""

    findings: list[Finding]
    dossier: Dossier


@step
def check_pool(
    fitted: FittedEta, data: TrainingData, scores: StoredScores, cut: Cut, settings: TrainSettings
) -> CheckedPool:
    pool, screened, limits = scores.profile(fitted.eta), data.screened, data.pool_limits
    training = training_views(fitted, screened.mismatch, pool, limits)
    experience = Experience.of(fitted, screened.roles(settings.roles))
    dossier = Dossier(experience, training, pool, cut.misses)
    previous = None
    with suppress(InputError):  # no champion yet; the gate speaks of one that cannot be read
        # Without its scores, which are another model's.
        previous = replace(Dossier.of(Registry(settings.model).resolve()).pool, scores=[])
    findings = check_drift(dossier.pool, training, previous, cut.threshold, limits)
    say_findings(findings)
    return CheckedPool(findings, dossier)


@step
def check_new_pool(
    champion: Version, eta: Eta, scores: StoredScores, cut: Cut, settings: RethresholdSettings
) -> CheckedPool:
    say_findings(scores.findings)
    before, profile = Dossier.of(champion), scores.profile(eta)
    findings = check_drift(
        profile, before.training, before.pool, cut.threshold, settings.pool_check.limits()
    )
    check_size(cut.pool_rows, profile, settings)
    say_findings(findings)
    return CheckedPool(scores.findings + findings, replace(before, pool=profile))
