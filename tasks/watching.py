"""The pool check."""

from contextlib import suppress
from dataclasses import replace

from fbetacut.core.cut import Cut
from fbetacut.core.eta import Eta, FittedEta
from fbetacut.core.experience import Experience
from fbetacut.core.findings import Finding
from fbetacut.core.profile import Glimpse, Profile
from fbetacut.core.sample import Pool
from fbetacut.errors import InputError
from fbetacut.schemas.pool_check import check_drift, check_size
from fbetacut.schemas.settings import RethresholdSettings, TrainSettings
from fbetacut.stores.dossier import Dossier
from fbetacut.stores.registry import Registry, Version
from fbetacut.tasks.step import say_findings, step


@step
def check_pool(
    fitted: FittedEta, pool: Pool, cut: Cut, settings: TrainSettings
) -> tuple[Dossier, list[Finding]]:
    """Returns what later runs will be compared with, too."""
    sample, experience = fitted.out_of_fold.sample, Experience.of(fitted, settings.roles)
    labeled = Glimpse.of(sample.features, experience.scores, sample.weights)
    training = Profile.of(labeled, fitted.eta.contract)
    dossier = Dossier(experience, training, _profile(fitted.eta, pool, cut))
    previous = None
    with suppress(InputError):  # no champion yet; the gate speaks of one that cannot be read
        previous = Dossier.of(Registry(settings.model).resolve()).pool
    findings = check_drift(dossier.pool, training, previous, cut.threshold, settings.pool_check)
    say_findings(findings)
    return dossier, findings


@step
def check_new_pool(
    champion: Version, eta: Eta, pool: Pool, cut: Cut, settings: RethresholdSettings
) -> tuple[Dossier, list[Finding]]:
    before, profile = Dossier.of(champion), _profile(eta, pool, cut)
    findings = check_drift(
        profile, before.training, before.pool, cut.threshold, settings.pool_check
    )
    check_size(cut.pool_rows, profile, settings)
    say_findings(findings)
    return replace(before, pool=profile), findings


def _profile(eta: Eta, pool: Pool, cut: Cut) -> Profile:
    return Profile.of(Glimpse.of(pool.features, cut.pool_scores, pool.weights), eta.contract)
