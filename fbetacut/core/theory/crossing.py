"""An η that runs from 0 to 1 and crosses θ* on the way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from fbetacut.core.base.arrays import Floats
from fbetacut.core.theory.distribution import Distribution

_BEND = 0.2


@dataclass(frozen=True)
class Crossing(Distribution):
    """η − θ* is a multiple of sign(t) |t|^power, so the margin exponent is 1 / power.

    X is uniform on a unit cube whose first axis is bent along the others, and t is the distance
    along that axis from the boundary. The bend keeps the boundary from being one straight cut.
    """

    power: float

    @cached_property
    def threshold(self) -> float:
        return self._levels(self._boundary)[0]

    @cached_property
    def positive_rate(self) -> float:
        return self._levels(self._boundary)[1]

    @cached_property
    def _boundary(self) -> float:
        """The one place where the level of the crossing is θ*. Anywhere else the margin is 1."""

        def imbalance(boundary: float) -> float:
            level, rate, surplus = self._levels(boundary)
            return self.beta**2 * level * rate - surplus

        return brentq(imbalance, 0, 1, xtol=1e-15)

    def _levels(self, boundary: float) -> tuple[float, float, float]:
        """η at a boundary placed here, the mean of η, and the mean of its part above that level."""
        below, above = boundary**self.power, (1 - boundary) ** self.power
        level = below / (below + above)
        surplus = (1 - level) * (1 - boundary) / (self.power + 1)
        return level, level + surplus - level * boundary / (self.power + 1), surplus

    def _place(self, uniform: Floats) -> Floats:
        uniform[:, 0] += self._bend(uniform)
        return uniform

    def _eta(self, points: Floats) -> Floats:
        distance = points[:, 0] - self._bend(points) - self._boundary
        scale = 1 / (self._boundary**self.power + (1 - self._boundary) ** self.power)
        return self.threshold + scale * np.copysign(np.abs(distance) ** self.power, distance)

    def _bend(self, points: Floats) -> Floats | float:
        others = points[:, 1:]
        return 4 * _BEND * (others * (1 - others)).mean(axis=1) if self.dimension > 1 else 0.0
