"""Turn log-odds into probabilities that can be taken at their word."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from fbetacut.core.arrays import Flags, Floats

# A weak pull towards a slope of 1 keeps the fit finite when the classes separate perfectly.
_SLOPE_PRIOR = 0.25


@dataclass(frozen=True)
class Sigmoid:
    """`covariance` is the uncertainty of (slope, intercept) that the labels leave."""

    slope: float
    intercept: float
    covariance: list[list[float]]

    def __call__(self, log_odds: Floats) -> Floats:
        return expit(self.slope * log_odds + self.intercept)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)


def fit_sigmoid(log_odds: Floats, labels: Flags, weights: Floats) -> Sigmoid:
    """Platt scaling. The slope stays at or above 0, so noise is flattened and never reversed."""
    centre = float(np.average(log_odds, weights=weights))
    design = np.column_stack([log_odds - centre, np.ones_like(log_odds)])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        margins = design @ parameters
        pull = parameters[0] - 1
        value = weights @ (np.logaddexp(0, margins) - labels * margins) + _SLOPE_PRIOR * pull**2 / 2
        return value, design.T @ (weights * (expit(margins) - labels)) + [_SLOPE_PRIOR * pull, 0]

    rate = np.clip(np.average(labels, weights=weights), 1e-9, 1 - 1e-9)
    best = minimize(
        loss, [0, logit(rate)], jac=True, bounds=[(0, None), (None, None)], options={"ftol": 1e-14}
    ).x

    fitted = expit(design @ best)
    curvature = (design.T * weights * fitted * (1 - fitted)) @ design + np.diag(
        [_SLOPE_PRIOR, 1e-9]
    )
    uncentre = np.array([[1, 0], [-centre, 1]])
    slope, intercept = uncentre @ best
    covariance = uncentre @ np.linalg.inv(curvature) @ uncentre.T
    return Sigmoid(float(slope), float(intercept), covariance.tolist())
