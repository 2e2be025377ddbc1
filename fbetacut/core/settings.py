"""The settings that the mathematics reads, as they stand in a job file.

Every command imports this module, so it must load neither NumPy nor scikit-learn.
"""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fbetacut.core.base.section import Section, Words
from fbetacut.errors import InputError

Bandwidth = Literal["cv", "theory"] | float
CalibrateOn = Literal["all", "recent"]
Limit = Literal["alerts_per_day", "max_share", "min_precision", "min_recall"]
WhenUnsure = Literal["fresher", "keep", "promote"]


def _rule_or_width(value: Any) -> Any:
    """One message, where the union would give one for each of its members."""
    with suppress(TypeError, ValueError):
        if value in ("cv", "theory") or 0 < float(value) < float("inf"):
            return value
    raise ValueError(f"give cv, theory or a number above 0, not {value!r}")


class LocalPolynomial(Section):
    """Used when the estimator is local_polynomial."""

    smoothness: float = Field(2.0, gt=0, le=10, description="How smooth η is taken to be.")
    degree: int | None = Field(
        None, ge=0, description="Empty: the largest whole number below the smoothness."
    )
    bandwidth: Annotated[Bandwidth, BeforeValidator(_rule_or_width)] = Field(
        "cv", description="cv, theory, or half a window's side as a share of each column's ranks."
    )


class Learning(Section):
    """How the probabilities are learned."""

    estimator: Literal["lightgbm", "local_polynomial"] = Field(
        "lightgbm", description="The model under η̂. A local polynomial suits only a few columns."
    )
    local_polynomial: LocalPolynomial = LocalPolynomial()
    threads: int | None = Field(
        None, ge=1, description="LightGBM's threads. Empty: one for small tables, else every core."
    )
    calibrate: bool = Field(
        True, description="Calibrate the scores out of fold. Without it the forecast is not safe."
    )
    calibrate_on: CalibrateOn = Field(
        "recent", description="With a time column: 'recent' lets later labels count for more."
    )
    class_rate: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The pool's share of positives, between 0 and 1, if the labels have another.",
    )
    prior_correction: bool = Field(
        False,
        description="Estimate that share from the pool by EM. Harmful if anything else changed.",
    )
    chosen_by_features: bool = Field(
        False, description="Rows got a label by their score or columns, never by their outcome."
    )
    trusted_columns: Words = Field(
        [], description="Columns to learn from even if they look like ids, groups or leaks."
    )
    curve: bool = Field(
        False, description="Report the F-score by number of labels. Costs about ten more fits."
    )

    @property
    def has_class_rate(self) -> bool:
        return self.class_rate is not None or self.prior_correction

    @model_validator(mode="after")
    def _one_source_of_the_class_rate(self) -> Self:
        if self.class_rate is not None and self.prior_correction:
            raise ValueError(
                "class_rate states the pool's share of positives and prior_correction estimates "
                "it. Set only one of them"
            )
        return self


class Limits(Section):
    """The threshold is the one with the best F-score within these."""

    alerts_per_day: int | None = Field(
        None, ge=1, description="Flag at most this many rows a day, over all batches."
    )
    rows_per_day: float | None = Field(
        None, gt=0, description="How many rows a day brings. Empty: by dates or the record."
    )
    max_share: float | None = Field(
        None, gt=0, le=1, description="Flag at most this share of the pool."
    )
    min_precision: float | None = Field(
        None, gt=0, le=1, description="The least share of flags that are expected to be right."
    )
    min_recall: float | None = Field(
        None, gt=0, le=1, description="The least share of positives that are expected to be found."
    )

    def __bool__(self) -> bool:
        """Whether anything is limited."""
        return any((self.alerts_per_day, self.max_share, self.min_precision, self.min_recall))

    @property
    def stated(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)

    @property
    def needs_day_size(self) -> bool:
        return self.alerts_per_day is not None and not self.rows_per_day

    @property
    def daily_share(self) -> float | None:
        """The alerts of a day, as a share of its rows."""
        if self.alerts_per_day is None:
            return None
        assert self.rows_per_day, "`on` supplies the size of a day"
        return min(self.alerts_per_day / self.rows_per_day, 1.0)

    def over(self, earlier: dict[str, float]) -> Self:
        """A limit that is not stated here stays as it was for the model."""
        return self.model_validate(earlier | self.stated)

    def on(self, day_rows: float | None) -> Self:
        """With the rows that a day was found to bring, if they are needed and not stated."""
        if not self.needs_day_size:
            return self
        if not day_rows:
            raise InputError(
                "limits.alerts_per_day needs to know how many rows a day brings, and neither "
                "the pool nor the decision record tells. Set limits.rows_per_day in the job "
                "file, or give the pool dates in the time column."
            )
        return self.model_copy(update={"rows_per_day": float(day_rows)})


NO_LIMITS = Limits()


class Gate(Section):
    """When a new model replaces the champion."""

    tolerance: float = Field(
        0.005, ge=0, le=1, description="A loss of F so small that the model is as good."
    )
    when_unsure: WhenUnsure = Field(
        "fresher",
        description="With too little evidence, 'fresher' promotes a model with newer labels, "
        "'keep' none, and 'promote' any.",
    )
    unsure_loss: float = Field(
        0.02, ge=0, le=1, description="Under 'fresher': refuse a measured loss larger than this."
    )


class PoolCheck(Section):
    """When a pool has drifted (a warning), and when its feed is broken (the run stops)."""

    drift: float = Field(
        0.15, gt=0, le=1, description="Warn when a column or the scores move by this share of rows."
    )
    flagged_ratio: float = Field(
        1.5, gt=1, description="Warn when the share flagged grows or shrinks by this factor."
    )
    unit_ratio: float = Field(
        8, gt=1, description="Stop when a column's values all grow or shrink by this factor."
    )
    emptied: float = Field(
        0.9, gt=0, le=1, description="Stop when a column loses more than this share of its values."
    )
    ignore: Words = Field([], description="Columns that are expected to change.")

    def ignoring(self, *columns: str) -> Self:
        return self.model_copy(update={"ignore": [*self.ignore, *columns]})
