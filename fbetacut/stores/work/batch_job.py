"""The job of `score`, and the reading back of what it has made."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core import values
from fbetacut.core.contract import FeatureContract
from fbetacut.core.findings import has_errors
from fbetacut.core.rule import DecisionRule
from fbetacut.schemas.scores import scored_table, screen_rows
from fbetacut.schemas.tally import Pieces, Tally
from fbetacut.stores.work.job import Chunk, Job
from fbetacut.stores.work.shipping import Shipped
from fbetacut.stores.work.workspace import Workspace


@dataclass(frozen=True)
class BatchJob(Job):
    """`with_rows` is for where order alone cannot tie a score to its row."""

    eta: Shipped
    threshold: float
    beta: float
    version: int
    id_column: str | None
    may_reject: bool
    with_rows: bool

    def run(self, chunk: Chunk) -> tuple[Tally, FeatureContract]:
        screened = screen_rows(chunk.table, chunk.contract, self.id_column, chunk.start)
        if has_errors(screened.tally.findings) or (screened.tally.rejected and not self.may_reject):
            return screened.tally, screened.onward

        rule = DecisionRule(self.eta.load(), self.threshold, self.beta)
        decisions = rule.decide(screened.features)
        scored = scored_table(screened, decisions, self.version, with_rows=self.with_rows)
        pieces = chunk.keep("scores", scored)
        if self.may_reject and (screened.tally.rejected or not chunk.start):  # at least a header
            pieces |= chunk.keep("rejects", screened.rejects)

        scores = decisions["score"].to_numpy()
        glimpse = chunk.glimpse(screened.features, scores, np.ones(len(scores)))
        made = Tally(flagged=int(decisions["flag"].sum()), pieces=pieces, glimpse=glimpse)
        return screened.tally + made, screened.onward


def read_pieces(pieces: Pieces | None, workspace: Workspace) -> Iterator[pd.DataFrame]:
    """In order, and all with the same columns and types."""
    if pieces is None:
        return
    for file in pieces.files:
        frame = workspace.read_rows(file).to_pandas(use_threads=False)
        frame = frame.reindex(columns=list(pieces.dtypes))
        for name, dtype in pieces.dtypes.items():
            if dtype in ("str", None) and frame[name].dtype != "str":
                frame[name] = values.as_text(frame[name], frozenset())
            elif dtype is not None and str(frame[name].dtype) != dtype:  # it holds only gaps
                frame[name] = pd.Series(index=frame.index, dtype=dtype)
        yield frame
