"""A local fit at each query point, on the rows that a k-d tree finds. For any dimension."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from fbetacut.core.base.arrays import Floats
from fbetacut.core.local.polynomial import expand, kernel, solve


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
    def _tree(self) -> KDTree:
        return KDTree(self.points, leafsize=64)

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(self.points.T)
