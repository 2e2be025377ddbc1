"""The points that the plots show."""

from dataclasses import dataclass

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.threshold.solver import fscore_curve

_MAX_POINTS = 600
_BINS = 10


@dataclass(frozen=True)
class Curve:
    x: Floats
    y: Floats


def fscore_by_threshold(
    scores: Floats, positives: Floats | Flags, weights: Floats, beta: float
) -> Curve:
    return _thinned(*fscore_curve(scores, positives, weights, beta))


def precision_by_recall(scores: Floats, labels: Flags, weights: Floats) -> Curve:
    from sklearn.metrics import precision_recall_curve

    precision, recall, _ = precision_recall_curve(labels, scores, sample_weight=weights)
    return _thinned(recall[:-1], precision[:-1])  # the last point flags nobody


def reliability(scores: Floats, labels: Floats | Flags, weights: Floats) -> Curve:
    """Outcome against score, in bins of equal expected positives: most scores are near 0."""
    if not weights.any():
        return Curve(np.empty(0), np.empty(0))
    order = np.argsort(scores)
    scores, labels, weights = scores[order], labels[order], weights[order]
    mass = np.cumsum(scores * weights)
    edges = scores[np.searchsorted(mass, mass[-1] * np.arange(1, _BINS) / _BINS)]
    bins = np.searchsorted(edges, scores)
    sizes, score_sums, positives = (np.bincount(bins, weights * v) for v in (1, scores, labels))
    used = sizes > 0
    return Curve(score_sums[used] / sizes[used], positives[used] / sizes[used])


def _thinned(x: Floats, y: Floats) -> Curve:
    # Denser at both ends, where a rare class does all its moving.
    ends = np.geomspace(1, len(x), _MAX_POINTS // 3)
    spread = np.linspace(0, len(x) - 1, _MAX_POINTS // 3)
    keep = np.unique(np.concatenate([ends - 1, len(x) - ends, spread]).round().astype(int))
    return Curve(x[keep], y[keep])
