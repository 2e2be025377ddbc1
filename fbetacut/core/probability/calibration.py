"""Turn log-odds into probabilities that can be taken at their word."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import scipy
from scipy.special import expit, logit

from fbetacut.core.base.arrays import Flags, Floats, Indices

Basis = Literal["nothing", "all_labels", "recent_labels", "known_rate", "estimated_rate"]

# A weak pull towards a slope of 1 keeps the fit finite when the classes separate perfectly.
_SLOPE_PRIOR = 2.0


def finite_log_odds(scores: Floats, margin: float = 1e-5) -> Floats:
    """A score that is nearer to 0 or 1 than `margin` counts as just that near."""
    return logit(scores.clip(margin, 1 - margin))


@dataclass(frozen=True)
class Sigmoid:
    """`covariance` is the uncertainty of (slope, intercept) that the labels leave.

    `basis` and `class_rate` record what it rests on, so that a stored model can still say so.
    """

    slope: float
    intercept: float
    covariance: list[list[float]]
    basis: Basis = "all_labels"
    class_rate: float | None = None

    def __call__(self, log_odds: Floats) -> Floats:
        return expit(self.calibrated(log_odds))

    def calibrated(self, log_odds: Floats) -> Floats:
        """The log-odds of the scores."""
        return self.slope * log_odds + self.intercept

    def shifted(self, change: float) -> Self:
        """The same evidence under other prior odds: `change` is the log of their ratio."""
        return replace(self, intercept=self.intercept + change)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)


IDENTITY = Sigmoid(1.0, 0.0, [[0.0, 0.0], [0.0, 0.0]], basis="nothing")


def fit_sigmoid(
    log_odds: Floats, labels: Flags, weights: Floats, groups: Indices | None = None
) -> Sigmoid:
    """Platt scaling. The slope stays at or above 0, so noise is flattened and never reversed."""
    centre = float(np.average(log_odds, weights=weights))
    design = np.column_stack([log_odds - centre, np.ones_like(log_odds)])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        margins = design @ parameters
        pull = parameters[0] - 1
        value = weights @ (np.logaddexp(0, margins) - labels * margins) + _SLOPE_PRIOR * pull**2 / 2
        return value, design.T @ (weights * (expit(margins) - labels)) + [_SLOPE_PRIOR * pull, 0]

    rate = np.clip(np.average(labels, weights=weights), 1e-9, 1 - 1e-9)
    best = scipy.optimize.minimize(
        loss, [0, logit(rate)], jac=True, bounds=[(0, None), (None, None)], options={"ftol": 1e-14}
    ).x

    uncentre = np.array([[1, 0], [-centre, 1]])
    slope, intercept = uncentre @ best
    covariance = _covariance(design, expit(design @ best), labels, weights, groups)
    return Sigmoid(float(slope), float(intercept), (uncentre @ covariance @ uncentre.T).tolist())


def _covariance(
    design: Floats, fitted: Floats, labels: Flags, weights: Floats, groups: Indices | None
) -> Floats:
    """Inverse curvature, or the sandwich where weights or groups make rows unequal evidence."""
    prior = np.diag([_SLOPE_PRIOR, 1e-9])
    inverse = np.linalg.inv((design.T * weights * fitted * (1 - fitted)) @ design + prior)
    if groups is None and np.ptp(weights) == 0:
        return inverse.astype(np.float64)
    pulls = design.T * weights * (labels - fitted)
    spread = pulls @ pulls.T + prior
    if groups is not None:
        # The pulls of a few groups cancel at the optimum, which would feign certainty.
        pooled = np.array([np.bincount(groups, pull) for pull in pulls])
        spread = max(spread, pooled @ pooled.T + prior, key=np.linalg.det)
    return inverse @ spread @ inverse
