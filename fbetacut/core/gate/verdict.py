"""The gate: whether a newly trained model may go live, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import betaincinv

from fbetacut.core.base.arrays import effective_rows
from fbetacut.core.base.findings import counted, quoted
from fbetacut.core.gate.comparison import Comparison, Standing, compare
from fbetacut.core.gate.contest import Candidate, Champion, Contest, hold_contest
from fbetacut.core.gate.segments import worse_sentence
from fbetacut.core.gate.training_rows import SeenRows
from fbetacut.core.settings import Gate
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.solver import optimal_threshold

Outcome = (
    Standing
    | Literal["first", "leak", "no_skill", "under_floor", "older", "incomparable", "new_threshold"]
)

# Corrections touch a few labels. More than this, and the label has come to mean something else.
_MAX_RELABELED = 0.3
_MIN_SEEN_ROWS = 100
# A part of the champion's rows is an older export, unless it is nearly all of them.
_CLEANED = 0.95
_GROUNDS = {"test": "test row", "new_rows": "new row", "out_of_fold": "out-of-fold row"}
_STANDINGS = {
    "better": "Better than the champion",
    "as_good": "As good as the champion",
    "worse": "Worse than the champion",
    "unsure": "Too little evidence against the champion",
}


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    passed: bool
    reason: str
    comparison: Comparison | None = None
    worse_segments: Mapping[str, Comparison] = field(default_factory=dict)

    def metrics(self) -> dict[str, float]:
        if (found := self.comparison) is None:
            return {}
        return {
            "gate_rows": found.rows,
            "gate_gain": found.gain,
            "gate_gain_low": found.low,
            "gate_gain_high": found.high,
        }


def incomparable(cause: str) -> Verdict:
    advice = "If this is another task, give it a name of its own with --model."
    return Verdict("incomparable", False, f"Not comparable with the champion: {cause} {advice}")


def judge(candidate: Candidate, champion: Champion | None, gate: Gate) -> Verdict:
    if candidate.leaks:
        return _rests_on_leaks(candidate.leaks)
    skill = beats_flagging_everyone(candidate)
    if champion is None:
        return (misses_a_floor(candidate) or skill) if skill.passed else skill
    recalled = champion.recall(candidate.sample)
    freshness = _freshness(candidate, champion, recalled)
    if not skill.passed:
        is_excused = freshness > 0 and _is_no_riskier(skill, candidate, recalled, gate)
        if not is_excused:
            return skill
    if missed := misses_a_floor(candidate):
        return missed

    seen, relabeled = int(recalled.seen.sum()), int(recalled.relabeled.sum())
    if seen >= _MIN_SEEN_ROWS and relabeled > _MAX_RELABELED * seen:
        return incomparable(f"{relabeled:,} of the {seen:,} rows they share have another label.")
    beta = candidate.beta
    contest = None if champion.leaks else hold_contest(candidate, champion, recalled)
    if contest is None:
        cause = f"column {quoted(champion.leaks)}" if champion.leaks else "copies of rows"
        reason = f"The champion's figures rest on {cause}, and prove nothing. {skill.reason}"
        return replace(skill, outcome="first" if skill.passed else "no_skill", reason=reason)
    verdict = decide(contest, freshness, gate, beta)
    if candidate.limits and verdict.passed and verdict.outcome != "better":
        # A tight limit leaves so few alerts among the labels that any loss could hide there.
        free = hold_contest(candidate.unlimited(), replace(champion, threshold=None), recalled)
        if free and not (unlimited := decide(free, freshness, gate, beta)).passed:
            reason = f"Within the limits nothing is proven. Without them: {unlimited.reason}"
            verdict = replace(unlimited, reason=reason)
    worse = {**(contest.overall or contest.main).worse, **contest.main.worse}
    if not (worse and candidate.segmenting):
        return verdict
    reason = f"{verdict.reason} {worse_sentence(candidate.segmenting.column, worse, beta)}"
    return replace(verdict, reason=reason, worse_segments=worse)


def beats_flagging_everyone(candidate: Candidate) -> Verdict:
    """Without the limits, which flagging everyone would not keep to either."""
    held_out = candidate.evaluation.held_out
    everyone = np.ones_like(held_out.flags)
    found = compare(held_out.free_flags, everyone, held_out.sample, held_out.rows, candidate.beta)
    figures = _figures(found, "held-out row", candidate.beta)
    figures = f"without the limits, {figures}" if candidate.limits else figures
    if candidate.evaluation.unknown:
        figures = f"on the labeled rows, which may flatter both, {figures}"
    if found.low > 0:
        return Verdict("first", True, f"Beats flagging everyone: {figures}", found)
    reason = f"Not shown to beat flagging everyone: {figures}"
    if (share := held_out.free_flags.mean()) > 0.8:
        reason += f" Its best rule flags nearly everyone ({share:.0%}): the features say little."
    return Verdict("no_skill", False, reason, found)


def misses_a_floor(candidate: Candidate) -> Verdict | None:
    """The cut meets the floors in expectation; held-out labels may still prove it short."""
    limits, evaluation = candidate.limits, candidate.evaluation
    held_out, has_budget = evaluation.held_out, limits.daily_share or limits.max_share
    floors = {
        "precision": (limits.min_precision, effective_rows(held_out.weights[held_out.flags])),
        "recall": (limits.min_recall, effective_rows(held_out.weights[held_out.labels])),
    }
    for name, (floor, rows) in floors.items():
        if floor is None or (has_budget and not rows):
            continue
        found = "no held-out row is flagged, and an empty alert list is no pass"
        if rows:
            measured, bounds = getattr(evaluation.measured, name) or 0, evaluation.intervals[name]
            # The bootstrap of a few rows that all went wrong has no spread; the exact bound has.
            exact = betaincinv(measured * rows + 1, (1 - measured) * rows + 1e-9, 0.95)
            if (most := max(exact, bounds[1] if bounds else 0)) >= floor:
                continue
            found = f"held-out rows show {measured:.3f}, and rule out more than {most:.3f}"
        return Verdict("under_floor", False, f"limits.min_{name} cannot be met: {found}.")
    return None


def decide(contest: Contest, freshness: int, gate: Gate, beta: float) -> Verdict:
    """`freshness` is above 0 for newer labels than the champion's, and below 0 for older ones."""
    found, noun = contest.main, _GROUNDS[contest.ground]
    standing = found.standing(gate.tolerance)
    widest = contest.overall or found
    # A few new rows can miss a loss that all the rows show, so then all of them decide.
    if standing == "unsure" and widest is not found:
        found, noun = widest, "out-of-fold row"
        standing = "worse" if found.standing(gate.tolerance) == "worse" else "unsure"
    reason = f"{_STANDINGS[standing]}: {_figures(found, noun, beta)}"

    if standing in ("better", "worse"):
        return Verdict(standing, standing == "better", reason, found)
    if freshness < 0:
        return Verdict("older", False, f"{reason} Its labels are older or fewer.", found)
    if standing == "as_good":
        return Verdict(standing, True, reason, found)
    passed, why = _when_unsure(found.gain, freshness > 0, gate)
    return Verdict(standing, passed, f"{reason} {why}", found)


