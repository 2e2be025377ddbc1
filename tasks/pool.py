"""The pool of a run and its check. Its rows and their scores stay in partitions."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from fbetacut.core.base.findings import Finding, raise_on_errors
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.probability.eta import Eta, FittedEta
from fbetacut.core.screening.views import training_views
from fbetacut.core.threshold.cut import Cut
from fbetacut.errors import InputError
from fbetacut.partitions.pool import PoolWork, StoredScores
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.source import Source
from fbetacut.registry.version_data import VersionData
from fbetacut.registry.versions import Registry, Version
from fbetacut.runtime.step import say, say_findings, step
from fbetacut.runtime.workers import Workers
from fbetacut.schemas.settings.flows import DataSettings, RethresholdSettings, TrainSettings
from fbetacut.schemas.tables.pool import check_drift, check_size, pool_findings
from fbetacut.schemas.tables.tally import Tally
from fbetacut.schemas.tables.training import TrainingData


@dataclass(frozen=True)
class StoredPool:
    source: Source
    roles: Mapping[str, str]
    workers: Workers

    def check(self, contract: FeatureContract) -> Tally:
        return self.workers.run(PoolWork(self.roles), self.source, contract, "Checking the pool")

    def findings(self, tally: Tally) -> list[Finding]:
        return pool_findings(tally, self.source.name, self.roles.get("weight"), self.source.rows)


@step
def score_pool(eta: Eta, pool: StoredPool, settings: DataSettings) -> StoredScores:
    say(f"Scoring {pool.source.rows:,} pool rows")
    contract = eta.contract.stated(settings.read.notations, settings.read.missing)
    work = PoolWork(pool.roles, SharedModel.of(eta, pool.workers.workspace))
    tally = pool.workers.run(work, pool.source, contract, "Scoring the pool")
    raise_on_errors(findings := pool.findings(tally))
    return StoredScores(tally, findings, pool.workers.workspace, pool.workers.map)


@dataclass(frozen=True)
class CheckedPool:
    """`dossier` is what later runs will be compared with."""

    findings: list[Finding]
    version_data: VersionData


@step
def check_pool(
    fitted: FittedEta, data: TrainingData, scores: StoredScores, cut: Cut, settings: TrainSettings
) -> CheckedPool:
    pool, screened, limits = scores.profile(fitted.eta), data.screened, data.pool_limits
    training = training_views(fitted, screened.mismatch, pool, limits)
    training_rows = TrainingRows.of(fitted, screened.roles(settings.roles))
    version_data = VersionData(training_rows, training, pool, cut.misses)
    previous = None
    with suppress(InputError):  # no champion yet; the gate speaks of one that cannot be read
        # Without its scores, which are another model's.
        previous = replace(VersionData.of(Registry(settings.model).resolve()).pool, scores=[])
    findings = check_drift(version_data.pool, training, previous, cut.threshold, limits)
    say_findings(findings)
    return CheckedPool(findings, version_data)


@step
def check_new_pool(
    champion: Version, eta: Eta, scores: StoredScores, cut: Cut, settings: RethresholdSettings
) -> CheckedPool:
    say_findings(scores.findings)
    before, profile = VersionData.of(champion), scores.profile(eta)
    findings = check_drift(
        profile, before.training, before.pool, cut.threshold, settings.pool_check
    )
    check_size(cut.pool_rows, profile, settings)
    say_findings(findings)
    return CheckedPool(scores.findings + findings, replace(before, pool=profile))
