"""The work of `score` on one partition."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.findings import Finding, has_errors
from fbetacut.core.base.hashing import HashSet, hash_text
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.probability.eta import Eta
from fbetacut.core.probability.reason_wording import reasons_in_words
from fbetacut.core.probability.reasons import Background, contributions, top_reasons
from fbetacut.core.probability.word_reasons import raising_words, with_words
from fbetacut.core.threshold.gain import GainFloor
from fbetacut.core.threshold.rule import DecisionRule
from fbetacut.core.threshold.segmenting import Segmenting
from fbetacut.decisions.record import pack_part
from fbetacut.decisions.repeated_ids import sampled
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.work import Chunk, PartitionWork
from fbetacut.schemas.tables.record import Recorder, as_ids, with_unseen
from fbetacut.schemas.tables.scores import WHY, CheckedRows, added_columns, check_rows, scored_table
from fbetacut.schemas.tables.tally import Pieces, Tally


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
        needs_keys |= weights is not None
        findings = _on_weights(rule, weights, chunk.table.name)
        if not (recorder or needs_keys):
            return Tally(findings=findings)
        id_hashes = np.zeros(len(decisions), np.uint64) if ids is None else hash_text(ids)
        keys, pieces = checked.features.hashes ^ id_hashes, dict[str, Pieces]()
        # An unknown weight counts once, here as in the audit.
        weighed = {} if weights is None else {"weight": np.nan_to_num(weights, nan=1)}
        if needs_keys:
            gains = rule.gains(decisions["score"].to_numpy(), weights)
            keyed = decisions.assign(key=keys, id=id_hashes, reviewed=is_reviewed, gain=gains)
            pieces |= chunk.keep("keys", keyed.assign(**weighed))
        if recorder:
            findings += recorder.check(checked.features.frame, chunk.table.name)
            decided = {**decisions, "threshold": thresholds, "version": self.version, **weighed}
            rows = recorder.entries(ids, decided, checked.features.frame, checked.typed())
            part = pack_part(rows.filter(~is_reviewed) if is_reviewed.any() else rows)
            pieces |= chunk.keep_file("record", "parquet", part)
            pieces |= chunk.keep_file("ids", "ids", sampled(id_hashes, chunk.plan.rows))
        return Tally(key_sum=int(keys.sum(where=~is_reviewed)), pieces=pieces, findings=findings)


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
