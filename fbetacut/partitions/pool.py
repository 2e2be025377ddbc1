"""The job that checks a pool's rows and scores them, and the passes over those scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import has_errors
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.probability.scores import T
from fbetacut.core.sample import Features
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.work import Chunk, PartitionWork
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.tables.pool import check_pool_rows
from fbetacut.schemas.tables.tally import Tally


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
