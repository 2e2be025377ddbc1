"""The job that checks a pool's rows and scores them, and the passes over those scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import has_errors
from fbetacut.core.columns.contract import FeatureContract
from fbetacut.core.model.sample import Features
from fbetacut.core.model.scores import T
from fbetacut.schemas.pool import check_pool_rows
from fbetacut.schemas.tally import Tally
from fbetacut.stores.work.job import Chunk, Job
from fbetacut.stores.work.shipping import Shipped
from fbetacut.stores.work.workspace import Workspace


@dataclass(frozen=True)
class PoolJob(Job):
    """Without `eta` it only checks. With it, its glimpse holds log-odds in place of scores."""

    weight: str | None
    eta: Shipped | None = None

    def run(self, chunk: Chunk) -> tuple[Tally, FeatureContract]:
        checked, weights, tally = check_pool_rows(chunk.table, chunk.contract, self.weight)
        if has_errors(tally.findings):
            return tally, checked.onward
        features = Features.of(checked)
        if self.eta is None:
            glimpse = chunk.glimpse(features, np.full(len(features), np.nan), weights)
            return tally + Tally(glimpse=glimpse), checked.onward
        kept = pd.DataFrame({"log_odds": (log_odds := self.eta.load().log_odds(features))})
        pieces = chunk.keep("scores", kept if self.weight is None else kept.assign(weight=weights))
        glimpse = chunk.glimpse(features, log_odds, weights)
        return tally + Tally(pieces=pieces, glimpse=glimpse), checked.onward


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
