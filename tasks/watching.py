"""The pool check."""

from contextlib import suppress
from dataclasses import dataclass, replace

from fbetacut.core.base.findings import Finding
from fbetacut.core.cutting.cut import Cut
from fbetacut.core.judging.drift import DriftLimits
from fbetacut.core.judging.experience import Experience
from fbetacut.core.judging.profile import Profile
from fbetacut.core.model.eta import Eta, FittedEta
from fbetacut.core.screening.screen import Screened
from fbetacut.core.screening.views import training_views
from fbetacut.errors import InputError
from fbetacut.schemas.pool_check import check_drift, check_size, find_drift
from fbetacut.schemas.settings import RethresholdSettings, ScoreSettings, TrainSettings
from fbetacut.schemas.tally import Tally
from fbetacut.stores.dossier import Dossier
from fbetacut.stores.registry import Registry, Version
from fbetacut.stores.runs import Run
from fbetacut.stores.saved_model import SavedModel
from fbetacut.tasks.notifying import tell
from fbetacut.tasks.pool import StoredScores
from fbetacut.tasks.step import say_findings, step


@dataclass(frozen=True)
class CheckedPool:
    """`dossier` is what later runs will be compared with."""

    findings: list[Finding]
    dossier: Dossier


@step
def check_pool(
    fitted: FittedEta, screened: Screened, scores: StoredScores, cut: Cut, settings: TrainSettings
) -> CheckedPool:
    """A column that leaks differs in the pool too, but that is for the gate to say."""
    ignored = [*settings.pool_check.ignore, *screened.leaks]
    check, pool = (
        settings.pool_check.model_copy(update={"ignore": ignored}),
        scores.profile(fitted.eta),
    )
    training = training_views(fitted, screened.mismatch, pool, DriftLimits(**check.model_dump()))
    experience = Experience.of(fitted, screened.roles(settings.roles))
    dossier = Dossier(experience, training, pool, cut.misses)
    previous = None
    with suppress(InputError):  # no champion yet; the gate speaks of one that cannot be read
        # Without its scores, which are another model's.
        previous = replace(Dossier.of(Registry(settings.model).resolve()).pool, scores=[])
    findings = check_drift(dossier.pool, training, previous, cut.threshold, check)
    say_findings(findings)
    return CheckedPool(findings, dossier)


@step
def check_new_pool(
    champion: Version, eta: Eta, scores: StoredScores, cut: Cut, settings: RethresholdSettings
) -> CheckedPool:
    say_findings(scores.findings)
    before, profile = Dossier.of(champion), scores.profile(eta)
    findings = check_drift(
        profile, before.training, before.pool, cut.threshold, settings.pool_check
    )
    check_size(cut.pool_rows, profile, settings)
    say_findings(findings)
    return CheckedPool(scores.findings + findings, replace(before, pool=profile))


@step
def check_batch(
    run: Run, version: Version, model: SavedModel, tally: Tally, settings: ScoreSettings
) -> list[Finding]:
    """Only warns: the threshold is not solved on a batch, and somebody is waiting for it."""
    findings = []
    with suppress(InputError):  # scoring needs the model alone
        before, rule = Dossier.of(version), model.rule
        if tally.glimpse:
            profile = Profile.of(tally.glimpse, rule.eta.contract)
            findings = find_drift(
                profile, before.training, None, rule.threshold, settings.pool_check
            )
    warnings = [replace(f, severity="warning") if f.severity == "error" else f for f in findings]
    say_findings(warnings)
    if grave := [finding.message for finding in findings if finding.severity == "error"]:
        faults = tell(run, settings, f"The scored rows look broken. {' '.join(grave)}")
        warnings += [Finding("warning", fault) for fault in faults]
    return warnings
