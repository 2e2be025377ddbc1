"""Choose the rows on which a candidate meets the champion, each predicted without itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.strata import matched_weights
from fbetacut.core.evaluation.held_out import Evaluation
from fbetacut.core.gate.comparison import Comparison, compare, steadied
from fbetacut.core.gate.segments import worse_segments
from fbetacut.core.gate.training_rows import SeenRows, TrainingRows
from fbetacut.core.probability.eta import Eta, FittedEta
from fbetacut.core.sample import Sample
from fbetacut.core.settings import NO_LIMITS, Limits
from fbetacut.core.threshold.gain import GainFloor, row_thresholds
from fbetacut.core.threshold.limits import Limited
from fbetacut.core.threshold.segmenting import Segmenting
from fbetacut.core.threshold.solver import MIN_POOL, optimal_threshold
from fbetacut.core.threshold.weighted_limits import limit_rows
from fbetacut.errors import InputError

Ground = Literal["test", "new_rows", "out_of_fold"]
Refit = Callable[[Sample], FittedEta]

_FEW_ROWS, _NEARLY_ALL = 10, 0.85
_RAKINGS = 3


@dataclass(frozen=True)
class Candidate:
    """`refit` runs the candidate's recipe on a part of its rows.

    `leaks` holds the columns that give its label away, each with the evidence.
    """

    fitted: FittedEta
    evaluation: Evaluation
    beta: float
    refit: Refit
    limits: Limits = NO_LIMITS
    leaks: Mapping[str, str] = field(default_factory=dict)
    segmenting: Segmenting | None = None

    @property
    def sample(self) -> Sample:
        return self.fitted.out_of_fold.as_pool

    def unlimited(self) -> "Candidate":
        rows = self.evaluation.held_out
        evaluation = replace(self.evaluation, held_out=replace(rows, flags=rows.free_flags))
        return replace(self, evaluation=evaluation, limits=NO_LIMITS)


@dataclass(frozen=True)
class Champion:
    """`threshold` and `gain_floor` are for today's pool and β, where a test set and a pool ask.

    It flags by `live_threshold` and `live_floor`, and that took `flagged_share` of its pool.
    `pool_scores` are evenly spaced quantiles of its scores there.
    """

    eta: Eta
    training_rows: TrainingRows
    roles: Mapping[str, str]
    threshold: float | None = None
    live_threshold: float = 1.0
    flagged_share: float = 1.0
    leaks: Sequence[str] = ()
    pool_scores: Sequence[float] = ()
    gain_floor: GainFloor | None = None
    live_floor: GainFloor | None = None
    segmenting: Segmenting | None = None

    def recall(self, sample: Sample) -> SeenRows:
        return self.training_rows.recall(self.eta, sample, self.roles)

    def flags(self, recalled: SeenRows, sample: Sample) -> Flags:
        if (own := self.segmenting) and own.decides(frame := sample.features.frame):
            return recalled.scores > own.row_thresholds(frame, self.live_threshold)
        stakes = sample.rows.stakes
        return recalled.scores > row_thresholds(self.live_threshold, self.live_floor, stakes)

    def has_chosen(self, recalled: SeenRows, sample: Sample) -> bool:
        """Whether the rows that are new to it got their labels because it flagged them."""
        flags = self.flags(recalled, sample)[~recalled.seen]
        if len(flags) < _FEW_ROWS or flags.mean() < _NEARLY_ALL:
            return False
        return bool(flags.mean() > self.flagged_share + 0.25)


@dataclass(frozen=True)
class Contest:
    """`overall` is the comparison on every labeled row, where `main` is on the new ones only."""

    ground: Ground
    main: Comparison
    overall: Comparison | None = None


def hold_contest(candidate: Candidate, champion: Champion, recalled: SeenRows) -> Contest | None:
    """`recalled` is the champion's view of the candidate's training rows.

    None where the champion's scores on them rest on copies, and prove nothing.
    """
    if candidate.evaluation.method == "test":
        return Contest("test", _on_test(candidate, champion, recalled))

    candidate = _weighted_for_both(candidate, champion, recalled)
    sample, beta = candidate.sample, candidate.beta
    ours, like_pool = candidate.fitted.held_out_scores, candidate.fitted.out_of_fold.like_pool
    scored = ~np.isnan(ours) & ~np.isnan(recalled.scores)
    if (
        recalled.flattered.any()
        and np.sum(scored & ~recalled.related) < recalled.flattered.sum() / 4
    ):
        return None
    # The champion has an edge on the relatives of its rows; they count only if nothing else does.
    fair = scored & ~recalled.related
    fair = fair if fair.any() else scored

    def on(rows: Flags, scores: Floats = ours, pool: Flags = scored) -> Comparison:
        flags, rival = (
            each[rows] > _solve(each, pool, candidate).thresholds(sample.stakes_of(rows))
            for each in (scores, recalled.scores)
        )
        found = compare(flags, rival, sample, at := np.flatnonzero(rows), beta)
        both = np.column_stack([scores[at], recalled.scores[at]])
        found = _by_segment(found, candidate, champion, [flags, rival], both, sample, at)
        if like_pool is None:
            return found
        return steadied(found, [flags, rival], both, sample, at, beta)

    new = fair & ~recalled.seen
    # On rows that it chose the champion misses nothing, so they count only among all the others.
    is_chosen = champion.has_chosen(recalled, sample)
    if not new.any() or (like_pool and (is_chosen or not sample.runs_forward)):
        return Contest("out_of_fold", on(fair))
    if is_chosen and (old := fair & recalled.seen).sum() >= _FEW_ROWS:
        return Contest("out_of_fold", on(old, pool=old))
    if sample.times is not None and (later := new & (sample.times > _latest(champion))).any():
        # Earlier rows have no say, in the cuts or in an overall comparison: under drift they would
        # only show whose folds were cut more luckily.
        pool = later if later.sum() >= MIN_POOL else scored
        return Contest("new_rows", on(later, _from_the_past(candidate, later, ours), pool))
    return Contest("new_rows", on(new), on(fair) if new.sum() < fair.sum() else None)


def _weighted_for_both(candidate: Candidate, champion: Champion, recalled: SeenRows) -> Candidate:
    """`select` took the rows that the champion was least sure of, and so made it look poor.

    Weights mend that once each model's scores are spread as they are in its pool.
    """
    held_out, ours = candidate.fitted.out_of_fold, candidate.fitted.held_out_scores
    like_pool, theirs = held_out.like_pool, np.array(champion.pool_scores)
    if like_pool is None or not (held_out.sample.labeling.is_chosen.any() and len(theirs)):
        return candidate
    rows = np.flatnonzero(~np.isnan(ours + recalled.scores) & (like_pool.weights > 0))
    if len(rows) < _FEW_ROWS:
        return candidate
    weights, own = np.zeros(len(ours)), like_pool.weights[rows]
    weights[rows] = own
    for _ in range(_RAKINGS):
        weights[rows] = matched_weights(weights[rows], ours[rows], own, ours[rows])
        weights[rows] = matched_weights(
            weights[rows], recalled.scores[rows], np.ones(len(theirs)), theirs
        )
    held_out = replace(held_out, like_pool=replace(like_pool, weights=weights))
    return replace(candidate, fitted=replace(candidate.fitted, out_of_fold=held_out))


def _on_test(candidate: Candidate, champion: Champion, recalled: SeenRows) -> Comparison:
    held_out, beta = candidate.evaluation.held_out, candidate.beta
    scores = champion.recall(held_out.sample).scores  # today's test may hold its training rows
    if champion.threshold is None:
        rule = _solve(recalled.scores, ~np.isnan(recalled.scores), candidate)
    else:
        rule = Limited(champion.threshold, gain_floor=champion.gain_floor)
    rows = np.flatnonzero(~np.isnan(scores))
    rival = scores[rows] > rule.thresholds(held_out.sample.stakes_of(rows))
    found = compare(flags := held_out.flags[rows], rival, held_out.sample, rows, beta)
    both = np.column_stack([held_out.scores[rows], scores[rows]])
    return _by_segment(found, candidate, champion, [flags, rival], both, held_out.sample, rows)


def _by_segment(
    found: Comparison,
    candidate: Candidate,
    champion: Champion,
    rules: Sequence[Flags],
    scores: Floats,
    sample: Sample,
    rows: Indices,
) -> Comparison:
    """Each flags as it would when live, by its segments' thresholds too. `scores` is rows × 2."""
    if (segmenting := candidate.segmenting) is None:
        return found
    frame, weights, beta = sample.features.frame.iloc[rows], sample.weights[rows], candidate.beta
    rules = [
        own.flag_again(flags, each, weights, frame, beta) if own else flags
        for own, flags, each in zip((segmenting, champion.segmenting), rules, scores.T, strict=True)
    ]
    return replace(found, worse=worse_segments(segmenting, rules, sample, rows, beta))


