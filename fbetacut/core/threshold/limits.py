"""The best cut that a team can live with: within an alert budget, and above its floors.

Expected F rises and then falls as the cut comes down, while the alerts and the recall only rise
and the precision only falls. So the best cut within the limits is the nearest one to θ̂.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.probability.scores import Scores, ScoresInMemory
from fbetacut.core.settings import Limit, Limits
from fbetacut.core.threshold.gain import GainFloor, row_thresholds
from fbetacut.errors import InputError

Calibrator = Callable[[Floats], Floats]

_ROUNDING = 1 + 1e-12
_MOST_ROWS_HELD = 100_000
_STEPS = 2**14
# Rows that are still together after these are as good as tied, and ties are held as one.
_MOST_PASSES = 3


class UnmetLimitError(InputError):
    """No cut with any alert keeps to the limits."""


@dataclass(frozen=True)
class Limited:
    """`binding` is the limit that moved the cut. With `unmet`, the cut is only the nearest miss."""

    threshold: float
    binding: Limit | None = None
    unmet: str | None = None
    gain_floor: GainFloor | None = None

    def thresholds(self, weights: Floats | None) -> Floats | float:
        return row_thresholds(self.threshold, self.gain_floor, weights)

    def met(self) -> "Limited":
        if self.unmet:
            raise UnmetLimitError(self.unmet)
        return self


def limit_cut(
    theta: float, scores: Floats, weights: Floats, limits: Limits, counted: Floats | None = None
) -> Limited:
    """`counted` is how many alerts each would raise, where that is not its weight in F."""
    if not limits:
        return Limited(theta)
    rising, level = np.unique(scores, return_inverse=True)
    levels = rising[::-1]

    def above(values: Floats) -> Floats:
        """The sum over the top k distinct scores, from k = 0."""
        return np.concatenate([[0], np.bincount(level, values)[::-1].cumsum()])

    mass, flagged = above(scores * weights), above(weights)
    share = above(weights if counted is None else counted)
    share, recall = share / share[-1], mass / (mass[-1] or 1)
    precision = np.divide(mass, flagged, out=np.ones(len(mass)), where=flagged > 0)

    most: dict[Limit, int] = {}
    if limits.min_precision is not None:
        most["min_precision"] = int(np.sum(precision * _ROUNDING >= limits.min_precision)) - 1
    if limits.max_share is not None:
        most["max_share"] = int(np.sum(share <= limits.max_share * _ROUNDING)) - 1
    if limits.daily_share is not None:
        # No cut can split tied rows. Scoring can, so this one takes in all that tie at the budget.
        most["alerts_per_day"] = int(np.sum(share * _ROUNDING < limits.daily_share))
    tightest = min(most, key=most.__getitem__, default=None)
    ceiling = min(most.values(), default=len(levels))
    floor = int(np.sum(recall * _ROUNDING < (limits.min_recall or 0)))

    unmet = None
    if not flagged[min(ceiling, len(levels))] and tightest == "min_precision":
        best = precision[np.argmax(flagged > 0)]
        unmet = f"the best precision to expect of any cut is {best:.3f}. Lower the floor"
    elif not flagged[min(ceiling, len(levels))]:
        unmet = (
            f"the top score alone is that of {share[np.argmax(share > 0)]:.2%} of the rows. Raise "
            "it, or use limits.alerts_per_day, which can split tied rows"
        )
    elif floor > ceiling:
        unmet = f"it allows a recall of {recall[ceiling]:.3f}, under limits.min_recall. Relax one"
    unmet = unmet and f"limits.{tightest} cannot be met: {unmet}."

    free = int(np.sum(levels > theta))
    if (chosen := min(max(free, floor), ceiling)) == free:
        return Limited(theta, None, unmet)
    return Limited(_cut_below(levels, chosen), "min_recall" if chosen > free else tightest, unmet)


def limit_pool(
    theta: float, pool: Scores, filling: ScoresInMemory, calibrator: Calibrator, limits: Limits
) -> Limited:
    """`limit_cut` for a pool of any size: on ever finer bins, then on the rows near that answer."""
    if not limits:
        return Limited(theta)

    def solve(scores: Floats, weights: Floats, rows: Floats) -> Limited:
        return limit_cut(
            theta,
            np.concatenate([scores, calibrator(filling.log_odds)]),
            np.concatenate([weights, filling.weights]),
            limits,
            np.concatenate([rows, filling.weights]),
        )

    low, high, near = -1.0, 2.0, float(len(pool))
    for _ in range(_MOST_PASSES):
        if near <= _MOST_ROWS_HELD:
            break
        sums = pool.total(partial(_sum_by_step, calibrator, low, high))
        plain, mass, weights, rows = sums[:, steps := np.flatnonzero(sums[-1])]
        means = np.divide(mass, weights, out=plain / rows, where=weights > 0)
        at = int(np.searchsorted(means, solve(means, weights, rows).threshold))
        around = slice(max(at - 2, 0), at + 2)
        edges = (steps[around][[0, -1]] + [-2, 1]) / _STEPS  # a step more, for rounding
        low, high = low + (high - low) * edges.clip(0, 1)
        near = rows[around].sum()
    held = np.concatenate(pool.total(partial(_keep_near, calibrator, low, high)), axis=1)
    return solve(*held)


def _sum_by_step(
    calibrator: Calibrator, low: float, high: float, log_odds: Floats, weights: Floats
) -> Floats:
    """Even steps between the bounds, and one more for all scores below and for all above."""
    scores = calibrator(log_odds)
    steps = np.ceil((scores - low) / (high - low) * _STEPS).clip(0, _STEPS + 1).astype(np.intp)
    terms = (scores, scores * weights, weights, None)
    return np.array([np.bincount(steps, term, _STEPS + 2) for term in terms], np.float64)


def _keep_near(
    calibrator: Calibrator, low: float, high: float, log_odds: Floats, weights: Floats
) -> list[Floats]:
    """The distinct scores between the bounds, and one row each for all those below and above."""
    scores = calibrator(log_odds)
    inside = (scores > low) & (scores <= high)
    distinct, level, rows = np.unique(scores[inside], return_inverse=True, return_counts=True)
    parts = [np.array([distinct, np.bincount(level, weights[inside]), rows])]
    for side in filter(np.any, (scores <= low, scores > high)):
        mean = np.average(scores[side], weights=weights[side] if weights[side].any() else None)
        parts.append(np.array([[mean], [weights[side].sum()], [side.sum()]]))
    return parts


def _cut_below(falling: Floats, count: int) -> float:
    """A cut with this many of the scores above it, halfway to the next."""
    if count == 0:
        return float(falling[0])
    last = falling[count - 1]
    following = falling[count] if count < len(falling) else last
    return float(min((last + following) / 2, np.nextafter(last, -1)))
