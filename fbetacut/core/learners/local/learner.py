"""The local polynomial estimator under a job's η̂: any table in, plain JSON out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import logit

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.kinds.category import UNSEEN
from fbetacut.core.folds import Fold
from fbetacut.core.learners.local.smoother import (
    Smoother,
    Surface,
    surface_from_dict,
    surface_to_dict,
)
from fbetacut.core.sample import Sample
from fbetacut.core.settings import LocalPolynomial

# A fit that was clipped to 0 or 1 is no certainty, and huge log-odds would sway the calibration.
_CLIP = 1e-3
_QUANTILES = 65
_PRIOR_ROWS_OF_A_CATEGORY = 10


@dataclass(frozen=True)
class Axis:
    """Puts a column on [0, 1] by rank, so that an outlier cannot squeeze the rest into one window.

    Categories are ranked by their share of positives. A gap goes to the middle.
    """

    knots: list[float]
    places: list[float]

    @classmethod
    def of_numbers(cls, column: Floats) -> Self:
        if not len(known := column[np.isfinite(column)]):
            return cls([0.0], [0.5])
        levels = np.linspace(0, 1, _QUANTILES)
        knots, which = np.unique(np.quantile(known, levels), return_inverse=True)
        return cls(knots.tolist(), (np.bincount(which, levels) / np.bincount(which)).tolist())

    @classmethod
    def of_categories(cls, column: Floats, count: int, targets: Floats, weights: Floats) -> Self:
        known = column >= 0
        codes, prior = column[known].astype(np.intp), _PRIOR_ROWS_OF_A_CATEGORY
        positives = np.bincount(codes, (weights * targets)[known], count)
        rows = np.bincount(codes, weights[known], count)
        shares = (positives + prior * np.average(targets, weights=weights)) / (rows + prior)
        places = cls.of_numbers(shares[codes])(shares)
        return cls([UNSEEN, *map(float, range(len(places)))], [0.5, *places.tolist()])

    def __call__(self, column: Floats) -> Floats:
        return np.where(np.isnan(column), 0.5, np.interp(column, self.knots, self.places))


@dataclass(frozen=True)
class LocalScorer:
    axes: tuple[Axis, ...]
    surface: Surface

    def log_odds(self, features: Features, rows: Indices | slice = slice(None)) -> Floats:
        return logit(self.surface(_place(self.axes, features.matrix[rows])).clip(_CLIP, 1 - _CLIP))

    def to_dict(self) -> dict[str, Any]:
        return {"axes": [*map(asdict, self.axes)], **surface_to_dict(self.surface)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        axes = tuple(Axis(**axis) for axis in stored["axes"])
        return cls(axes, surface_from_dict(stored))


@dataclass(frozen=True)
class LocalLearner:
    settings: LocalPolynomial

    def smoother(self, dimension: int) -> Smoother:
        settings = self.settings
        return Smoother.of(settings.smoothness, settings.degree, settings.bandwidth, dimension)

    def fit(self, sample: Sample, folds: Sequence[Fold], seed: int) -> tuple[LocalScorer, Floats]:
        """The folds agree on one bandwidth, which the refit on all rows then uses."""
        matrix, targets, weights = (
            sample.features.matrix,
            sample.labels.astype(float),
            sample.weights,
        )
        smoother = self.smoother(matrix.shape[1])
        every_row = np.arange(len(sample))
        points = _place(_fit_axes(sample, every_row), matrix)
        bandwidth = smoother.choose_bandwidth(points, targets, weights, folds, seed)

        def fit_rows(rows: Indices) -> LocalScorer:
            axes = _fit_axes(sample, rows)
            placed = _place(axes, matrix[rows])
            return LocalScorer(axes, smoother.fit(placed, targets[rows], weights[rows], bandwidth))

        held_out = np.full(len(sample), np.nan)
        for fold in folds:
            held_out[fold.test] = fit_rows(fold.train).log_odds(sample.features, fold.test)
        return fit_rows(every_row), held_out


def _fit_axes(sample: Sample, rows: Indices) -> tuple[Axis, ...]:
    targets, weights = sample.labels[rows].astype(float), sample.weights[rows]
    columns = zip(sample.features.contract.features, sample.features.matrix[rows].T, strict=True)
    return tuple(
        Axis.of_categories(column, max(feature.levels, 1), targets, weights)
        if feature.is_categorical
        else Axis.of_numbers(column)
        for feature, column in columns
    )


def _place(axes: Sequence[Axis], matrix: Floats) -> Floats:
    return np.array([axis(column) for axis, column in zip(axes, matrix.T, strict=True)]).T
