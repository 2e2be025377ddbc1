"""Two boxes, with η below θ* on one and above it on the other, so that it never has to cross."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import gamma, hyp1f1

from fbetacut.core.base.arrays import Floats
from fbetacut.core.theory.distribution import Distribution

_WIDTH = 0.4


def spread_on_two_boxes(uniform: Floats) -> Floats:
    """Half of the points on either end of the first axis, with a strait between them."""
    first = uniform[:, 0]
    uniform[:, 0] = 2 * _WIDTH * first + (first >= 0.5) * (1 - 2 * _WIDTH)
    return uniform


def within_box(points: Floats) -> Floats:
    """Each point's position in its own box, scaled to the unit cube."""
    inner = points.copy(order="F")
    inner[:, 0] = (points[:, 0] - (points[:, 0] >= 0.5) * (1 - _WIDTH)) / _WIDTH
    return inner


def from_first_box(inner: Floats) -> Floats:
    inner[:, 0] *= _WIDTH
    return inner


@dataclass(frozen=True)
class Islands(Distribution):
    """η is nearest to θ* at each box's centre, and leaves it as the distance to a power.

    The distance is taken in the first `axes` dimensions. Without a gap η touches θ*, and the margin
    exponent is axes / power. `gap` keeps η away from θ* by that share of min(θ*, 1 − θ*).
    """

    power: float
    axes: int
    gap: float = 0.0

    @cached_property
    def threshold(self) -> float:
        def imbalance(level: float) -> float:
            below, above = self._mean_distances(level)
            return self.beta**2 * level * (level + (above - below) / 2) - above / 2

        return brentq(imbalance, 0, 1, xtol=1e-15)

    @cached_property
    def positive_rate(self) -> float:
        below, above = self._mean_distances(self.threshold)
        return self.threshold + (above - below) / 2

    def _mean_distances(self, level: float) -> tuple[float, float]:
        """The mean of |η − level| on the lower box and on the upper one."""
        gap = self.gap * min(level, 1 - level)
        rise = _mean_radius_to_the(self.power, self.axes)
        return gap + (level - gap) * rise, gap + (1 - level - gap) * rise

    def _place(self, uniform: Floats) -> Floats:
        return spread_on_two_boxes(uniform)

    def _eta(self, points: Floats) -> Floats:
        centred = 2 * within_box(points)[:, : self.axes] - 1
        rise = (centred * centred).mean(axis=1) ** (self.power / 2)
        level = self.threshold
        gap = self.gap * min(level, 1 - level)
        above = level + gap + (1 - level - gap) * rise
        return np.where(points[:, 0] >= 0.5, above, (level - gap) * (1 - rise))


@cache
def _mean_radius_to_the(power: float, axes: int) -> float:
    """E R^power, where R² is the mean of `axes` squared uniforms, as one integral in any dimension.

    With S = R², m whole and 0 < f ≤ 1: S^(m−f) = ∫ t^(f−1) S^m e^(−tS) dt / Γ(f). The mean of
    S^m e^(−tS) is m! times a coefficient of a power series that factors over the axes.
    """
    whole = int(power // 2) + 1
    fraction = whole - power / 2
    orders = np.arange(whole + 1)

    def damped_moment(t: float) -> float:
        one_axis = hyp1f1(orders + 0.5, orders + 1.5, -t / axes) / (2 * orders + 1)
        series = one_axis / gamma(orders + 1) / float(axes) ** orders
        return gamma(whole + 1) * np.polynomial.polynomial.polypow(series, axes)[whole]

    near = quad(damped_moment, 0, 1, weight="alg", wvar=(fraction - 1, 0))[0]
    far = quad(lambda t: t ** (fraction - 1) * damped_moment(t), 1, np.inf)[0]
    return (near + far) / gamma(fraction)
