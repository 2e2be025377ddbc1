"""The best rule within the limits where rows have weights, and a budget counts rows.

For any θ, the budget goes to the largest gains. Solving θ = F / (1 + β²) gives the best F
(Dinkelbach's method). A higher θ trades recall for precision, and so meets a floor at least cost.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from fbetacut.core.base.arrays import Floats
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.scores import Scores, ScoresInMemory, T
from fbetacut.core.settings import Limits
from fbetacut.core.threshold.gain import GainFloor, gains
from fbetacut.core.threshold.limits import Limited, limit_cut, limit_pool
from fbetacut.core.threshold.metrics import Performance, measure

_MOST_ROWS_HELD = 100_000
_CELLS_PER_UNIT, _WIDEST = 32, 20
_MOST_STEPS = 30


def limit_rows(
    theta: float,
    scores: Floats,
    weights: Floats,
    stakes: Floats | None,
    limits: Limits,
    beta: float,
) -> Limited:
    """`stakes` are the rows' own weights, as a table to score gives them. Without them, the rule
    is a cut. What else is in `weights` says how many rows each stands for.
    """
    if stakes is None or not limits or not (weights * stakes).any():
        return limit_cut(theta, scores, weights, limits)
    is_known = stakes > 0
    counted = np.full(len(stakes), np.mean(weights[is_known] / stakes[is_known]))
    np.divide(weights, stakes, out=counted, where=is_known)
    by_score = limit_cut(theta, scores, weights, limits, counted)
    if not _is_crowded(by_score, limits):
        return by_score
    rows = _Rows(scores, weights, stakes, counted)
    return _by_gain(by_score, rows, limits, beta, partial(rows.fill, limits))


def limit_weighted_pool(
    by_score: Limited, pool: Scores, calibrator: Sigmoid, limits: Limits, beta: float
) -> Limited:
    """For a pool of any size. θ comes from cells of like rows, and the least gain from all rows."""
    if not _is_crowded(by_score, limits):
        return by_score
    unit, is_exact = pool.mean_weight, len(pool) <= _MOST_ROWS_HELD
    sums = pool.total(partial(_Cells.of, calibrator, is_exact)).sums
    counted, weights, mass = (sums[name].to_numpy() for name in ("rows", "weight", "mass"))
    scores = np.divide(mass, weights, out=np.zeros(len(mass)), where=weights > 0)

    def fill(theta: float) -> Limited:
        squeezed, nothing = _SqueezedGains(pool, calibrator, theta), ScoresInMemory.empty()
        found = limit_pool(0, squeezed, nothing, np.asarray, _budgets(limits))
        return replace(found, threshold=unit * found.threshold / (1 - found.threshold))

    return _by_gain(
        by_score, _Rows(scores, weights, weights / counted, counted), limits, beta, fill
    )


@dataclass(frozen=True)
class _Rows:
    scores: Floats
    weights: Floats
    stakes: Floats
    counted: Floats

    def fill(self, limits: Limits, theta: float) -> Limited:
        """Its `threshold` is the least gain."""
        own = gains(self.scores, theta, self.stakes).clip(0)
        return limit_cut(0, own, self.counted, _budgets(limits))

    def expect(self, limits: Limits, beta: float, theta: float) -> Performance:
        flags = gains(self.scores, theta, self.stakes) > self.fill(limits, theta).threshold
        return measure(flags, self.scores, self.weights, beta)


def _is_crowded(by_score: Limited, limits: Limits) -> bool:
    """With alerts to spare, every row above the cut gets one, whatever it weighs."""
    is_bound = by_score.binding in ("alerts_per_day", "max_share") or by_score.unmet is not None
    return is_bound and bool(_budgets(limits))


def _budgets(limits: Limits) -> Limits:
    return limits.model_copy(update={"min_precision": None, "min_recall": None})


def _by_gain(
    by_score: Limited, rows: _Rows, limits: Limits, beta: float, fill: Callable[[float], Limited]
) -> Limited:
    expect = partial(rows.expect, limits, beta)

    def is_precise(theta: float) -> bool:
        precision = expect(theta).precision
        return precision is None or precision >= (limits.min_precision or 0)

    def finds_enough(theta: float) -> bool:
        return (expect(theta).recall or 0) >= (limits.min_recall or 0)

    theta = 0.0
    for _ in range(_MOST_STEPS):
        if (reached := (expect(theta).fscore or 0) / (1 + beta**2)) <= theta:
            break
        theta = reached
    if not finds_enough(0):
        most = f"{expect(0).recall or 0:.3f}"
        unmet = f"limits.min_recall cannot be met: the budget allows a recall of {most}. Relax one."
        return replace(by_score, unmet=by_score.unmet and unmet)
    theta = _nearest(_nearest(theta, 0, finds_enough), 1, is_precise)
    if not (expect(theta).recall and finds_enough(theta)) or (found := fill(theta)).unmet:
        return by_score
    if not found.binding:
        return by_score
    return Limited(by_score.threshold, found.binding, None, GainFloor(theta, found.threshold))


def _nearest(start: float, safe: float, holds: Callable[[float], bool]) -> float:
    """The value nearest to `start`, on the way to `safe`, for which something holds."""
    if holds(start):
        return start
    for _ in range(_MOST_STEPS):
        middle = (start + safe) / 2
        start, safe = (start, middle) if holds(middle) else (middle, safe)
    return safe


@dataclass(frozen=True)
class _Cells:
    """Sums over rows of equal score and weight or, unless exact, within about 3% in both."""

    sums: pd.DataFrame

    @classmethod
    def of(cls, calibrator: Sigmoid, is_exact: bool, log_odds: Floats, weights: Floats) -> Self:
        keys = [scores := calibrator(log_odds), weights]
        if not is_exact:
            with np.errstate(divide="ignore"):
                logs = logit(scores), np.log(weights)
            keys = [np.floor(each.clip(-_WIDEST, _WIDEST) * _CELLS_PER_UNIT) for each in logs]
        rows = pd.DataFrame({"rows": 1.0, "weight": weights, "mass": weights * scores})
        return cls(rows.groupby(keys).sum())

    def __add__(self, other: Self) -> Self:
        return type(self)(pd.concat([self.sums, other.sums]).groupby(level=[0, 1]).sum())


@dataclass(frozen=True)
class _SqueezedGains:
    """A pool whose scores are its positive gains g, as g / (1 + g), so that they lie below 1."""

    pool: Scores
    calibrator: Sigmoid
    theta: float
    mean_weight: float = 1.0

    def __len__(self) -> int:
        return len(self.pool)

    def total(self, measure: Callable[[Floats, Floats], T]) -> T:
        return self.pool.total(partial(_on_gains, measure, self.calibrator, self.theta))


def _on_gains(
    measure: Callable[[Floats, Floats], T],
    calibrator: Sigmoid,
    theta: float,
    log_odds: Floats,
    weights: Floats,
) -> T:
    own = gains(calibrator(log_odds), theta, weights).clip(0)
    return measure(own / (1 + own), np.ones(len(own)))
