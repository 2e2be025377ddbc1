"""The job of `score`, and the reading back of what it has made."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from fbetacut.core.base.findings import has_errors
from fbetacut.core.base.hashing import hash_text
from fbetacut.core.columns import values
from fbetacut.core.columns.contract import FeatureContract
from fbetacut.core.cutting.rule import DecisionRule
from fbetacut.core.model.reasons import Background, contributions, top_reasons
from fbetacut.schemas.record import Entries, as_ids
from fbetacut.schemas.scores import Screened, scored_table, screen_rows
from fbetacut.schemas.tally import Pieces, Tally
from fbetacut.stores.record import pack_part
from fbetacut.stores.work.job import Chunk, Job
from fbetacut.stores.work.shipping import Shipped
from fbetacut.stores.work.workspace import Workspace


@dataclass(frozen=True)
class BatchJob(Job):
    """`with_rows` is for where order alone cannot tie a score to its row.

    `entries` is None where nothing is recorded, and `background` where no reasons are wanted.
    """

    eta: Shipped
    threshold: float
    beta: float
    version: int
    id_column: str | None
    may_reject: bool
    with_rows: bool
    needs_id: bool = False
    has_budget: bool = False
    entries: Entries | None = None
    background: Background | None = None
    reasons: int = 0

    def run(self, chunk: Chunk) -> tuple[Tally, FeatureContract]:
        screened = screen_rows(
            chunk.table, chunk.contract, self.id_column, chunk.start, self.needs_id
        )
        if has_errors(screened.tally.findings) or (screened.tally.rejected and not self.may_reject):
            return screened.tally, screened.onward

        rule = DecisionRule(self.eta.load(), self.threshold, self.beta)
        decisions = rule.decide(screened.features)
        scored = scored_table(screened, decisions, self.version, with_rows=self.with_rows)
        if self.background is not None:
            flagged = decisions["flag"].to_numpy() == 1
            found = contributions(rule.eta, self.background, screened.features.matrix[flagged])
            scored = scored.join(top_reasons(found.set_axis(scored.index[flagged]), self.reasons))
        pieces = chunk.keep("scores", scored)
        if self.may_reject and (screened.tally.rejected or not chunk.start):  # at least a header
            pieces |= chunk.keep("rejects", screened.rejects)

        scores = decisions["score"].to_numpy()
        glimpse = chunk.glimpse(screened.features, scores, np.ones(len(scores)))
        made = Tally(flagged=int(decisions["flag"].sum()), pieces=pieces, glimpse=glimpse)
        return screened.tally + made + self._enter(chunk, screened, decisions), screened.onward

    def _enter(self, chunk: Chunk, screened: Screened, decisions: pd.DataFrame) -> Tally:
        """What the record and the budget need: the rows' entries, and a key for each."""
        ids = None if screened.ids is None else as_ids(screened.ids)
        entries = None if ids is None else self.entries
        if not (entries or self.has_budget):
            return Tally()
        id_hashes = np.uint64(0) if ids is None else hash_text(ids)
        keys = screened.features.hashes ^ id_hashes
        pieces = chunk.keep("keys", decisions.assign(key=keys, id=id_hashes))
        findings = []
        if entries:
            findings = entries.check(screened.features.frame, chunk.table.name)
            decided = decisions.assign(threshold=self.threshold, version=self.version)
            if (weights := entries.weights(screened.features.frame, screened.onward)) is not None:
                decided["weight"] = weights
            rows = entries.of(ids, decided, screened.features.frame, screened.typed())
            part = pack_part(pa.Table.from_pandas(rows, preserve_index=False, nthreads=1))
            chunk.plan.workspace.write(file := f"{chunk.name}.parquet", part)
            pieces["record"] = Pieces(files=[file])
        return Tally(key_sum=int(keys.sum()), pieces=pieces, findings=findings)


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
