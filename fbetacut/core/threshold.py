"""The F-optimal threshold from scores alone, and its rival that is tuned on labels."""

import numpy as np
from numpy.typing import ArrayLike

from fbetacut.core.arrays import Flags, Floats, check_beta, check_scores, check_weights


def optimal_threshold(
    scores: ArrayLike, beta: float = 1.0, sample_weight: ArrayLike | None = None
) -> float:
    """Solve β² θ Σ p = Σ (p − θ)₊ exactly, for calibrated probabilities p.

    Flagging the rows with ``p > θ`` maximises the expected F-score, which is then (1 + β²) θ.
    If every score is 0, so is θ, and nobody is flagged.
    """
    beta = check_beta(beta)
    above = check_scores(scores)
    weights = None if sample_weight is None else check_weights(sample_weight, len(above))
    mass, count = _totals(above, weights)
    if mass == 0:
        return 0.0
    recall_term = beta * beta * mass

    # Newton's method on a convex piecewise-linear function: θ rises to the root, so a score
    # that has dropped below it never returns, and a step that drops none is the last.
    while True:
        theta = min(mass / (recall_term + count), 1 / (1 + beta * beta))
        keep = above > theta
        if keep.all():
            return theta
        kept, kept_weights = above[keep], None if weights is None else weights[keep]
        mass, count = _totals(kept, kept_weights)
        if count == 0:
            # A tiny β rounds θ up to the top score; the true root lies just below it.
            top = above.max() if weights is None else above[weights > 0].max()
            return float(np.nextafter(top, 0))
        above, weights = kept, kept_weights


def fscore_curve(
    scores: Floats, positives: Floats | Flags, weights: Floats, beta: float
) -> tuple[Floats, Floats]:
    """Every distinct cut, falling, with the F-score of ``scores > cut``.

    `positives` holds labels, or probabilities for the label-free curve.
    """
    order = np.argsort(-scores, kind="stable")
    falling = scores[order]
    ends = np.flatnonzero(np.append(falling[1:] < falling[:-1], True))
    hits = np.cumsum((weights * positives)[order])[ends]
    flagged = np.cumsum(weights[order])[ends]
    next_below = np.append(falling[ends[:-1] + 1], np.nextafter(falling[-1], -1))
    cuts = np.minimum((falling[ends] + next_below) / 2, np.nextafter(falling[ends], -1))
    total = beta * beta * hits[-1] + flagged
    return cuts, np.divide(
        (1 + beta * beta) * hits, total, out=np.zeros_like(hits), where=total > 0
    )


def tuned_threshold(scores: Floats, labels: Flags, weights: Floats, beta: float) -> float:
    """The cut with the best F-score on these labels."""
    cuts, fscores = fscore_curve(scores, labels, weights, beta)
    return float(cuts[np.argmax(fscores)])


def _totals(scores: Floats, weights: Floats | None) -> tuple[float, float]:
    if weights is None:
        return float(scores.sum()), float(len(scores))
    return float((scores * weights).sum()), float(weights.sum())
