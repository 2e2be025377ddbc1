"""Where the labeled rows rank in the pool, and what each way of choosing rows does to that."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit, xlogy

from fbetacut.core.base.arrays import Flags, Floats, Indices, effective_rows, sums_by
from fbetacut.core.base.hashing import Hashes

if TYPE_CHECKING:
    from lightgbm import Booster

_FOLDS, _TREES = 3, 30
_SMALL_MODEL = {
    "objective": "binary",
    "num_leaves": 8,
    "learning_rate": 0.15,
    "min_data_in_leaf": 5,
    "max_bin": 31,
    "feature_fraction": 0.7,
    "lambda_l2": 1.0,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}
_BINS = 8
_RATES = expit(np.linspace(-7, 3, 101))
_SIGNIFICANCE = 0.005
_LEVELS_OF_A_CATEGORY = 4
# Chance alone passes each of these in about one table of a thousand, or fewer.
_KOLMOGOROV, CLEAR, _HIGHER = 2.0, 4.0, 3.1
TOP = 0.25


@dataclass(frozen=True)
class Ranks:
    """`shares` is the share of the pool that scores lower: even from 0 to 1 for random labels.

    `noise` is the variance of a difference between two shares of rows, for a variance of 1 a row.
    """

    shares: Floats
    weights: Floats
    noise: float

    def between(self, low: float, high: float) -> float:
        return float(np.average((self.shares >= low) & (self.shares < high), weights=self.weights))

    @property
    def mean_error(self) -> float:
        """The standard error of the mean rank."""
        return (self.noise / 12) ** 0.5

    @property
    def surplus(self) -> float:
        """In standard errors, how far the mean rank lies above the pool's."""
        return float(np.average(self.shares, weights=self.weights) - 0.5) / self.mean_error

    def excess(self, top: float) -> float:
        """In standard errors, how many more rows than expected lie in this top share."""
        return (self.between(1 - top, 1) - top) / (top * (1 - top) * self.noise) ** 0.5


def rank_in_pool(
    matrix: Floats,
    labels: Flags,
    weights: Floats,
    groups: Indices,
    pool: Floats,
    pool_weights: Floats,
    categorical: list[int],
) -> Ranks:
    random = np.random.default_rng(0)
    folds = random.permutation(groups.max() + 1)[groups] % _FOLDS
    shares = np.empty(len(labels))
    for fold in np.unique(folds):
        model = _fit(matrix[folds != fold], labels[folds != fold], categorical)
        ours, theirs = (_predict(model, rows) for rows in (matrix[folds == fold], pool))
        order = theirs.argsort()
        below = np.append(0, pool_weights[order].cumsum()) / pool_weights.sum()
        low, high = (below[theirs[order].searchsorted(ours, side)] for side in ("left", "right"))
        shares[folds == fold] = random.uniform(low, high).clip(max=1 - 1e-9)  # ties are spread
    noise = 1 / effective_rows(sums_by(groups, weights)) + 1 / effective_rows(pool_weights)
    return Ranks(shares, weights, noise)


def is_uneven(ranks: Ranks) -> bool:
    order = ranks.shares.argsort()
    below = ranks.weights[order].cumsum() / ranks.weights.sum()
    distance = np.abs(below - ranks.shares[order]).max() / ranks.noise**0.5
    excess = max(abs(ranks.excess(top)) for top in (0.05, 0.2))
    return bool(distance > _KOLMOGOROV or excess > CLEAR or ranks.surplus > _HIGHER)


def is_even_below(ranks: Ranks) -> bool:
    """Drift and a change of class rate tilt the whole range. Flagged rows only add to its top."""
    low, middle = ranks.between(0, 0.5) / 0.5, ranks.between(0.55, 0.85) / 0.3
    top = ranks.between(0.93, 1) / 0.07
    return middle <= max(low, 0.01) ** 0.8 * top**0.2 + ranks.noise**0.5 / 2


def late_rows_at_top(shares: Floats, tolerance: float) -> int:
    """How many last rows rank mostly at the top, if those before them rank evenly. Otherwise 0."""
    if not len(late := np.arange(15, len(shares) - 30)):
        return 0
    total = (shares[::-1] > 1 - TOP).cumsum()
    after, before = total[late - 1] / late, (total[-1] - total[late - 1]) / (len(shares) - late)
    steps = (after - before) / np.sqrt(TOP * (1 - TOP) * (1 / late + 1 / (len(shares) - late)))
    best = steps.argmax()
    early = np.sort(shares[: -late[best]])
    is_even = np.abs(early - np.arange(len(early)) / len(early)).max() < tolerance
    return int(late[best]) if steps[best] > CLEAR and after[best] > 0.65 and is_even else 0


def rises_later(shares: Floats) -> bool:
    """Whether the first rows rank no higher than the pool's, and all others clearly higher."""
    if not len(early := np.arange(30, len(shares) - 15)):
        return False
    total = shares.cumsum()[early - 1]
    before, after = total / early, (shares.sum() - total) / (late := len(shares) - early)
    steps = (after - before) / np.sqrt((1 / early + 1 / late) / 12)
    best = steps.argmax()
    return bool(steps[best] > CLEAR and 0.25 < before[best] < 0.55 < after[best])


