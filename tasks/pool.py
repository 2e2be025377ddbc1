"""The pool of a run and its check. Its rows and their scores stay in partitions."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from fbetacut.core.base.findings import Finding, raise_on_errors
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.probability.eta import Eta
from fbetacut.core.procedure import profile_pool, profile_training
from fbetacut.core.result import Result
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


@step
def check_pool(
    result: Result, data: TrainingData, scores: StoredScores, settings: TrainSettings
) -> tuple[Result, VersionData]:
    """The result with the check's findings, and what later runs will be compared with."""
    pool, limits = profile_pool(result.eta, scores), data.pool_limits
    training = profile_training(result, pool, limits)
    previous = None
    with suppress(InputError):  # no champion yet; the gate speaks of one that cannot be read
        # Without its scores, which are another model's.
        previous = replace(VersionData.of(Registry(settings.model).resolve()).pool, scores=[])
    findings = check_drift(pool, training, previous, result.cut.threshold, limits)
    say_findings(findings)
    rows = TrainingRows.of(result.trained.fitted, data.screened.roles(settings.roles))
    return result.with_findings(findings), VersionData(rows, training, pool, result.cut.misses)


@step
def check_new_pool(
    result: Result, champion: Version, scores: StoredScores, settings: RethresholdSettings
) -> tuple[Result, VersionData]:
    say_findings(scores.findings)
    before, pool, cut = VersionData.of(champion), profile_pool(result.eta, scores), result.cut
    findings = check_drift(pool, before.training, before.pool, cut.threshold, settings.pool_check)
    check_size(cut.pool_rows, pool, settings)
    say_findings(findings)
    return result.with_findings(findings), replace(before, pool=pool)
