"""Step two of the procedure: solve θ̂ on the unlabeled pool."""

from dataclasses import dataclass

import numpy as np

from fbetacut.core.arrays import Floats
from fbetacut.core.eta import Eta, OutOfFold
from fbetacut.core.forecast import Forecast, forecast
from fbetacut.core.sample import Pool
from fbetacut.core.threshold import optimal_threshold


@dataclass(frozen=True)
class Cut:
    """`scores` and `weights` are what θ̂ was solved on: the pool's rows, then any top-up."""

    threshold: float
    beta: float
    forecast: Forecast
    scores: Floats
    weights: Floats
    pool_rows: int
    top_up_rows: int

    @property
    def expected_fscore(self) -> float:
        return (1 + self.beta**2) * self.threshold

    @property
    def pool_scores(self) -> Floats:
        return self.scores[: self.pool_rows]


def solve_cut(eta: Eta, pool: Pool, beta: float, seed: int, top_up: OutOfFold | None = None) -> Cut:
    """A pool smaller than the labeled set is topped up with labeled rows, their labels erased."""
    log_odds, weights = eta.log_odds(pool.features), pool.weights
    shortfall = max(len(top_up.sample) - len(pool), 0) if top_up else 0
    if top_up and shortfall:
        # Every row at a fraction of its weight has the mean of a random draw, without its noise.
        spare = top_up.sample.weights[top_up.rows]
        log_odds = np.concatenate([log_odds, top_up.log_odds[top_up.rows]])
        weights = np.concatenate([weights, spare * shortfall / spare.sum()])
    scores = eta.calibrator(log_odds)
    threshold = optimal_threshold(scores, beta, weights)
    outlook = forecast(eta.calibrator, log_odds, weights, threshold, beta, seed)
    return Cut(threshold, beta, outlook, scores, weights, len(pool), shortfall)