def _rests_on_leaks(leaks: Mapping[str, str]) -> Verdict:
    named = " ".join(f"Column {name!r} gives the label away: {why}." for name, why in leaks.items())
    reason = (
        f"{named} It seems to be filled in after the outcome, so leave it out with --drop. If it "
        "is known when rows are scored, list it under learning.trusted_columns in the job file."
    )
    return Verdict("leak", False, reason)


def _is_no_riskier(skill: Verdict, candidate: Candidate, recalled: SeenRows, gate: Gate) -> bool:
    """For a candidate that measures above flagging everyone, but not beyond doubt.

    Under drift, waiting for proof keeps a champion that is as weak, and staler.
    """
    if gate.when_unsure == "keep" or candidate.evaluation.method != "forward_in_time":
        return False
    if skill.comparison is None or skill.comparison.gain <= 0:
        return False
    # Out of fold on both sides: on new rows the champion is fresher than the candidate's folds.
    held_out = candidate.evaluation.held_out
    scores = np.where(recalled.seen, recalled.scores, np.nan)[held_out.rows]
    weights = np.where(np.isnan(scores), 0, held_out.weights)
    if not weights.any():
        return False
    scores = np.nan_to_num(scores)
    flags = scores > optimal_threshold(scores, candidate.beta, weights)
    ours, theirs = (
        measure(rule, held_out.labels, weights, candidate.beta).fscore or 0.0
        for rule in (held_out.free_flags, flags)
    )
    return ours >= theirs - gate.unsure_loss


def _when_unsure(gain: float, is_fresher: bool, gate: Gate) -> tuple[bool, str]:
    if gate.when_unsure != "fresher":
        return gate.when_unsure == "promote", f"gate.when_unsure is {gate.when_unsure!r}."
    if not is_fresher:
        measured = "no lower" if gain >= 0 else "lower"
        return gain >= 0, f"It has no new labels, and measures {measured}."
    if gain >= -gate.unsure_loss:
        return True, "It has learned from newer labels, which decides."
    return False, f"It has newer labels, but measures {-gain:.3f} lower (gate.unsure_loss)."


def _freshness(candidate: Candidate, champion: Champion, recalled: SeenRows) -> int:
    sample, before = candidate.sample, champion.training_rows
    if sample.times is not None and sample.times.max() < before.latest_time:
        return -1
    if not recalled.seen.all() or recalled.relabeled.any() or recalled.rescored.any():
        return 1
    rows = len(sample.originals.kept) if sample.originals else len(sample)
    return -1 if rows < _CLEANED * len(before.keys) else 0


def _figures(found: Comparison, noun: str, beta: float) -> str:
    hidden = "These rows rule out a loss."
    if found.hidden_loss:
        hidden = f"These rows could hide a loss of up to {found.hidden_loss:.3f}."
    return (
        f"F{beta:g} {found.fscore:.3f} against {found.rival_fscore:.3f} on "
        f"{counted(found.rows, noun)} (difference {found.gain:+z.3f}, 90% interval "
        f"{found.low:+z.3f} to {found.high:+z.3f}). {hidden}"
    )
