"""The work of `select` on one partition: keep the few rows that could be chosen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags
from fbetacut.core.base.findings import Finding, has_errors
from fbetacut.core.base.hashing import Hashes, HashSet, hash_cells, is_blank
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.labels import read_labels
from fbetacut.core.features.reading import read_features
from fbetacut.core.features.table import Table
from fbetacut.core.gate.training_rows import owners_of
from fbetacut.core.labeling.learning import Chooser
from fbetacut.partitions.pieces import read_pieces
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.work import Chunk, PartitionWork
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.tables import checks
from fbetacut.schemas.tables.scores import check_rows
from fbetacut.schemas.tables.selection import Naming
from fbetacut.schemas.tables.tally import Tally


@dataclass(frozen=True)
class Taken:
    """The rows that have a label or are waiting for one: by their ids, and by their contents."""

    naming: Naming
    ids: HashSet
    contents: HashSet
    missing: tuple[str, ...] = ()

    def has_label(self, frame: pd.DataFrame) -> Flags:
        """In the table's own label column."""
        if self.naming.target not in frame:
            return np.zeros(len(frame), bool)
        return read_labels(frame[self.naming.target], self.missing).is_filled

    def check(self, table: Table) -> list[Finding]:
        if self.naming.id in table.frame:
            return []
        message = checks.missing_column(self.naming.id, "the id; name another with --id", table)
        return [Finding("error", message, table.name)]


def contents_of(frame: pd.DataFrame, contract: FeatureContract, naming: Naming) -> Hashes:
    """Equal for rows that a model cannot tell apart. Without one, for those with equal cells."""
    if not contract.inputs:
        return hash_cells(frame.drop(columns=[naming.id, naming.target], errors="ignore"))
    if contract.is_one_value:
        return naming.keys(frame) if naming.id in frame else HashSet.of().hashes
    read = read_features(Table(frame.reset_index(drop=True), ""), contract)
    return (
        Features.of(read).hashes if len(read.read) == len(contract.inputs) else HashSet.of().hashes
    )


@dataclass(frozen=True)
class ShortlistWork(PartitionWork):
    """`eta` is None before any model."""

    chooser: Chooser
    taken: Taken
    eta: SharedModel | None

    def run(self, chunk: Chunk) -> tuple[Tally, FeatureContract]:
        naming = self.taken.naming
        table = naming.named(chunk.table, chunk.start)
        checked = check_rows(table, chunk.contract, None, chunk.start)
        tally, features = checked.tally + Tally(findings=self.taken.check(table)), checked.features
        if has_errors(tally.findings) or not len(frame := features.frame):
            return tally, checked.onward

        keys = naming.keys(frame)
        if self.eta is None:
            scores, contents = (
                np.full(len(frame), np.nan),
                contents_of(frame, chunk.contract, naming),
            )
        else:
            scores = self.eta.load().predict(features)
            contents = keys if chunk.contract.is_one_value else features.hashes
        is_taken = self.taken.ids.holds(keys) | self.taken.has_label(frame)
        is_copy = self.taken.contents.holds(training_keys(contents))
        if chunk.contract.is_one_value:
            is_copy |= self.taken.contents.holds(owners_of(frame, {"id": naming.id}))
        free = np.flatnonzero(~(is_taken | is_copy) & ~is_blank(keys))
        ranked = self.chooser.rank(scores[free], keys[free], contents[free])
        kept = self.chooser.shortlist(ranked)
        pieces = chunk.keep("ranks", ranked.iloc[kept]) | chunk.keep("rows", frame.iloc[free[kept]])
        nameless = int(np.sum(is_blank(keys)))
        made = Tally(reviewed=int(is_taken.sum()), rejected=nameless, pieces=pieces)
        return tally + made, checked.onward


@dataclass(frozen=True)
class IdWork(PartitionWork):
    """Keeps the hash of each row's id, and whether the row has a label in the table."""

    taken: Taken

    def run(self, chunk: Chunk) -> tuple[Tally, FeatureContract]:
        table = self.taken.naming.named(chunk.table, chunk.start)
        keys, has_label = self.taken.naming.keys(table.frame), self.taken.has_label(table.frame)
        pieces = chunk.keep("ids", pd.DataFrame({"key": keys, "has_label": has_label}))
        findings = [*table.notes, *self.taken.check(table)]
        rows = len(keys) + len(table.bad_rows)
        return Tally(rows=rows, pieces=pieces, findings=findings), chunk.contract


def training_keys(contents: Hashes) -> Hashes:
    """As a version remembers the first copy of each row that it learned from."""
    return pd.util.hash_array(contents)


def merged(tally: Tally, chooser: Chooser, space: Workspace) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ranks and the rows of the whole table's shortlist."""
    pairs: Iterable[tuple[pd.DataFrame, ...]] = zip(
        *(read_pieces(tally.pieces.get(kind), space) for kind in ("ranks", "rows")), strict=True
    )
    best: list[pd.DataFrame] = []
    for pair in pairs:
        both = [pd.concat(each) for each in zip(best, pair, strict=True)] if best else pair
        kept = chooser.shortlist(both[0])
        best = [each.iloc[kept].reset_index(drop=True) for each in both]
    return (best[0], best[1]) if best else (pd.DataFrame(), pd.DataFrame())