def _solve(scores: Floats, rows: Flags, candidate: Candidate) -> Limited:
    """θ̂ within the limits, on the candidate's rows with their labels erased."""
    if not (weights := candidate.sample.weights[rows]).any():
        return Limited(1.0)
    theta = optimal_threshold(scores[rows], candidate.beta, weights)
    stakes = candidate.sample.stakes_of(rows)
    return limit_rows(theta, scores[rows], weights, stakes, candidate.limits, candidate.beta)


def _latest(champion: Champion) -> float:
    return champion.training_rows.latest_time if "time" in champion.roles else np.inf


def _from_the_past(candidate: Candidate, later: Flags, out_of_fold: Floats) -> Floats:
    """Scores by the candidate's recipe, trained at least up to the first of the later rows.

    The folds stop learning a sixth of the history early. Under drift that would lose to any
    recent champion, and keep it live until it is as stale as they are.
    """
    sample, ours = candidate.fitted.out_of_fold.sample, candidate.fitted.out_of_fold
    assert sample.times is not None
    past = sample.times < sample.times[later].min()
    if sample.groups is not None:
        past &= ~np.isin(sample.groups, sample.groups[later])
    is_behind = np.zeros_like(later)
    for fold in ours.folds:
        is_behind[fold.test] = later[fold.test] & (len(fold.train) < past.sum())
    if not is_behind.any():
        return out_of_fold
    try:
        fitted = candidate.refit(sample.take(np.flatnonzero(past)))
    except InputError:  # too few periods or positives lie before them
        return out_of_fold
    alike = replace(fitted.out_of_fold, recent=ours.recent, prior_change=ours.prior_change)
    rows, scores = np.flatnonzero(is_behind), out_of_fold.copy()
    features = sample.features.take(rows).under(fitted.eta.contract)
    scores[rows] = alike.calibrate(alike.rows)(fitted.eta.log_odds(features))
    return scores
