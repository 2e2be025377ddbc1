"""The hard family of minimax lower bounds: bumps just too small for n labels to tell their sign."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from fbetacut.core.base.arrays import Floats
from fbetacut.core.theory.distribution import Distribution
from fbetacut.core.theory.islands import from_first_box, spread_on_two_boxes, within_box

_PLATEAU = 0.75
_ANCHOR = 0.9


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
