"""The steps after the fit, for a pool that is held in memory."""

from dataclasses import dataclass

import numpy as np

from fbetacut.core.features.encoded import Features
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.probability.eta import FittedEta, correct_shift
from fbetacut.core.probability.scores import ScoresInMemory
from fbetacut.core.screening.selection import Mismatch
from fbetacut.core.screening.views import training_views
from fbetacut.core.screening.weighting import weigh_like_pool
from fbetacut.core.settings import Learning, PoolCheck
from fbetacut.core.threshold.cut import Cut, allow_for_misses, solve_cut


@dataclass(frozen=True)
class FittedToPool:
    """`scores` and `subsample` hold the pool's log-odds."""

    fitted: FittedEta
    mismatch: Mismatch | None
    scores: ScoresInMemory
    subsample: Subsample

    def solve(self, beta: float, seed: int, top_up: bool = True) -> Cut:
        out_of_fold = self.fitted.out_of_fold
        cut = solve_cut(self.fitted.eta, self.scores, beta, seed, out_of_fold if top_up else None)
        return allow_for_misses(cut, out_of_fold)

    def profiles(self, limits: PoolCheck) -> tuple[list[Profile], Profile]:
        """The views of the training data, and the pool."""
        eta = self.fitted.eta
        pool = Profile.of(self.subsample.calibrated(eta.calibrator), eta.contract)
        return training_views(self.fitted, self.mismatch, pool, limits), pool


def fit_to_pool(
    fitted: FittedEta, mismatch: Mismatch | None, pool: Features, learning: Learning
) -> FittedToPool:
    pool = pool.under(fitted.eta.contract)
    scores = ScoresInMemory(fitted.eta.log_odds(pool), np.ones(len(pool)))
    subsample = Subsample.of(pool, scores.log_odds, scores.weights)
    fitted = weigh_like_pool(correct_shift(fitted, learning, scores), mismatch, subsample)
    return FittedToPool(fitted, mismatch, scores, subsample)