def may_be_thinned(ranks: Ranks, labels: Flags) -> bool:
    """Exactly even classes seldom come by chance, so the pool has to show that it is even too."""
    if_halved = labels.mean() / 2 * (ranks.shares[labels].mean() - ranks.shares[~labels].mean())
    return bool(ranks.surplus > min(if_halved / ranks.mean_error - 1.3, 2.3))


def fits_by_class_rate(
    ranks: Ranks, matrix: Floats, labels: Flags, pool: Floats, categorical: list[int]
) -> bool:
    """Whether some share of positives explains the pool's scores, and its columns too."""
    weights = ranks.weights * effective_rows(ranks.weights) / ranks.weights.sum()
    edges = np.quantile(ranks.shares, np.arange(1, _BINS) / _BINS)
    bins = np.searchsorted(edges, ranks.shares)
    positives, negatives = (sums_by(bins, weights * own, _BINS) for own in (labels, ~labels))
    counts = np.diff([0, *edges, 1]) * len(pool)
    misfits = _misfits(_RATES, positives, negatives, counts)
    best, rate = min(misfits), float(_RATES[np.argmin(misfits)])
    if scipy.stats.chi2.sf(best, _BINS - 2) < 2 * _SIGNIFICANCE:
        return False
    columns = _comparable(np.concatenate([matrix, pool]), categorical)
    ours, theirs = columns[: len(matrix)], columns[len(matrix) :]
    gap, variance = -theirs.mean(axis=0), theirs.var(axis=0) / len(theirs)
    for share, own in ((rate, labels), (1 - rate, ~labels)):
        gap = gap + share * np.average(ours[own], axis=0, weights=weights[own])
        variance = variance + share**2 * ours[own].var(axis=0) / effective_rows(weights[own])
    worst = np.abs(gap / np.sqrt(variance + 1e-12)).max()
    return bool(2 * scipy.stats.norm.sf(worst) * len(gap) > _SIGNIFICANCE)


def _misfits(rates: Floats, positives: Floats, negatives: Floats, pool: Floats) -> Floats:
    """The deviance of the three histograms at each rate, with the classes' shapes fitted by EM."""
    rates = rates[:, None]

    def shape(counts: Floats) -> Floats:
        return (counts + 1e-3) / (counts + 1e-3).sum(axis=-1, keepdims=True)

    def deviance(counts: Floats, fitted: Floats) -> Floats:
        return 2 * xlogy(counts, counts / counts.sum() / fitted).sum(axis=-1)

    first, second = shape(positives + 0.1), shape(negatives + 0.1)
    for _ in range(60):
        positive = rates * first / (rates * first + (1 - rates) * second)
        first, second = shape(positives + pool * positive), shape(negatives + pool * (1 - positive))
    mixed = rates * first + (1 - rates) * second
    return deviance(positives, first) + deviance(negatives, second) + deviance(pool, mixed)


def _comparable(matrix: Floats, categorical: list[int]) -> Floats:
    """Ranks of numbers, and the commonest levels of categories."""
    columns = []
    for position, column in pd.DataFrame(matrix).items():
        if position in categorical:
            levels = column.value_counts().index[:_LEVELS_OF_A_CATEGORY]
            columns += [column == level for level in levels]
        else:
            columns.append(column.rank(pct=True, na_option="top"))
    return np.array(columns, np.float64).T


def tell_apart(matrix: Floats, pool: Floats, categorical: list[int]) -> tuple[Floats, Floats]:
    """For each labeled row and each row of the pool, how much more it looks like the pool's."""
    both = np.concatenate([matrix, pool])
    is_pool, scores = np.arange(len(both)) >= len(matrix), np.empty(len(both))
    folds = np.random.default_rng(0).permutation(len(both)) % _FOLDS
    for fold in range(_FOLDS):
        model = _fit(both[folds != fold], is_pool[folds != fold], categorical, 2 * _TREES)
        scores[folds == fold] = _predict(model, both[folds == fold])
    return scores[~is_pool], scores[is_pool]


def narrows(ours: Floats, theirs: Floats) -> bool:
    """Whether the earliest rows are like the pool, and the later ones like only a part of it.

    Under drift it is the other way round.
    """
    late = late_rows_at_top(1 - np.sort(theirs).searchsorted(ours) / len(theirs), 0.25)
    return late > 0 and bool(np.mean(ours[-late:] >= np.quantile(theirs, 0.002)) > 0.7)


def overlap(ours: Floats, theirs: Floats, hashes: Hashes) -> tuple[float, float]:
    """The share of the pool that has labeled rows like it, and the other way round.

    One row that the pool repeats many times does not make the rest of it unknown.
    """
    is_covered = theirs <= np.sort(ours)[-max(8, len(ours) // 100)]
    distinct = np.unique(hashes, return_index=True)[1]
    covered = max(is_covered.mean(), is_covered[distinct].mean())
    return float(covered), float(np.mean(ours >= np.quantile(theirs, 0.01)))


def _fit(matrix: Floats, labels: Flags, categorical: list[int], trees: int = _TREES) -> "Booster":
    from fbetacut.core.base.lightgbm import lgb

    data = lgb.Dataset(matrix, labels, categorical_feature=categorical, params=_SMALL_MODEL)
    return lgb.train(_SMALL_MODEL, data, trees)


def _predict(model: "Booster", matrix: Floats) -> Floats:
    return np.asarray(model.predict(matrix, raw_score=True, num_threads=1))
