"""Build the distribution that has a chosen margin, smoothness and dimension."""

from numbers import Integral

import numpy as np

from fbetacut.core.base.arrays import check_beta
from fbetacut.core.theory.bumps import Bumps
from fbetacut.core.theory.cell import Cell
from fbetacut.core.theory.crossing import Crossing
from fbetacut.core.theory.distribution import Distribution, Seed
from fbetacut.core.theory.islands import Islands
from fbetacut.errors import InputError

_GAP = 0.2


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
