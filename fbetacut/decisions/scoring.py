"""The work of `score` on one partition, and the scored batch that is read back from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.findings import Finding, has_errors
from fbetacut.core.base.hashing import Hashes, HashSet, hash_text
from fbetacut.core.features import values
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.figures import WeightCaught
from fbetacut.core.probability.eta import Eta
from fbetacut.core.probability.reason_wording import reasons_in_words
from fbetacut.core.probability.reasons import Background, contributions, top_reasons
from fbetacut.core.probability.word_reasons import raising_words, with_words
from fbetacut.core.threshold.gain import GainFloor
from fbetacut.core.threshold.rule import DecisionRule
from fbetacut.core.threshold.segmenting import Segmenting
from fbetacut.decisions.record import pack_part
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.work import Chunk, PartitionWork
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.tables.record import Recorder, as_ids, with_unseen
from fbetacut.schemas.tables.scores import WHY, CheckedRows, added_columns, check_rows, scored_table
from fbetacut.schemas.tables.tally import Pieces, Tally

_IDS_AT_ONCE = 12_000_000


@dataclass(frozen=True)
class ScoreWork(PartitionWork):
    """`with_rows` is for where order alone cannot tie a score to its row.

    `recorder` is None where nothing is recorded, and `background` where no reasons are wanted.
    `reviewed` ids are not flagged, nor recorded: the decision that led to their review stands.
    """

    eta: SharedModel
    threshold: float
    beta: float
    version: int
    id_column: str | None
    may_reject: bool
    with_rows: bool
    needs_id: bool = False
    has_budget: bool = False
    recorder: Recorder | None = None
    background: Background | None = None
    reasons: int = 0
    reviewed: HashSet | None = None
    gain_floor: GainFloor | None = None
    weight: str | None = None
    copied: tuple[str, ...] = ()
    is_ranked: bool = False
    segmenting: Segmenting | None = None

    def run(self, chunk: Chunk) -> tuple[Tally, FeatureContract]:
        checked = check_rows(
            chunk.table, chunk.contract, self.id_column, chunk.start, self.needs_id, self.copied
        )
        if has_errors(checked.tally.findings) or (checked.tally.rejected and not self.may_reject):
            return checked.tally, checked.onward

        rule = DecisionRule(
            self.eta.load(),
            self.threshold,
            self.beta,
            self.gain_floor,
            self.weight,
            self.segmenting,
        )
        thresholds = rule.thresholds(checked.features.frame, checked.onward)
        decisions = rule.decide(checked.features, thresholds)
        is_reviewed = np.zeros(len(decisions), bool)
        if self.reviewed is not None and checked.ids is not None:
            is_reviewed = self.reviewed.holds(hash_text(as_ids(checked.ids)))
            decisions["flag"] = decisions["flag"].mask(is_reviewed, 0)
        scored = scored_table(
            checked,
            decisions,
            self.version,
            with_rows=self.with_rows,
            copied=self.copied,
            added=added_columns(self.reasons, self.is_ranked),
        )
        if self.background is not None:
            flagged = np.flatnonzero(decisions["flag"])
            scored = scored.join(
                _reasons(rule.eta, self.background, checked, flagged, self.reasons)
            )
        pieces = chunk.keep("scores", scored)
        if self.may_reject and (checked.tally.rejected or not chunk.start):  # at least a header
            pieces |= chunk.keep("rejects", checked.rejects)

        scores = decisions["score"].to_numpy()
        subsample = chunk.subsample(checked.features, scores, np.ones(len(scores)))
        made = Tally(flagged=int(decisions["flag"].sum()), pieces=pieces, subsample=subsample)
        made += Tally(reviewed=int(is_reviewed.sum()))
        made += self._enter(chunk, checked, rule, decisions, thresholds, is_reviewed)
        return checked.tally + made, checked.onward

    def _enter(
        self,
        chunk: Chunk,
        checked: CheckedRows,
        rule: DecisionRule,
        decisions: pd.DataFrame,
        thresholds: Floats | float,
        is_reviewed: Flags,
    ) -> Tally:
        """What the record, the budget and the rank need: the rows' entries, and a key for each."""
        ids = None if checked.ids is None else as_ids(checked.ids)
        recorder = None if ids is None else self.recorder
        weights = rule.weights(checked.features.frame, checked.onward)
        needs_keys = self.has_budget or self.is_ranked or self.reviewed is not None
        findings = _on_weights(rule, weights, chunk.table.name)
        if not (recorder or needs_keys or weights is not None):
            return Tally(findings=findings)
        id_hashes = np.uint64(0) if ids is None else hash_text(ids)
        keys = checked.features.hashes ^ id_hashes
        # An unknown weight counts once, here as in the audit.
        weighed = {} if weights is None else {"weight": np.nan_to_num(weights, nan=1)}
        gains = rule.gains(decisions["score"].to_numpy(), weights)
        keyed = decisions.assign(key=keys, id=id_hashes, reviewed=is_reviewed, gain=gains)
        pieces = chunk.keep("keys", keyed.assign(**weighed))
        if recorder:
            findings += recorder.check(checked.features.frame, chunk.table.name)
            decided = decisions.assign(threshold=thresholds, version=self.version, **weighed)
            rows = recorder.entries(ids, decided, checked.features.frame, checked.typed())
            rows = rows[~is_reviewed] if is_reviewed.any() else rows
            part = pack_part(pa.Table.from_pandas(rows, preserve_index=False, nthreads=1))
            chunk.plan.workspace.write(file := f"{chunk.name}.parquet", part)
            pieces["record"] = Pieces(files=[file])
        return Tally(key_sum=int(keys[~is_reviewed].sum()), pieces=pieces, findings=findings)


