"""Step two of the procedure: solve θ̂ on the unlabeled pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.eta import Eta, OutOfFold
from fbetacut.core.probability.scores import Scores, ScoresInMemory, T, scores_of
from fbetacut.core.sample import Pool
from fbetacut.core.settings import NO_LIMITS, Limit, Limits
from fbetacut.core.threshold.forecast import Forecast, expected_performance, forecast, spanning
from fbetacut.core.threshold.gain import GainFloor
from fbetacut.core.threshold.limits import Limited, limit_pool
from fbetacut.core.threshold.misses import NO_MISSES, Misses, walk_forward
from fbetacut.core.threshold.segmenting import Segmenting
from fbetacut.core.threshold.solver import ratio, stands_alone
from fbetacut.core.threshold.summary import ScoreSummary, Split
from fbetacut.core.threshold.weighted_limits import limit_weighted_pool

# More than a bin's running total can be off by.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Cut:
    """`threshold` is θ̂, unless `binding` names a limit that moved it from `free_threshold`.

    `solved_on` sums up the pool and any top-up. `summary` is what the forecast and the limits speak
    of: the pool alone, unless it is too small to stand for anything.

    `mean_weight` is that of a pool that stands alone, and whose rows differ in weight. If a budget
    binds there, the `gain_floor` decides on rows that have a weight.
    """

    threshold: float
    beta: float
    summary: ScoreSummary
    solved_on: ScoreSummary
    calibrator: Sigmoid
    pool_rows: int
    pool_flagged: int
    top_up_rows: int
    limits: Limits
    binding: Limit | None
    free_threshold: float
    free_fscore: float
    seed: int
    other_odds: float = 0.0
    misses: Misses = NO_MISSES
    mean_weight: float | None = None
    gain_floor: GainFloor | None = None
    segmenting: Segmenting | None = None

    @property
    def limited(self) -> Limited:
        return Limited(self.threshold, self.binding, None, self.gain_floor)

    @cached_property
    def forecast(self) -> Forecast:
        found = forecast(
            self.calibrator, self.summary, self.threshold, self.beta, self.seed, self.solved_on
        )
        if self.other_odds:
            other = self.calibrator.shifted(self.other_odds)
            found = spanning(found, other, self.summary, self.beta, self.seed)
        return self.misses.widen(found)

    @property
    def expected_fscore(self) -> float:
        return _expected_fscore(self.summary, self.beta) if self.binding else self.free_fscore

    @property
    def scores(self) -> Floats:
        """The mean score of each bin. With `weights`, it stands in for the rows in a plot."""
        return self.summary.mean(self.summary.mass)

    @property
    def weights(self) -> Floats:
        return self.summary.weights


def solve_cut(
    eta: Eta,
    pool: Pool | Scores,
    beta: float,
    seed: int,
    top_up: OutOfFold | None = None,
    limits: Limits = NO_LIMITS,
) -> Cut:
    """A pool smaller than the labeled set is topped up with labeled rows, their labels erased.

    Rows that are unlike the pool would pull θ̂ to their own mix, and top nothing up.
    """
    top_up = None if top_up and top_up.like_pool else top_up
    scores, filling = scores_of(pool, eta.scorer), ScoresInMemory.empty()
    shortfall = max(len(top_up.sample) - len(scores), 0) if top_up else 0
    if top_up and shortfall:
        filling = top_up.as_scores(shortfall)
    stand_ins = ScoresInMemory.empty() if stands_alone(len(scores), shortfall) else filling

    def summarise(cut: float) -> ScoreSummary:
        return _total([scores, stand_ins], partial(ScoreSummary.of, eta.calibrator, cut))

    theta, solved_on = solve_in_passes([scores, filling], eta.calibrator, beta)
    summary, free_fscore = solved_on, (1 + beta**2) * theta
    if len(filling) > len(stand_ins):
        summary = summarise(theta)
        free_fscore = _expected_fscore(summary, beta)

    limited = limit_pool(theta, scores, stand_ins, eta.calibrator, limits)
    is_weighted = len(scores) > 0 and not len(stand_ins) and not summary.is_even
    if is_weighted:
        limited = limit_weighted_pool(limited, scores, eta.calibrator, limits, beta)
    threshold = limited.met().threshold
    if limited.gain_floor:
        summary = scores.total(partial(_by_own_weight, eta.calibrator, limited, scores.mean_weight))
    elif threshold != theta:
        summary = summarise(threshold)
    flagged = summary.flagged.rows - int(np.sum(eta.calibrator(stand_ins.log_odds) > threshold))
    return Cut(
        threshold=threshold,
        beta=beta,
        summary=summary,
        solved_on=solved_on,
        calibrator=eta.calibrator,
        pool_rows=len(scores),
        pool_flagged=flagged,
        top_up_rows=shortfall,
        limits=limits,
        binding=limited.binding,
        free_threshold=theta,
        free_fscore=free_fscore,
        seed=seed,
        mean_weight=scores.mean_weight if is_weighted else None,
        gain_floor=limited.gain_floor,
    )


def _by_own_weight(
    calibrator: Sigmoid, limited: Limited, unit: float, log_odds: Floats, weights: Floats
) -> ScoreSummary:
    return ScoreSummary.of(calibrator, limited.thresholds(unit * weights), log_odds, weights)


def allow_for_misses(cut: Cut, out_of_fold: OutOfFold) -> Cut:
    """The same cut, with intervals for what the labeled rows show of drift or leave open."""
    other_odds = out_of_fold.like_pool.other_odds if out_of_fold.like_pool else 0.0
    misses = walk_forward(out_of_fold, cut.beta, cut.limits)
    return replace(cut, other_odds=other_odds, misses=misses)


def _expected_fscore(summary: ScoreSummary, beta: float) -> float:
    return expected_performance(summary, beta).fscore or 0.0


def _total(parts: Sequence[Scores], measure: Callable[[Floats, Floats], T]) -> T:
    return reduce(add, (part.total(measure) for part in parts))


def solve_in_passes(
    parts: Sequence[Scores], calibrator: Sigmoid, beta: float
) -> tuple[float, ScoreSummary]:
    """The exact θ̂ and the summary at it, in two or three passes. Only the first scores every row.

    The best edge between bins is a close bound from below. From there Newton's method rises to
    the root, and a step that drops no row is the last. No pass returns rows, so ties cost nothing.
    """

    def split_at(cut: float) -> Split:
        return _total(parts, partial(Split.of, calibrator, cut))

    summary = _total(parts, partial(ScoreSummary.of, calibrator, 1.0))
    total = float(summary.everything.mass)
    if total == 0:
        return 0.0, summary
    masses, weights = summary.mass[::-1].cumsum(), summary.weights[::-1].cumsum()
    edges = map(partial(ratio, total=total, beta=beta), masses.tolist(), weights.tolist())
    split = split_at(max(edges) * (1 - _ROUNDING))
    while True:
        flagged = split.flagged
        theta = max(split.cut, ratio(float(flagged.mass), float(flagged.weight), total, beta))
        if theta < split.lowest:
            return theta, summary.at(split)
        after = split_at(theta)
        if flagged.weight and not after.flagged.weight:
            # A tiny β rounds θ up to the top score; the true root lies just below it.
            theta = max(split.cut, theta * (1 - 1e-13))
            return theta, summary.at(split_at(theta))
        split = after
