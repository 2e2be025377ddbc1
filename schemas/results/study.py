"""What the study returns."""

import math
from typing import Literal, Self

from pydantic import BaseModel, Field

from fbetacut.core.theory.answers import Answers, Rate, StudyEstimate


class CellResult(BaseModel):
    margin: float | Literal["inf"]
    """α. JSON has no infinity, so a gap is the text `inf`."""
    smoothness: float
    """s."""
    dimension: int
    """d."""
    shape: str
    """The distribution: `crossing`, `touching`, `gap` or `bumps`."""
    slope: float | None
    """The measured slope of the excess against n, on log-log axes."""
    slope_interval: tuple[float, float] | None
    """Its 90% interval."""
    theory: float | None
    """The slope that the paper predicts. Null for an infinite margin."""
    earlier_bound: float | None
    """The slope of the bound of Yan et al., where the paper improves on it."""
    agrees: bool | None
    """Whether `slope` is close to `theory`."""
    labels: list[int]
    """The numbers of labels n."""
    excess: list[float]
    """The mean excess at each n."""
    local_slopes: list[float | None]
    """The slope from each n to the next."""
    bisection_slope: float | None
    """The slope with a rough θ̂, from a bisection that stops early."""

    @classmethod
    def of(cls, rate: Rate) -> Self:
        cell, slope = rate.cell, rate.exact.slope
        return cls(
            margin="inf" if math.isinf(cell.margin) else cell.margin,
            smoothness=cell.smoothness,
            dimension=cell.dimension,
            shape=cell.shape,
            slope=_value(slope),
            slope_interval=None if slope is None else (slope.low, slope.high),
            theory=cell.theory,
            earlier_bound=cell.earlier_bound,
            agrees=rate.agrees,
            labels=rate.exact.labels,
            excess=[estimate.value for estimate in rate.exact.excess],
            local_slopes=rate.local_slopes,
            bisection_slope=_value(rate.rough.slope),
        )


class StudyResult(BaseModel):
    beta: float
    """How many times more recall matters than precision."""
    cells: list[CellResult]
    """The local polynomial's result on each distribution."""
    metrics: dict[str, float]
    """The run's MLflow metrics, by name."""
    answers: Answers = Field(exclude=True)
    run_id: str
    """The id of the MLflow run."""
    run_url: str
    """The run's page in MLflow."""
    report: str
    """Where the HTML report lies."""
    tracking_uri: str
    """The MLflow store, without any password."""


def _value(estimate: StudyEstimate | None) -> float | None:
    return None if estimate is None else estimate.value