def _reasons(
    eta: Eta, background: Background, checked: CheckedRows, rows: Indices, count: int
) -> pd.DataFrame:
    own, typed = checked.features.take(rows), checked.typed().iloc[rows]
    top = top_reasons(contributions(eta, background, own).set_axis(own.frame.index), count)
    shown = pd.DataFrame({name: with_unseen(typed[name], own.frame[name]) for name in typed})
    words, typical = raising_words(eta, own), background.typical(eta.contract)
    why = reasons_in_words(top, shown, eta.contract.inputs, typical, words)
    return with_words(top, words).assign(**{WHY: why})


def _on_weights(rule: DecisionRule, weights: Floats | None, source: str) -> list[Finding]:
    if weights is None and rule.gain_floor:
        message = (
            f"There is no weight column {rule.weight!r}, so the alerts go to the highest scores, "
            "and not to the most weight. Add it."
        )
    elif weights is not None and np.isnan(weights).any():
        message = (
            f"Column {rule.weight!r} holds weights that are blank, negative or no number. Those "
            "rows are flagged by their score, and otherwise weigh 1."
        )
    else:
        return []
    return [Finding("warning", message, source)]


@dataclass(frozen=True)
class ScoredBatch:
    """`kept` holds the positions of the flags that a budget has left, if it took any away."""

    tally: Tally
    workspace: Workspace
    kept: Indices | None = None
    recorded: int = 0

    @property
    def scored(self) -> int:
        return self.tally.rows - self.tally.rejected

    @property
    def flagged(self) -> int:
        return self.tally.flagged if self.kept is None else len(self.kept)

    @property
    def has_weights(self) -> bool:
        return "weight" in self.tally.pieces.get("keys", Pieces()).dtypes

    @property
    def digest(self) -> str:
        """The same for the same rows, in any order and any file format."""
        return f"{self.tally.key_sum % 2**64:016x}"

    def scores(self) -> Iterator[pd.DataFrame]:
        return self.within_budget(read_pieces(self.tally.pieces["scores"], self.workspace))

    def rejects(self) -> Iterator[pd.DataFrame]:
        return read_pieces(self.tally.pieces.get("rejects"), self.workspace)

    def keys(self) -> Iterator[pd.DataFrame]:
        return read_pieces(self.tally.pieces["keys"], self.workspace)

    def id_hashes(self) -> Iterator[Hashes]:
        return (keys["id"].to_numpy() for keys in self.keys())

    def subjects(self) -> Iterator[pd.DataFrame]:
        """An alert is about its row's id. With no id, it is known again only in the same batch."""
        blank, batch = hash_text(pd.Series([""]))[0], np.uint64(int(self.digest, 16))
        for keys in self.keys():
            ids, nameless = keys["id"].to_numpy(), keys["key"].to_numpy() ^ batch
            yield keys.assign(subject=np.where((ids == 0) | (ids == blank), nameless, ids))

    def within_budget(self, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        start = 0
        for frame in frames:
            if self.kept is not None:
                is_kept = np.isin(np.arange(start, start := start + len(frame)), self.kept)
                frame["flag"] = is_kept.astype("int64")
                # Not the user's own columns, which come before the flag.
                for reason in frame.loc[:, "flag":].filter(regex=rf"^(reason_\d+|{WHY})$"):
                    frame[reason] = frame[reason].where(is_kept)
            yield frame

    def weight_caught(self) -> WeightCaught | None:
        """Of the rows that have no verdict yet. None if the table has no weights."""
        if not self.has_weights:
            return None
        sums = np.zeros(2)
        for keys in self.within_budget(self.keys()):
            expected = (keys["score"] * keys["weight"].fillna(1)).mask(keys["reviewed"], 0)
            sums += np.bincount(keys["flag"], expected, 2)
        return WeightCaught(missed=sums[0], caught=sums[1])

    def repeated_ids(self) -> int:
        """A blank is a repeat. Of a huge batch only a share of the ids is looked at."""
        share = 1 + self.scored // _IDS_AT_ONCE
        hashes = self.id_hashes()
        ids = np.concatenate([hash_text(pd.Series([""])), *(h[h % share == 0] for h in hashes)])
        ids.sort()
        return int(np.sum(ids[1:] == ids[:-1]))


def _as_written(column: pd.Series) -> pd.Series:
    """Categories of text keep their spaces."""
    is_text = column.dtype == "category" and column.cat.categories.dtype == "str"
    return column.astype("str") if is_text else values.as_text(column, frozenset())


def read_pieces(pieces: Pieces | None, workspace: Workspace) -> Iterator[pd.DataFrame]:
    """In order, and all with the same columns and types."""
    if pieces is None:
        return
    for file in pieces.files:
        frame = workspace.read_rows(file).to_pandas(use_threads=False)
        frame = frame.reindex(columns=list(pieces.dtypes))
        for name, dtype in pieces.dtypes.items():
            if dtype in ("str", None) and frame[name].dtype != "str":
                frame[name] = _as_written(frame[name])
            elif dtype is not None and str(frame[name].dtype) != dtype:  # it holds only gaps
                frame[name] = pd.Series(index=frame.index, dtype=dtype)
        yield frame
