"""The synthetic distributions, and the one that has a chosen margin, smoothness and dimension."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from numbers import Integral

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import gamma, hyp1f1

from fbetacut.core.base.arrays import Floats, check_beta
from fbetacut.core.theory.cell import Cell
from fbetacut.core.theory.distribution import Distribution, Seed
from fbetacut.errors import InputError

_BEND = 0.2
_WIDTH = 0.4
_PLATEAU = 0.75
_ANCHOR = 0.9
_GAP = 0.2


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


@dataclass(frozen=True)
class Bumps(Distribution):
    """On one box η is θ*, but for a flat bump up or down in each of the first tiles of a grid.

    A tile's side is `width`, and its bump's height is width^smoothness times min(θ*, 1 − θ*).
    Its mass sits on the plateau, so the smooth flanks around it do not count towards the margin.
    The other box has a constant high η, which holds θ* and P(Y = 1) up as the bumps shrink.
    """

    smoothness: float
    width: float
    signs: tuple[int, ...]

    @staticmethod
    def layout(margin: float, smoothness: float, dimension: int, labels: int) -> tuple[float, int]:
        """The width at which a bump is as high as its noise, and as many as the margin allows."""
        width = labels ** (-1 / (2 * smoothness + dimension))
        allowed = round(width ** (margin * smoothness - dimension))
        return width, min(max(allowed, 1), math.floor(1 / width) ** dimension)

    @cached_property
    def threshold(self) -> float:
        def imbalance(level: float) -> float:
            rate, surplus = self._means(level)
            return self.beta**2 * level * rate - surplus

        return brentq(imbalance, 0, 1, xtol=1e-15)

    @cached_property
    def positive_rate(self) -> float:
        return self._means(self.threshold)[0]

    def _means(self, level: float) -> tuple[float, float]:
        """The mean of η around this level, and of its part above the level."""
        volume = self._height(level) * self.width**self.dimension / 2
        anchor = _ANCHOR * (1 - level) / 2
        return level + anchor + volume * sum(self.signs), anchor + volume * self.signs.count(1)

    def _height(self, level: float) -> float:
        return min(level, 1 - level) * self.width**self.smoothness

    def _place(self, uniform: Floats) -> Floats:
        points = spread_on_two_boxes(uniform)
        on_bump = self._signs_at(points) != 0
        inner = within_box(points[on_bump])
        centres = (np.floor(inner / self.width) + 0.5) * self.width
        points[on_bump] = from_first_box(centres + _PLATEAU * (inner - centres))
        return points

    def _eta(self, points: Floats) -> Floats:
        level = self.threshold
        bumpy = level + self._height(level) * self._signs_at(points)
        return np.where(points[:, 0] >= 0.5, level + _ANCHOR * (1 - level), bumpy)

    def _signs_at(self, points: Floats) -> Floats:
        side = math.floor(1 / self.width)
        tiles, inside = np.zeros(len(points)), points[:, 0] < 0.5
        for steps in np.floor(within_box(points) / self.width).T:
            tiles = tiles * side + steps
            inside &= (steps >= 0) & (steps < side)
        count = len(self.signs)
        which = np.where(inside, np.minimum(tiles, count), count).astype(np.intp)
        return np.array([*self.signs, 0.0])[which]


def make_distribution(
    margin: float = 1.0, smoothness: float = 1.0, dimension: int = 1, *, beta: float = 1.0
) -> Distribution:
    """One fixed distribution with exactly this margin exponent, and at least this smoothness.

    η crosses θ* where it can be that smooth, else touches it, and with ``margin=inf`` keeps a gap.
    """
    cell, beta = Cell(margin, smoothness, dimension), check_beta(beta)
    if cell.shape == "crossing":
        return Crossing(dimension, beta, 1 / margin)
    if cell.shape == "gap":
        return Islands(dimension, beta, power=2, axes=1, gap=_GAP)
    return Islands(dimension, beta, cell.touching_axes / margin, cell.touching_axes)


def make_bumps(
    margin: float = 1.0,
    smoothness: float = 1.0,
    dimension: int = 1,
    *,
    labels: int,
    beta: float = 1.0,
    random_state: Seed = None,
) -> Distribution:
    """A member, with random signs, of the family that is hardest to learn from so many labels."""
    Cell(margin, smoothness, dimension, hard=True)  # raises where there is no such family
    if not isinstance(labels, Integral) or labels < 1:
        raise InputError(f"labels must be a whole number from 1, got {labels!r}.")
    width, count = Bumps.layout(margin, smoothness, dimension, labels)
    signs = np.random.default_rng(random_state).choice([-1, 1], count)
    return Bumps(dimension, check_beta(beta), smoothness, width, tuple(signs.tolist()))
