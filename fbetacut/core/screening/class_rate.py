"""Could the pool be the labeled rows' two classes, only mixed in another proportion?"""

import numpy as np
import pandas as pd
from scipy.special import expit, xlogy
from scipy.stats import chi2, norm

from fbetacut.core.base.arrays import Flags, Floats, effective_rows, sums_by
from fbetacut.core.screening.ranks import Ranks

_BINS = 8
_RATES = expit(np.linspace(-7, 3, 101))
_SIGNIFICANCE = 0.005
_LEVELS_OF_A_CATEGORY = 4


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
    if chi2.sf(best, _BINS - 2) < 2 * _SIGNIFICANCE:
        return False
    columns = _comparable(np.concatenate([matrix, pool]), categorical)
    ours, theirs = columns[: len(matrix)], columns[len(matrix) :]
    gap, variance = -theirs.mean(axis=0), theirs.var(axis=0) / len(theirs)
    for share, own in ((rate, labels), (1 - rate, ~labels)):
        gap = gap + share * np.average(ours[own], axis=0, weights=weights[own])
        variance = variance + share**2 * ours[own].var(axis=0) / effective_rows(weights[own])
    worst = np.abs(gap / np.sqrt(variance + 1e-12)).max()
    return bool(2 * norm.sf(worst) * len(gap) > _SIGNIFICANCE)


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
