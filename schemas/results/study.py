"""What the study returns."""

import math
from typing import Literal, Self

from pydantic import BaseModel, Field

from fbetacut.core.theory.answers import Answers, Estimate, Rate


class CellResult(BaseModel):
    """JSON has no infinity, so an infinite margin is the text "inf"."""

    margin: float | Literal["inf"]
    smoothness: float
    dimension: int
    shape: str
    slope: float | None
    slope_interval: tuple[float, float] | None
    theory: float | None
    earlier_bound: float | None
    agrees: bool | None
    labels: list[int]
    excess: list[float]
    local_slopes: list[float | None]
    bisection_slope: float | None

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
    cells: list[CellResult]
    metrics: dict[str, float]
    answers: Answers = Field(exclude=True)
    run_id: str
    run_url: str
    report: str
    tracking_uri: str


def _value(estimate: Estimate | None) -> float | None:
    return None if estimate is None else estimate.value
