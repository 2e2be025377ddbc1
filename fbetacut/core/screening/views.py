"""The views of the training data that a pool or a batch is compared with."""

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import has_errors
from fbetacut.core.monitoring.drift import compare_with_training
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.probability.eta import FittedEta
from fbetacut.core.screening.mismatch import Mismatch
from fbetacut.core.settings import PoolCheck

_MIN_ROWS = 40


def training_views(
    fitted: FittedEta, mismatch: Mismatch | None, pool: Profile, limits: PoolCheck
) -> list[Profile]:
    """By rows, and by weight. Labels on flagged rows differ from any honest pool, so then the
    run's own pool is a view too, unless it looks broken.
    """
    sample, contract = fitted.out_of_fold.sample, fitted.eta.contract

    def view(
        weights: Floats, *, weighted: bool, scores: Floats = fitted.held_out_scores
    ) -> Profile:
        subsample = Subsample.of(sample.features, scores, weights)
        return Profile.of(subsample, contract, weighted=weighted)

    views = [view(sample.weights, weighted=False)]
    has_many_levels = any(feature.has_many_levels for feature in contract.features)
    if sample.runs_forward or has_many_levels:
        # Folds learn from so few rows, or so few of a level, that they score unlike the model.
        views.append(
            view(sample.weights, weighted=False, scores=fitted.eta.predict(sample.features))
        )
    if np.ptp(sample.weights) > 0:
        views += [v for v in [view(sample.weights, weighted=True)] if v.rows >= _MIN_ROWS]
    if mismatch is None or not (mismatch.is_top_heavy or mismatch.is_by_features):
        return views
    # Weights can explain a broken column away, unless the pool's rows are like labeled ones.
    as_pool = view(fitted.out_of_fold.as_pool.weights, weighted=True)
    if mismatch.is_covered and as_pool.rows >= _MIN_ROWS:
        views.append(as_pool)
    is_sound = not has_errors(compare_with_training(views, pool, 0, limits))
    is_explained = mismatch.is_covered or mismatch.began_at_random
    return [*views, pool] if is_sound and is_explained else views
