"""Step two of the procedure: solve θ̂ on the unlabeled pool."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fbetacut.core.arrays import Floats
from fbetacut.core.calibration import Sigmoid
from fbetacut.core.eta import Eta, OutOfFold
from fbetacut.core.forecast import Forecast, forecast
from fbetacut.core.limits import Limited, limit_pool
from fbetacut.core.sample import Pool
from fbetacut.core.scores import Scores, ScoresInMemory, scores_of
from fbetacut.core.summary import ScoreSummary
from fbetacut.core.team import NO_LIMITS, Limit, Limits
from fbetacut.core.threshold import ratio

# More than a bin's running total can be off by.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Cut:
    """`summary` is of what θ̂ was solved on: the pool's rows and any top-up.

    `threshold` is θ̂, unless `binding` names a limit that moved it from `free_threshold`.
    """

    threshold: float
    beta: float
    summary: ScoreSummary
    pool: Scores
    calibrator: Sigmoid
    pool_flagged: int
    top_up_rows: int
    limits: Limits
    binding: Limit | None
    free_threshold: float
    seed: int

    @cached_property
    def forecast(self) -> Forecast:
        return forecast(self.calibrator, self.summary, self.threshold, self.beta, self.seed)

    @property
    def expected_fscore(self) -> float:
        return (self.forecast.expected.fscore or 0.0) if self.binding else self.free_fscore

    @property
    def free_fscore(self) -> float:
        return (1 + self.beta**2) * self.free_threshold

    @property
    def pool_rows(self) -> int:
        return len(self.pool)

    @property
    def pool_scores(self) -> Floats:
        """Every row's score, so only for a pool that fits in memory."""
        return self.calibrator(np.concatenate(self.pool.total(lambda log_odds, _: [log_odds])))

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
    """A pool smaller than the labeled set is topped up with labeled rows, their labels erased."""
    scores, filling = scores_of(pool, eta.scorer), ScoresInMemory.empty()
    shortfall = max(len(top_up.sample) - len(scores), 0) if top_up else 0
    if top_up and shortfall:
        # Every row at a fraction of its weight has the mean of a random draw, without its noise.
        spare = top_up.weights(top_up.rows)
        filling = ScoresInMemory(top_up.log_odds[top_up.rows], spare * shortfall / spare.sum())

    def summarise(cut: float) -> ScoreSummary:
        measure = partial(ScoreSummary.of, eta.calibrator, cut)
        return scores.total(measure) + filling.total(measure)

    theta, summary = solve_in_passes(summarise, beta)
    limited = (
        limit_pool(theta, scores, filling, eta.calibrator, limits) if limits else Limited(theta)
    )
    if (threshold := limited.threshold) != theta:
        summary = summarise(threshold)
    flagged = summary.flagged.rows - int(np.sum(eta.calibrator(filling.log_odds) > threshold))
    return Cut(
        threshold,
        beta,
        summary,
        scores,
        eta.calibrator,
        flagged,
        shortfall,
        limits,
        limited.binding,
        theta,
        seed,
    )


def solve_in_passes(
    summarise: Callable[[float], ScoreSummary], beta: float
) -> tuple[float, ScoreSummary]:
    """The exact θ̂ and the summary at it, usually in three passes over the scores.

    The best edge between bins is a close bound from below. From there Newton's method rises to
    the root, and a step that drops no row is the last. No pass returns rows, so ties cost nothing.
    """
    summary = summarise(1.0)
    total = float(summary.everything.mass)
    if total == 0:
        return 0.0, summary
    masses, weights = summary.mass[::-1].cumsum(), summary.weights[::-1].cumsum()
    edges = (ratio(mass, weight, total, beta) for mass, weight in zip(masses, weights, strict=True))
    cut = float(max(edges)) * (1 - _ROUNDING)
    summary = summarise(cut)
    while True:
        flagged = summary.flagged
        theta = max(cut, ratio(float(flagged.mass), float(flagged.weight), total, beta))
        after = summarise(theta)
        if flagged.weight and not after.flagged.weight:
            # A tiny β rounds θ up to the top score; the true root lies just below it.
            theta = max(cut, theta * (1 - 1e-13))
            return theta, summarise(theta)
        if after.flagged.rows == flagged.rows:
            return theta, after
        cut, summary = theta, after
