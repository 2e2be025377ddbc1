"""The best cut that a team can live with: within an alert budget, and above its floors.

Expected F rises and then falls as the cut comes down, while the alerts and the recall only rise
and the precision only falls. So the best cut within the limits is the nearest one to θ̂.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fbetacut.core.arrays import Floats
from fbetacut.core.calibration import Sigmoid
from fbetacut.core.scores import Scores, ScoresInMemory
from fbetacut.core.summary import ScoreSummary
from fbetacut.core.team import Limit, Limits
from fbetacut.core.threshold import MIN_POOL
from fbetacut.errors import InputError

_ROUNDING = 1 + 1e-12


class UnmetLimitError(InputError):
    """No cut with any alert keeps to the limits."""


@dataclass(frozen=True)
class Limited:
    """`binding` is the limit that moved the cut. With `unmet`, the cut is only the nearest miss."""

    threshold: float
    binding: Limit | None = None
    unmet: str | None = None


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
    theta: float, pool: Scores, filling: ScoresInMemory, calibrator: Sigmoid, limits: Limits
) -> Limited:
    """`limit_cut` for a pool of any size: on its bins first, then on the rows near that answer."""
    counts_filling = len(pool) < MIN_POOL  # otherwise the budget is held on the pool itself

    def solve(scores: Floats, weights: Floats, rows: Floats) -> Limited:
        return limit_cut(
            theta,
            np.concatenate([scores, calibrator(filling.log_odds)]),
            np.concatenate([weights, filling.weights]),
            limits,
            np.concatenate([rows, filling.weights * counts_filling]),
        )

    bins = pool.total(partial(ScoreSummary.of, calibrator, theta))
    means = np.where(bins.weights > 0, bins.mean(bins.mass), bins.centres)
    rough, means = solve(means, bins.weights, bins.rows).threshold, np.sort(means)
    at = int(np.searchsorted(means, rough))
    low = means[at - 3] if at >= 3 else -1.0
    high = means[at + 2] if at + 2 < len(means) else 2.0
    near = np.concatenate(pool.total(partial(_keep_near, calibrator, low, high)), axis=1)
    if (found := solve(*near)).unmet:
        raise UnmetLimitError(found.unmet)
    return found


def _keep_near(
    calibrator: Callable[[Floats], Floats],
    low: float,
    high: float,
    log_odds: Floats,
    weights: Floats,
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
