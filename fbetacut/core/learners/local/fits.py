"""Local polynomial fits: at each query point, or for few dimensions on a fine grid.

Only the kernel is rounded to the grid. The rows keep their exact positions, so a polynomial of
the chosen degree is still fitted without bias, which plain binning would spoil.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
import scipy

from fbetacut.core.base.arrays import Floats, Indices

# A monomial lists its factors' columns in rising order: (0, 0, 1) is x₀² x₁, and () is 1.
Monomial = tuple[int, ...]

# A tenth of a row pulls each fit towards the overall rate. That settles an empty or collinear
# window, and fades faster than the noise as the window fills.
_RIDGE = 0.1
_MAX_MATRIX_ENTRIES = 4_000_000


@cache
def monomials(dimension: int, degree: int) -> tuple[Monomial, ...]:
    """The constant comes first, and every monomial after those that divide it."""
    return tuple(
        monomial
        for order in range(degree + 1)
        for monomial in combinations_with_replacement(range(dimension), order)
    )


def expand(offsets: Floats, degree: int, start: Floats | None = None) -> dict[Monomial, Floats]:
    """Each monomial's value on each row of `offsets`, times `start`."""
    values: dict[Monomial, Floats] = {(): np.ones(len(offsets)) if start is None else start}
    for monomial in monomials(offsets.shape[1], degree)[1:]:
        values[monomial] = values[monomial[:-1]] * offsets[:, monomial[-1]]
    return values


def kernel(offsets: Floats) -> Floats:
    """Epanechnikov's, along one axis, for offsets in bandwidths."""
    return np.maximum(1 - offsets * offsets, 0)


def solve(grams: Floats, moments: Floats, rate: float) -> Floats:
    """Coefficients from a stack of normal equations."""
    terms = moments.shape[-1]
    pulled = moments + _RIDGE * rate * np.eye(terms)[0]
    if terms == 1:  # LAPACK's overhead for each matrix would be all of the work
        return pulled / (grams[..., 0] + _RIDGE)
    return np.linalg.solve(grams + _RIDGE * np.eye(terms), pulled[..., None])[..., 0]


@dataclass(frozen=True)
class Windows:
    points: Floats
    targets: Floats
    weights: Floats
    degree: int
    bandwidth: float

    def __call__(self, points: Floats) -> Floats:
        rate = float(np.average(self.targets, weights=self.weights))
        return np.array([self._fit_at(point, rate) for point in points])

    def to_dict(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("points", "targets", "weights")}
        return arrays | {"degree": self.degree, "bandwidth": self.bandwidth}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        points, targets, weights = (np.array(stored[k]) for k in ("points", "targets", "weights"))
        return cls(points, targets, weights, stored["degree"], stored["bandwidth"])

    def _fit_at(self, point: Floats, rate: float) -> float:
        near = self._tree.query_ball_point(point, self.bandwidth, p=np.inf, return_sorted=False)
        rows = np.array(near, dtype=np.intp)
        offsets = (self._columns.take(rows, axis=1) - point[:, None]) / self.bandwidth
        design = np.array(list(expand(offsets.T, self.degree).values()))
        weighted = design * (self.weights[rows] * kernel(offsets).prod(axis=0))
        return float(solve(weighted @ design.T, weighted @ self.targets[rows], rate)[0])

    @cached_property
    def _tree(self) -> "scipy.spatial.KDTree":
        return scipy.spatial.KDTree(self.points, leafsize=64)

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(self.points.T)


@dataclass(frozen=True)
class Grid:
    """`coefficients` has a row for each monomial and a column for each bin of the unit cube."""

    bandwidth: float
    degree: int
    coefficients: Floats

    @staticmethod
    def is_affordable(dimension: int, degree: int, bandwidth: float) -> bool:
        terms = math.comb(dimension + degree, degree)
        return _bins(dimension, bandwidth) ** dimension * terms**2 <= _MAX_MATRIX_ENTRIES

    @classmethod
    def fit(
        cls, points: Floats, targets: Floats, weights: Floats, degree: int, bandwidth: float
    ) -> Self:
        dimension = points.shape[1]
        shape = (_bins(dimension, bandwidth),) * dimension
        bins, offsets = _locate(points, bandwidth)

        def window_sums(values: Floats, order: int) -> dict[Monomial, Floats]:
            sums: dict[Monomial, Floats] = {
                monomial: np.bincount(bins, column, math.prod(shape)).reshape(shape).astype(float)
                for monomial, column in expand(offsets, order, values).items()
            }
            for axis in range(dimension):
                sums = _gather(sums, axis, bandwidth)
            return {monomial: total.ravel() for monomial, total in sums.items()}

        basis = monomials(dimension, degree)
        design, response = window_sums(weights, 2 * degree), window_sums(weights * targets, degree)
        grams = np.array([[design[tuple(sorted(a + b))] for a in basis] for b in basis])
        moments = np.array([response[monomial] for monomial in basis])
        rate = float(np.average(targets, weights=weights))
        return cls(bandwidth, degree, np.ascontiguousarray(solve(grams.T, moments.T, rate).T))

    def __call__(self, points: Floats) -> Floats:
        bins, offsets = _locate(points, self.bandwidth)
        terms = zip(self.coefficients, expand(offsets, self.degree).values(), strict=True)
        return sum((row[bins] * values for row, values in terms), np.zeros(len(points)))

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"coefficients": self.coefficients.tolist()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["bandwidth"], stored["degree"], np.array(stored["coefficients"]))


def _bins(dimension: int, bandwidth: float) -> int:
    return math.ceil((8 if dimension <= 2 else 4) / min(bandwidth, 1))


def _locate(points: Floats, bandwidth: float) -> tuple[Indices, Floats]:
    """Each point's bin, and its offset from that bin's centre in bandwidths."""
    count = _bins(points.shape[1], bandwidth)
    scaled = points * count
    steps = np.minimum(scaled.astype(np.intp), count - 1)
    bins = steps[:, 0]
    for column in steps.T[1:]:
        bins = bins * count + column
    return bins, (scaled - steps - 0.5) / (count * bandwidth)


def _gather(sums: dict[Monomial, Floats], axis: int, bandwidth: float) -> dict[Monomial, Floats]:
    """Add each bin's neighbours along one axis, recentred on it by the binomial theorem."""
    count = sums[()].shape[axis]
    reach = min(int(count * bandwidth), count)
    shifts = np.arange(-reach, reach + 1) / (count * bandwidth)
    gathered = {}
    for monomial, own in sums.items():
        power, others = monomial.count(axis), tuple(c for c in monomial if c != axis)
        gathered[monomial] = np.zeros_like(own)
        for kept in range(power + 1):
            taps = math.comb(power, kept) * kernel(shifts) * shifts ** (power - kept)
            lower = sums[tuple(sorted(others + (axis,) * kept))]
            gathered[monomial] += scipy.ndimage.correlate1d(lower, taps, axis, mode="constant")
    return gathered
