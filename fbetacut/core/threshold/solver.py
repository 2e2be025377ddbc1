"""The F-optimal threshold from scores alone, and its rival that is tuned on labels."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fbetacut.core.base.arrays import (
    Flags,
    Floats,
    as_vector,
    check_beta,
    check_scores,
    check_weights,
)

# Fewer rows than this say too little about where to cut.
MIN_POOL = 200
# So many scores stay in the processor's cache while several passes go over them.
_BLOCK = 2**15


def optimal_threshold(
    scores: ArrayLike, beta: float = 1.0, sample_weight: ArrayLike | None = None
) -> float:
    """Solve β² θ Σ p = Σ (p − θ)₊ exactly, for calibrated probabilities p.

    Flagging the rows with ``p > θ`` maximises the expected F-score, which is then (1 + β²) θ.
    If every score is 0, so is θ, and nobody is flagged.
    """
    beta = check_beta(beta)
    values = as_vector(scores, "scores")
    is_large = sample_weight is None and len(values) >= _BLOCK * 4
    if is_large and (theta := _solve_in_one_pass(values, beta)) is not None:
        return theta
    check_scores(values)
    weights = None if sample_weight is None else check_weights(sample_weight, len(values))
    return _newton(values, weights, beta, _totals(values, weights)[0])


def ratio(mass: float, count: float, total: float, beta: float) -> float:
    """F / (1 + β²) of flagging `count` rows whose scores add up to `mass`. θ̂ is its maximum."""
    return min(mass / (beta * beta * total + count), 1 / (1 + beta * beta)) if mass else 0.0


def _newton(
    scores: Floats,
    weights: Floats | None,
    beta: float,
    total: float,
    flagged: tuple[float, float] = (0.0, 0.0),
) -> float:
    """Newton's method on a convex piecewise-linear function.

    θ rises to the root, so a score that has dropped below it never returns, and a step that drops
    none is the last. `flagged` is the sum and count of further scores, known to be above the root.
    """
    if total == 0:
        return 0.0
    mass, count = _totals(scores, weights)
    while True:
        theta = ratio(flagged[0] + mass, flagged[1] + count, total, beta)
        keep = scores > theta
        if keep.all():
            return theta
        kept, kept_weights = scores[keep], None if weights is None else weights[keep]
        mass, count = _totals(kept, kept_weights)
        if flagged[1] + count == 0:
            # A tiny β rounds θ up to the top score; the true root lies just below it.
            top = scores.max() if weights is None else scores[weights > 0].max()
            return float(np.nextafter(top, 0))
        scores, weights = kept, kept_weights


def _solve_in_one_pass(scores: Floats, beta: float) -> float | None:
    """Guess a range for the root from a sample, and keep only the scores inside it.

    None where the guess proves wrong or a score is suspect, so the answer never rests on it.
    """
    sample = scores[np.random.default_rng(0).integers(len(scores), size=_BLOCK // 2)]
    if not _are_probabilities(sample):
        return None
    guesses = [_newton(part, None, beta, part.sum()) for part in np.split(sample, 16)]
    centre, margin = _newton(sample, None, beta, sample.sum()), 1.25 * float(np.std(guesses))
    low, high = centre * (1 - 1e-9) - margin, centre * (1 + 1e-9) + margin  # 5 standard errors

    sums, surpluses, count, inside = [], [], 0, []
    spare = np.empty(_BLOCK)
    for first in range(0, len(scores), _BLOCK):
        block = scores[first : first + _BLOCK]
        if not _are_probabilities(block):
            return None
        is_above = block > high
        count += int(np.count_nonzero(is_above))
        inside.append(block.compress((block > low) ^ is_above))
        sums.append(block.sum())
        surplus = block.clip(high, 2, out=spare[: len(block)])
        surplus -= high
        surpluses.append(surplus.sum())
    flagged = math.fsum(surpluses) + high * count, count
    theta = _newton(np.concatenate(inside), None, beta, math.fsum(sums), flagged)
    return theta if low <= theta <= high else None


def _are_probabilities(scores: Floats) -> bool:
    """Read as integers, NaN and the negative numbers are above 1 too, so one maximum finds all."""
    return bool(scores.view(np.uint64).max() <= np.float64(1).view(np.uint64))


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


def stands_alone(pool_rows: float, top_up_rows: float) -> bool:
    """Labeled rows steady θ̂, but would pull the forecast from the pool's own mix of rows."""
    return pool_rows >= MIN_POOL or not top_up_rows
