"""The pool of a run, which is never held: its rows and their scores stay in partitions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding, raise_on_errors
from fbetacut.core.columns.contract import FeatureContract
from fbetacut.core.judging.profile import Glimpse, Profile
from fbetacut.core.model.eta import Eta
from fbetacut.core.model.sample import Features
from fbetacut.core.model.scores import T
from fbetacut.schemas.pool import pool_findings
from fbetacut.schemas.settings import DataSettings
from fbetacut.schemas.tally import Tally
from fbetacut.stores.work.pool_job import PoolJob, measure_pieces
from fbetacut.stores.work.shipping import Shipped
from fbetacut.stores.work.source import Source
from fbetacut.tasks.step import say, step
from fbetacut.tasks.workers import Workers

_PIECES_A_CALL = 16


@dataclass(frozen=True)
class StoredPool:
    source: Source
    weight: str | None
    workers: Workers

    def check(self, contract: FeatureContract) -> Tally:
        return self.workers.run(PoolJob(self.weight), self.source, contract, "Checking the pool")

    def findings(self, tally: Tally) -> list[Finding]:
        return pool_findings(tally, self.source.name, self.weight, self.source.rows)


@dataclass(frozen=True)
class StoredScores:
    """The `Scores` of a stored pool."""

    tally: Tally
    findings: list[Finding]
    workers: Workers

    def __len__(self) -> int:
        return self.tally.rows

    def total(self, measure: Callable[[Floats, Floats], T]) -> T:
        if not len(self):
            return measure(np.empty(0), np.empty(0))
        files, mean_weight = self.tally.pieces["scores"].files, self.tally.weight / len(self)
        calls = [files[at : at + _PIECES_A_CALL] for at in range(0, len(files), _PIECES_A_CALL)]
        work = partial(measure_pieces, measure, self.workers.workspace, mean_weight)
        return reduce(add, self.workers.map(work, calls))

    def glimpse(self, eta: Eta) -> Glimpse:
        """With log-odds in place of scores."""
        return self.tally.glimpse or Glimpse.unscored(Features.empty(eta.contract), np.empty(0))

    def profile(self, eta: Eta) -> Profile:
        return Profile.of(self.glimpse(eta).calibrated(eta.calibrator), eta.contract)


@step
def score_pool(eta: Eta, pool: StoredPool, settings: DataSettings) -> StoredScores:
    say(f"Scoring {pool.source.rows:,} pool rows")
    contract = eta.contract.stated(settings.read.notations, settings.read.missing)
    job = PoolJob(pool.weight, Shipped.of(eta, pool.workers.workspace))
    tally = pool.workers.run(job, pool.source, contract, "Scoring the pool")
    raise_on_errors(findings := pool.findings(tally))
    return StoredScores(tally, findings, pool.workers)
