"""What one column looks like, for later tables to be compared with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats

# Finer at the top, where a rare class's threshold lies.
LEVELS = np.concatenate([np.arange(0, 99) / 100, np.arange(990, 1001) / 1000])
_QUARTILES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True)
class ColumnProfile:
    """`gaps`, `unseen` and `nonzero` are shares of all rows, and `shares` of the filled ones.

    `quantiles` are at LEVELS. `magnitudes` are the quartiles of the sizes of nonzero values,
    which show a change of unit even where most values are zero.
    """

    gaps: float
    unseen: float
    nonzero: float
    quantiles: list[float]
    magnitudes: list[float]
    shares: dict[str, float]

    @classmethod
    def of_gaps(cls, values: Floats, weights: Floats) -> Self:
        return cls(float(weights[np.isnan(values)].sum()), 0, 0, [], [], {})

    @classmethod
    def of_numbers(cls, values: Floats, weights: Floats) -> Self:
        gaps, nonzero = float(weights[np.isnan(values)].sum()), np.isfinite(values) & (values != 0)
        magnitudes = weighted_quantiles(np.abs(values[nonzero]), weights[nonzero], _QUARTILES)
        quantiles = weighted_quantiles(values, weights, LEVELS)
        return cls(gaps, 0, float(weights[nonzero].sum()), quantiles, magnitudes, {})

    @classmethod
    def of_levels(
        cls, codes: Floats, unseen: Flags, weights: Floats, names: tuple[str, ...], usual: float
    ) -> Self:
        """Training has seen all of its own levels, but rows like its own bring `usual` new ones."""
        filled = ~np.isnan(codes) & ~unseen
        gaps = float(weights[~filled & ~unseen].sum())
        mass = np.bincount(codes[filled].astype(np.intp), weights[filled])
        shares = {names[code]: float(mass[code] / mass.sum()) for code in np.flatnonzero(mass)}
        return cls(gaps, max(float(weights[unseen].sum()), usual * (1 - gaps)), 0, [], [], shares)


def weighted_quantiles(values: Floats, weights: Floats, levels: Floats) -> list[float]:
    if not (finite := np.isfinite(values)).any():
        return []
    # As `np.quantile` with method="inverted_cdf", which takes many times as long on few rows.
    order = np.flatnonzero(finite)[np.argsort(values[finite])]
    shares = np.cumsum(weights[order])
    return values[order[np.searchsorted(shares / shares[-1], levels)]].tolist()


def share_up_to(quantiles: list[float], points: Floats) -> Floats:
    """The distribution function, to the resolution of LEVELS."""
    return np.concatenate([[0], LEVELS])[np.searchsorted(quantiles, points, side="right")]
