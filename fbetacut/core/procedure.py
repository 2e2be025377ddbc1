"""The steps after the fit, for a pool that is held in memory."""

from dataclasses import dataclass

import numpy as np

from fbetacut.core.cutting.cut import Cut, allow_for_misses, solve_cut
from fbetacut.core.judging.drift import DriftLimits
from fbetacut.core.judging.profile import Glimpse, Profile
from fbetacut.core.model.eta import FittedEta, correct_shift
from fbetacut.core.model.sample import Features
from fbetacut.core.model.scores import ScoresInMemory
from fbetacut.core.model.shift import Shift
from fbetacut.core.screening.selection import Mismatch
from fbetacut.core.screening.views import training_views
from fbetacut.core.screening.weighting import weigh_like_pool


@dataclass(frozen=True)
class FittedToPool:
    """`scores` and `glimpse` hold the pool's log-odds."""

    fitted: FittedEta
    mismatch: Mismatch | None
    scores: ScoresInMemory
    glimpse: Glimpse

    def solve(self, beta: float, seed: int, top_up: bool = True) -> Cut:
        out_of_fold = self.fitted.out_of_fold
        cut = solve_cut(self.fitted.eta, self.scores, beta, seed, out_of_fold if top_up else None)
        return allow_for_misses(cut, out_of_fold)

    def profiles(self, limits: DriftLimits) -> tuple[list[Profile], Profile]:
        """The views of the training data, and the pool."""
        eta = self.fitted.eta
        pool = Profile.of(self.glimpse.calibrated(eta.calibrator), eta.contract)
        return training_views(self.fitted, self.mismatch, pool, limits), pool


def fit_to_pool(
    fitted: FittedEta, mismatch: Mismatch | None, pool: Features, shift: Shift
) -> FittedToPool:
    pool = pool.under(fitted.eta.contract)
    scores = ScoresInMemory(fitted.eta.log_odds(pool), np.ones(len(pool)))
    glimpse = Glimpse.of(pool, scores.log_odds, scores.weights)
    fitted = weigh_like_pool(correct_shift(fitted, shift, scores), mismatch, glimpse)
    return FittedToPool(fitted, mismatch, scores, glimpse)
