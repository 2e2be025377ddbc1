"""Weigh labeled rows that are unlike the pool, so that what is measured on them speaks of it."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from fbetacut.core.base.arrays import effective_rows
from fbetacut.core.base.strata import matched_weights
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.probability.eta import FittedEta, LikePool
from fbetacut.core.probability.scores import ScoresInMemory
from fbetacut.core.probability.shift import MIN_POOL_FOR_A_RATE, estimate_class_rate
from fbetacut.core.screening.mismatch import HOW_TO_SETTLE, Mismatch
from fbetacut.core.screening.neighbours import some_of
from fbetacut.core.screening.ranks import tell_apart

_MOST_POOL_ROWS = 5000
# Weights by the columns alone are unbiased but noisy, and those by the score alone flatter.
_SHARE_BY_COLUMNS = 0.75
_MIN_EFFECTIVE_ROWS = 40


def weigh_like_pool(fitted: FittedEta, mismatch: Mismatch | None, pool: Subsample) -> FittedEta:
    """`pool` holds the model's log-odds. The calibration is left alone: η has not changed."""
    if mismatch is None or not len(pool):
        return fitted
    out_of_fold = fitted.out_of_fold
    sample, rows, pool = out_of_fold.sample, out_of_fold.rows, pool.in_order()
    own = sample.weights[rows] * sample.labeling.by_chance(rows)
    log_odds = out_of_fold.log_odds[rows]
    found = matched_weights(own, log_odds, pool.weights, pool.scores)
    if mismatch.is_covered:
        others, categorical = some_of(len(pool), _MOST_POOL_ROWS), fitted.eta.contract.categorical
        ours, theirs = tell_apart(sample.features.matrix[rows], pool.matrix[others], categorical)
        by_columns = matched_weights(own, ours, pool.weights[others], theirs)
        by_columns = matched_weights(by_columns, log_odds, pool.weights, pool.scores)
        found = _SHARE_BY_COLUMNS * by_columns + (1 - _SHARE_BY_COLUMNS) * found
    weights = np.zeros(len(sample))
    weights[rows] = found

    like_pool = LikePool(weights)
    if (left := effective_rows(found)) < min(_MIN_EFFECTIVE_ROWS, len(rows) / 3):
        reason = (
            f"The labeled rows are so unlike the pool that they count for only {left:.0f} of its "
            "kind. Add labels for about 200 of its rows, drawn at random."
        )
        like_pool = replace(like_pool, unknown=reason)
    elif mismatch.is_top_heavy and not (mismatch.is_covered or mismatch.began_at_random):
        reason = (
            "Most of the pool has no labeled row like it. Add labels for about 200 of its rows, "
            "drawn at random."
        )
        like_pool = replace(like_pool, unknown=reason)
    elif mismatch.may_be_by_label and len(pool) >= MIN_POOL_FOR_A_RATE:
        before, scores = out_of_fold.class_rate(), pool.weights / pool.weights.mean()
        rate = estimate_class_rate(
            ScoresInMemory(pool.scores, scores), fitted.eta.calibrator, before
        )
        reason = (
            f"The labeled rows are {before:.1%} positive. The pool may have other kinds of rows, "
            f"or the same kinds with about {rate:.1%} positives, and only labels drawn from it at "
            "random can tell. The forecast takes the first, and its interval spans both. "
            + HOW_TO_SETTLE
        )
        like_pool = LikePool(weights, reason, float(logit(rate) - logit(before)))
    return replace(fitted, out_of_fold=replace(out_of_fold, like_pool=like_pool))
