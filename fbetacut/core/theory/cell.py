"""A margin, a smoothness and a dimension: what the theory predicts, and which shapes have them."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from fbetacut.errors import InputError

Shape = Literal["crossing", "touching", "gap", "bumps"]

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Cell:
    """With `hard`, the distribution is a family of bumps that changes with the number of labels."""

    margin: float
    smoothness: float
    dimension: int
    hard: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.margin, Real) or not self.margin > 0:
            raise InputError(f"margin must be above 0, or inf for a gap, got {self.margin!r}.")
        if not isinstance(self.smoothness, Real) or not 0 < self.smoothness < math.inf:
            raise InputError(f"smoothness must be finite and above 0, got {self.smoothness!r}.")
        if not isinstance(self.dimension, Integral) or self.dimension < 1:
            raise InputError(f"dimension must be a whole number from 1, got {self.dimension!r}.")
        if obstacle := self._obstacle():
            raise InputError(f"{self}: {obstacle}")

    def __str__(self) -> str:
        margin = "∞" if math.isinf(self.margin) else f"{self.margin:g}"
        name = f"α = {margin}, s = {self.smoothness:g}, d = {self.dimension}"
        return f"{name}, bumps" if self.hard else name

    @property
    def key(self) -> str:
        """A name of plain characters, for metrics and tables."""
        name = f"margin{self.margin:g}_s{self.smoothness:g}_d{self.dimension}"
        return f"{name}_bumps" if self.hard else name

    @property
    def shape(self) -> Shape:
        if self.hard:
            return "bumps"
        if math.isinf(self.margin):
            return "gap"
        return "crossing" if self._can_cross else "touching"

    @property
    def estimation_exponent(self) -> float:
        """The error of η̂ is of order n to the minus this."""
        return self.smoothness / (2 * self.smoothness + self.dimension)

    @property
    def theory(self) -> float | None:
        """The slope of log excess against log n. Across a gap no power is steep enough."""
        return None if math.isinf(self.margin) else -(1 + self.margin) * self.estimation_exponent

    @property
    def earlier_bound(self) -> float | None:
        """The slope that Yan et al. (2018) proved, where it differs from the theory's."""
        return -2 * self.estimation_exponent if 1 < self.margin < math.inf else None

    @property
    def is_minimax(self) -> bool:
        """Whether the lower bound applies, so that no method has a steeper slope on the class."""
        return self.margin * self.smoothness <= self.dimension + _ROUNDING

    @property
    def touching_axes(self) -> int:
        """The least k for which |x|^(k/α) in k dimensions is smooth enough, or 0 if none is."""
        fitting = (k for k in range(1, self.dimension + 1) if self._is_smooth(k / self.margin, 0))
        return next(fitting, 0)

    @property
    def _can_cross(self) -> bool:
        return self._is_smooth(1 / self.margin, 1)

    def _is_smooth(self, power: float, parity: int) -> bool:
        """A power of |t| is Hölder of that order, or a polynomial if it has the right parity."""
        whole = round(power)
        is_polynomial = whole > 0 and abs(power - whole) < _ROUNDING and whole % 2 == parity
        return is_polynomial or self.smoothness <= power + _ROUNDING

    def _obstacle(self) -> str | None:
        if self.hard and not self.is_minimax:
            return (
                "bumps need α·s ≤ d, since the margin would leave room for less than one of them. "
                "Lower the margin or the smoothness, or raise the dimension."
            )
        if self.shape != "touching" or self.touching_axes:
            return None
        remedy = "Keep α·s ≤ d, or take a margin of 1, or of inf for a gap."
        if self.margin > max(1, self.dimension / min(self.smoothness, 2)):
            return (
                "no such distribution exists in which η reaches θ* inside the support. An η this "
                "smooth stays near θ* on too much of the space: with a density bounded below, α "
                f"is at most max(1, d / min(s, 2)). {remedy}"
            )
        return (
            "none of the shapes has this margin and is this smooth. They leave θ* as a power of "
            f"at most d/α, which is Hölder of order {self.dimension / self.margin:g} only. {remedy}"
        )
