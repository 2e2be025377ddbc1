"""The points that a run's plots show."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_curve

from fbetacut.core.arrays import Flags, Floats
from fbetacut.core.evaluation import HeldOut
from fbetacut.core.threshold import fscore_curve

_MAX_POINTS = 600


@dataclass(frozen=True)
class Curve:
    x: Floats
    y: Floats


def fscore_by_threshold(
    scores: Floats, positives: Floats | Flags, weights: Floats, beta: float
) -> Curve:
    return _thinned(*fscore_curve(scores, positives, weights, beta))


def precision_by_recall(held_out: HeldOut) -> Curve:
    precision, recall, _ = precision_recall_curve(
        held_out.labels, held_out.scores, sample_weight=held_out.weights
    )
    return _thinned(recall[:-1], precision[:-1])  # the last point flags nobody


def reliability(held_out: HeldOut, bins: int = 10) -> Curve:
    """Outcome against score, in bins of equal expected positives: most scores are near 0."""
    order = np.argsort(held_out.scores)
    scores, labels, weights = (
        held_out.scores[order],
        held_out.labels[order],
        held_out.weights[order],
    )
    mass = np.cumsum(scores * weights)
    which = np.searchsorted(
        scores[np.searchsorted(mass, mass[-1] * np.arange(1, bins) / bins)], scores
    )
    sizes, score_sums, positives = (np.bincount(which, weights * v) for v in (1, scores, labels))
    return Curve(score_sums[sizes > 0] / sizes[sizes > 0], positives[sizes > 0] / sizes[sizes > 0])


def _thinned(x: Floats, y: Floats) -> Curve:
    # Denser at both ends, where a rare class does all its moving.
    ends = np.geomspace(1, len(x), _MAX_POINTS // 3)
    spread = np.linspace(0, len(x) - 1, _MAX_POINTS // 3)
    keep = np.unique(np.concatenate([ends - 1, len(x) - ends, spread]).round().astype(int))
    return Curve(x[keep], y[keep])
