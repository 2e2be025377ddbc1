"""Numeric columns on one common scale, for the members that add columns together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from fbetacut.core.base.arrays import Floats
from fbetacut.core.features.encoded import Features
from fbetacut.core.learners.forest.engine import interpolate

_LEVELS = (np.arange(64) + 0.5) / 64
_COMPONENTS = 16
_MANY_COLUMNS = 500
# Keeps a nearly constant column from being blown up to the spread of the others.
_MIN_SPREAD = 0.3
_GRID = 2.0**16
_ENDS = [-16.0, 16.0]


def on_grid(values: Floats) -> Floats:
    """Round in place, so that sums of products are exact in float64.

    BLAS adds in an order that depends on the batch. Exact sums give a row the same score in any.
    """
    values *= _GRID
    np.rint(values, out=values)
    values /= _GRID
    return values


@dataclass(frozen=True)
class Scaling:
    """Maps each of `columns` to the normal score of its rank, and a gap to the mean, 0.

    `axes` holds the principal axes of those scores, with one row for each column.
    """

    columns: list[int]
    knots: list[list[float]]
    scores: list[list[float]]
    axes: list[list[float]]

    def normal_scores(self, matrix: Floats) -> Floats:
        scaled = np.empty((len(matrix), len(self.columns)), order="F")
        for position, (column, knots, scores) in enumerate(self._tables):
            scaled[:, position] = interpolate(matrix[:, column], knots, scores)
        scaled[np.isnan(scaled)] = 0
        return on_grid(scaled)

    def with_components(self, matrix: Floats, normal_scores: Floats) -> Floats:
        """The matrix followed by its principal components, on which a tree can cut obliquely."""
        width = matrix.shape[1]
        wide = np.empty((len(matrix), width + self._axes.shape[1]), order="F")
        wide[:, :width] = matrix
        # Not `@`: BLAS would start threads of its own inside each of ours.
        np.einsum("ij,jk->ik", normal_scores, self._axes, out=wide[:, width:])
        return wide

    def credit_columns(self, gains: Floats) -> Floats:
        """Hand the gain of each component back to the columns that it is made of."""
        first_component = len(gains) - self._axes.shape[1]
        credited = gains[:first_component].copy()
        credited[self.columns] += self._axes**2 @ gains[first_component:]
        return credited

    @cached_property
    def _tables(self) -> list[tuple[int, Floats, Floats]]:
        tables = zip(self.columns, self.knots, self.scores, strict=True)
        return [(column, np.array(knots), np.array(scores)) for column, knots, scores in tables]

    @cached_property
    def _axes(self) -> Floats:
        return np.array(self.axes) if self.axes else np.empty((0, 0))


def fit_scaling(features: Features, rates: int = 0) -> Scaling:
    """Reads no label, so one scaling can serve every fold.

    That many columns of class rates follow the features. They are log-odds, and stay as they are.
    """
    matrix, categorical = features.matrix, set(features.contract.categorical)
    columns, all_knots, all_scores = [], [], []
    for column in range(matrix.shape[1]):
        finite = matrix[np.isfinite(matrix[:, column]), column]
        if column in categorical or not len(finite):
            continue
        knots, knot = np.unique(np.quantile(finite, _LEVELS, method="lower"), return_inverse=True)
        if len(knots) > 1:
            tied = np.bincount(knot)
            scores = np.bincount(knot, ndtri(_LEVELS)) / tied
            spread = np.sqrt(np.average(scores**2, weights=tied))
            columns.append(column)
            all_knots.append(knots.tolist())
            all_scores.append((scores / max(spread, _MIN_SPREAD)).tolist())

    scaled = Scaling(columns, all_knots, all_scores, []).normal_scores(matrix)
    axes = np.pad(on_grid(_principal_axes(scaled)), [(0, rates), (0, 0)])
    columns += range(matrix.shape[1], matrix.shape[1] + rates)
    return Scaling(
        columns, all_knots + [_ENDS] * rates, all_scores + [_ENDS] * rates, axes.tolist()
    )


def _principal_axes(scaled: Floats) -> Floats:
    """The exact way costs the cube of the columns."""
    from sklearn.utils.extmath import randomized_svd

    if scaled.shape[1] > _MANY_COLUMNS:
        return randomized_svd(scaled, _COMPONENTS, random_state=0)[2].T
    return np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1][:, :_COMPONENTS]
