"""Settings that decide how η̂ is learned."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fbetacut.core.probability.shift import CalibrateOn, Shift
from fbetacut.schemas.settings.base import Section
from fbetacut.schemas.settings.reading import Words

if TYPE_CHECKING:
    from fbetacut.core.learners.protocols import Learner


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
    bandwidth: Annotated[Literal["cv", "theory"] | float, BeforeValidator(_rule_or_width)] = Field(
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
        Shift.calibrate_on,
        description="With a time column: 'recent' lets later labels count for more.",
    )
    class_rate: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The pool's share of positives, if the labels were thinned to another.",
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
    def shift(self) -> Shift:
        return Shift(self.calibrate_on, self.class_rate, self.prior_correction)

    def learner(self) -> "Learner":
        # Loaded late, since every command imports the settings.
        from fbetacut.core.learners.blend import BlendLearner
        from fbetacut.core.learners.local.learner import LocalLearner

        if self.estimator == "local_polynomial":
            return LocalLearner(**self.local_polynomial.model_dump())
        return BlendLearner(self.threads, bends=self.calibrate)

    @model_validator(mode="after")
    def _one_source_of_the_class_rate(self) -> Self:
        _ = self.shift
        return self
