"""The figures of one training or rethreshold run, as its reports and MLflow show them."""

from typing import Final, Literal

from pydantic import BaseModel

FIGURES_FORMAT: Final = 1


class Estimate(BaseModel):
    """None stands for a ratio of zero to zero. The interval is at 90%."""

    value: float | None
    interval: tuple[float, float] | None = None

    def metrics(self, name: str) -> dict[str, float | None]:
        low, high = self.interval or (None, None)
        return {name: self.value, f"{name}_low": low, f"{name}_high": high}


class Rates(BaseModel):
    """How well one rule flags."""

    fscore: Estimate
    precision: Estimate
    recall: Estimate
    flagged_share: float

    def metrics(self, pattern: str = "{}") -> dict[str, float | None]:
        return (
            self.fscore.metrics(pattern.format("fscore"))
            | self.precision.metrics(pattern.format("precision"))
            | self.recall.metrics(pattern.format("recall"))
            | {pattern.format("flagged_share"): self.flagged_share}
        )


class Measured(BaseModel):
    """On held-out labels. `effective_rows` is set where they were weighted to be like the pool."""

    method: str
    rows: int
    rates: Rates
    baselines: dict[str, Rates]
    effective_rows: int | None
    is_weighted: bool

    def metrics(self) -> dict[str, float | None]:
        metrics = self.rates.metrics() | {
            "evaluated_rows": self.rows,
            "effective_rows": self.effective_rows,
            "measured_weighted": self.is_weighted or None,
        }
        for name, rates in self.baselines.items():
            metrics |= rates.metrics(f"{{}}_{name}")
        return metrics


class LimitEffect(BaseModel):
    """`binding` names the limit that moved the threshold, at a `cost` in expected F.

    Where a budget goes by weight, a flag takes weight × (score − `gain_theta`) > `least_gain`.
    """

    binding: str | None
    free_threshold: float
    cost: float
    gain_theta: float | None = None
    least_gain: float | None = None


class WeightCaught(BaseModel):
    """The weight of the positives that are expected to be flagged, and not to be."""

    caught: float
    missed: float

    def metrics(self) -> dict[str, float]:
        return {"expected_weight_caught": self.caught, "expected_weight_missed": self.missed}


class Round(BaseModel):
    """Round 0 stands for the labels that `select` did not choose."""

    round: int
    labels: int
    fscore: float


class Rounds(BaseModel):
    """The F to expect on today's pool from the labels up to each round, and from 100 more."""

    points: list[Round]
    next_gain: float


class LearnerInstead(BaseModel):
    """What our learner reaches on the same held-out labels, from this many other columns."""

    columns: int
    fscore: Estimate


class OwnScores(BaseModel):
    """`cut` is the threshold on the scale of the user's `column`, if one cut gives the flags.

    `blank_score` is η̂ of a row that has nothing in that column.
    """

    column: str
    is_low_positive: bool
    cut: float | None
    blank_score: float
    learner_instead: LearnerInstead | None

    def metrics(self) -> dict[str, float | None]:
        instead = self.learner_instead
        return {
            "score_cut": self.cut,
            "learner_measured": instead.fscore.value if instead else None,
        }


class Segment(BaseModel):
    """`labeled` and `positives` count its held-out rows, on which `fscore` is measured."""

    name: str
    is_pooled: bool
    rows: int
    threshold: float
    has_own_threshold: bool
    own_cut: float | None
    flagged_share: Estimate
    expected_fscore: Estimate
    fscore: Estimate = Estimate(value=None)
    labeled: int | None = None
    positives: int | None = None


class Segments(BaseModel):
    """`cost` is what thresholds of their own take from the overall F to expect, if any has one."""

    column: str
    each: list[Segment]
    cost: float | None
    measured_cost: float | None = None

    def metrics(self) -> dict[str, float | None]:
        lowest = min(segment.expected_fscore.value or 0 for segment in self.each)
        return {"lowest_segment_forecast": lowest, "segment_cost": self.cost}


class Figures(BaseModel):
    """A run that only solves θ̂ again has no labeled rows, and measures nothing."""

    format: Literal[1] = FIGURES_FORMAT
    beta: float
    threshold: Estimate
    expected: Rates
    is_for_pool: bool
    is_weighted: bool
    pool_rows: int
    pool_flagged: int
    top_up_rows: int
    calibrated_on: str
    class_rate: float | None
    limits: LimitEffect | None
    labeled_rows: int | None
    positives: int | None
    measured: Measured | None
    not_measured: str | None
    doubling_gain: Estimate | None
    rounds: Rounds | None = None
    own_scores: OwnScores | None = None
    segments: Segments | None = None
    weight: WeightCaught | None = None

    def metrics(self) -> dict[str, float]:
        """Under the names that all runs share. A figure that is undefined is left out."""
        metrics = self.threshold.metrics("threshold") | self.expected.metrics("expected_{}")
        metrics |= {
            "beta": self.beta,
            "expected_weighted": self.is_weighted or None,
            "pool_rows": self.pool_rows,
            "pool_flagged": self.pool_flagged,
            "top_up_rows": self.top_up_rows,
            f"calibrated_on_{self.calibrated_on}": 1,
            "class_rate": self.class_rate,
            "labeled_rows": self.labeled_rows,
            "positives": self.positives,
            "next_labels_gain": self.rounds.next_gain if self.rounds else None,
        }
        if self.limits:
            metrics |= {
                f"limited_by_{self.limits.binding or 'nothing'}": 1,
                "free_threshold": self.limits.free_threshold,
                "limit_cost": self.limits.cost,
                "gain_theta": self.limits.gain_theta,
                "least_gain": self.limits.least_gain,
            }
        if self.weight:
            metrics |= self.weight.metrics()
        for part in (self.measured, self.own_scores, self.segments):
            metrics |= part.metrics() if part else {}
        if self.doubling_gain:
            metrics |= self.doubling_gain.metrics("doubling_gain")
        return {name: float(value) for name, value in metrics.items() if value is not None}
