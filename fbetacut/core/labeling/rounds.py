"""What each round of labels has added, and what the next labels are likely to add."""

from collections.abc import Callable

import numpy as np

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.base.logistic import fit_logistic
from fbetacut.core.features.encoded import Features
from fbetacut.core.figures import Round, Rounds
from fbetacut.core.probability.calibration import finite_log_odds
from fbetacut.core.probability.eta import FittedEta
from fbetacut.core.sample import Sample
from fbetacut.core.threshold.cut import Cut
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.solver import optimal_threshold
from fbetacut.errors import InputError

NEXT_LABELS = 100
# Each earlier round costs a fit.
_MOST_EARLIER, _QUICK_FIT = 4, 5000


def trace_rounds(
    fitted: FittedEta,
    cut: Cut,
    pool: Features,
    weights: Floats,
    refit: Callable[[Sample], FittedEta],
) -> Rounds | None:
    """None unless `select` chose labels, and a model can be fitted without its last round."""
    sample = fitted.out_of_fold.sample
    if (numbers := sample.labeling.rounds) is None or not len(pool):
        return None
    *earlier, last = np.unique(numbers).tolist()
    if not earlier:
        return None
    points, ours = [], fitted.eta.predict(pool)
    for number in earlier[-(_MOST_EARLIER if len(sample) <= _QUICK_FIT else 1) :]:
        try:
            before = refit(sample.take(rows := np.flatnonzero(numbers <= number)))
        except InputError:  # too few of a class so far
            continue
        scores = np.column_stack([ours, before.eta.predict(pool)])
        gain = _gain(fitted, before, rows, scores, weights, cut.beta)
        fscore = float(np.clip(cut.free_fscore - gain, 0, 1))
        points.append(Round(round=number, labels=len(rows), fscore=fscore))
    if not points:
        return None
    points.append(Round(round=last, labels=len(sample), fscore=cut.free_fscore))
    return Rounds(points=points, next_gain=_next_gain(points))


def _gain(
    now: FittedEta, before: FittedEta, rows: Indices, scores: Floats, weights: Floats, beta: float
) -> float:
    """Two forecasts differ by more noise than gain. So both models' flags are judged by the same
    chances, fitted to both models' scores of labeled rows that they had not seen. `scores` has a
    column of the pool's scores for each model.
    """
    sample = now.out_of_fold.sample
    theirs = before.eta.predict(sample.features)
    theirs[rows] = before.held_out_scores
    held_out = np.column_stack([now.held_out_scores, theirs])
    known = ~np.isnan(held_out).any(axis=1)
    judge = fit_logistic(finite_log_odds(held_out[known]), sample.labels[known])
    chances = judge.predict_proba(finite_log_odds(scores))[:, 1]
    ours, earlier = (
        measure(own > optimal_threshold(own, beta, weights), chances, weights, beta).fscore or 0.0
        for own in scores.T
    )
    return ours - earlier


def _next_gain(points: list[Round]) -> float:
    """What F lacks is taken to shrink with the square root of the number of labels."""
    labels, fscores = np.array([(each.labels, each.fscore) for each in points[-4:]]).T
    slope = np.polyfit(-(labels**-0.5), fscores, 1)[0]
    gain = slope * (labels[-1] ** -0.5 - (labels[-1] + NEXT_LABELS) ** -0.5)
    return float(np.clip(gain, 0, 1 - fscores[-1]))
