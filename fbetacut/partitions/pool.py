"""The job that checks a pool's rows and scores them, and the passes over those scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding, has_errors
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.probability.eta import Eta
from fbetacut.core.probability.scores import T
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.work import Chunk, Mapper, PartitionWork
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.tables.pool import check_pool_rows
from fbetacut.schemas.tables.tally import Tally

_PIECES_A_CALL = 16


@dataclass(frozen=True)
class PoolWork(PartitionWork):
    """Without `eta` it only checks. With it, its subsample holds log-odds in place of scores."""

    weight: str | None
    eta: SharedModel | None = None

    def run(self, chunk: Chunk) -> tuple[Tally, FeatureContract]:
        checked, weights, tally = check_pool_rows(chunk.table, chunk.contract, self.weight)
        if has_errors(tally.findings):
            return tally, checked.onward
        features = Features.of(checked)
        if self.eta is None:
            subsample = chunk.subsample(features, np.full(len(features), np.nan), weights)
            return tally + Tally(subsample=subsample), checked.onward
        kept = pd.DataFrame({"log_odds": (log_odds := self.eta.load().log_odds(features))})
        pieces = chunk.keep("scores", kept if self.weight is None else kept.assign(weight=weights))
        subsample = chunk.subsample(features, log_odds, weights)
        return tally + Tally(pieces=pieces, subsample=subsample), checked.onward


@dataclass(frozen=True)
class StoredScores:
    """The `Scores` of a stored pool."""

    tally: Tally
    findings: list[Finding]
    workspace: Workspace
    mapper: Mapper

    def __len__(self) -> int:
        return self.tally.rows

    def total(self, measure: Callable[[Floats, Floats], T]) -> T:
        if not len(self):
            return measure(np.empty(0), np.empty(0))
        files, mean_weight = self.tally.pieces["scores"].files, self.tally.weight / len(self)
        calls = [files[at : at + _PIECES_A_CALL] for at in range(0, len(files), _PIECES_A_CALL)]
        work = partial(measure_pieces, measure, self.workspace, mean_weight)
        return reduce(add, self.mapper(work, calls))

    def subsample(self, eta: Eta) -> Subsample:
        """With log-odds in place of scores."""
        return self.tally.subsample or Subsample.unscored(Features.empty(eta.contract), np.empty(0))

    def profile(self, eta: Eta) -> Profile:
        return Profile.of(self.subsample(eta).calibrated(eta.calibrator), eta.contract)


def measure_pieces(
    measure: Callable[[Floats, Floats], T],
    workspace: Workspace,
    mean_weight: float,
    files: Sequence[str],
) -> T:
    def measure_piece(file: str) -> T:
        rows = workspace.read_rows(file)
        is_weighted = "weight" in rows.column_names
        weights = rows["weight"].to_numpy() / mean_weight if is_weighted else np.ones(len(rows))
        return measure(rows["log_odds"].to_numpy(), weights)

    return reduce(add, map(measure_piece, files))
