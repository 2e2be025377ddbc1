"""One local fit: its monomials, its kernel, and a solution that exists for any window."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from fbetacut.core.base.arrays import Floats

# A monomial lists its factors' columns in rising order: (0, 0, 1) is x₀² x₁, and () is 1.
Monomial = tuple[int, ...]

# A tenth of a row pulls each fit towards the overall rate. That settles an empty or collinear
# window, and fades faster than the noise as the window fills.
_RIDGE = 0.1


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
