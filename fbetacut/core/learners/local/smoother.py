"""Local polynomial regression on the unit cube, and the choice of its degree and bandwidth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fbetacut.core.base.arrays import Floats
from fbetacut.core.folds import Fold
from fbetacut.core.learners.local.fits import Grid, Windows
from fbetacut.core.settings import Bandwidth
from fbetacut.errors import InputError

Surface = Grid | Windows

_SURFACES: dict[str, type[Surface]] = {"grid": Grid, "windows": Windows}
_MAX_TERMS = 120
_CANDIDATES = 10
_WIDEST = 2.0  # every window then holds every row, at nearly equal weight
_MAX_ROWS_CHECKED_WITHOUT_GRID = 2000


def theory_bandwidth(rows: int, smoothness: float, dimension: int) -> float:
    """Half the width of a window whose side is n^(−1/(2s+d))."""
    return 0.5 * rows ** (-1 / (2 * smoothness + dimension))


def surface_to_dict(surface: Surface) -> dict[str, Any]:
    form = next(name for name, kind in _SURFACES.items() if isinstance(surface, kind))
    return {"form": form, "surface": surface.to_dict()}


def surface_from_dict(stored: dict[str, Any]) -> Surface:
    return _SURFACES[stored["form"]].from_dict(stored["surface"])


@dataclass(frozen=True)
class Box:
    """Carries each column's range to [0, 1]. A value outside it counts as the nearest end."""

    lows: Floats
    highs: Floats

    @classmethod
    def around(cls, matrix: Floats) -> Self:
        return cls(matrix.min(axis=0), matrix.max(axis=0))

    def __call__(self, matrix: Floats) -> Floats:
        spans = np.where(self.highs > self.lows, self.highs - self.lows, 1)
        return (matrix.clip(self.lows, self.highs) - self.lows) / spans


@dataclass(frozen=True)
class Smoother:
    smoothness: float
    degree: int
    bandwidth: Bandwidth

    @classmethod
    def of(
        cls, smoothness: float, degree: int | None, bandwidth: Bandwidth, dimension: int
    ) -> Self:
        """Refuses a polynomial with too many terms."""
        if degree is None:
            degree = math.ceil(smoothness) - 1
        if (terms := math.comb(dimension + degree, degree)) > _MAX_TERMS:
            raise InputError(
                f"A polynomial of degree {degree} in {dimension} columns has {terms:,} terms, and "
                f"a local fit takes at most {_MAX_TERMS}. Lower the degree, drop columns, or use "
                "the default LightGBM model."
            )
        return cls(smoothness, int(degree), bandwidth)

    def fit(self, points: Floats, targets: Floats, weights: Floats, bandwidth: float) -> Surface:
        on_grid = Grid.is_affordable(points.shape[1], self.degree, bandwidth)
        return (Grid.fit if on_grid else Windows)(points, targets, weights, self.degree, bandwidth)

    def choose_bandwidth(
        self, points: Floats, targets: Floats, weights: Floats, folds: Sequence[Fold], seed: int
    ) -> float:
        """Cross-validation takes the lowest Brier score, and the widest window among equals."""
        if not isinstance(self.bandwidth, str):
            return float(self.bandwidth)
        rows, dimension = points.shape
        theory = theory_bandwidth(rows, self.smoothness, dimension)
        if self.bandwidth == "theory" or not folds:
            return theory

        candidates = np.geomspace(_WIDEST, theory / 3, _CANDIDATES).tolist()
        if not Grid.is_affordable(dimension, self.degree, candidates[-1]):
            random, each = np.random.default_rng(seed), _MAX_ROWS_CHECKED_WITHOUT_GRID // len(folds)
            folds = [Fold(train, random.permutation(test)[:each]) for train, test in folds]
        losses = np.zeros(len(candidates))
        for train, test in folds:
            if not weights[train].any():
                continue
            known = points[train], targets[train], weights[train]
            for position, bandwidth in enumerate(candidates):
                scores = self.fit(*known, bandwidth)(points[test]).clip(0, 1)
                losses[position] += weights[test] @ (scores - targets[test]) ** 2
        return candidates[int(np.argmin(losses))]
