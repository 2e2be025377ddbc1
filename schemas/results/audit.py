"""What an audit returns."""

from typing import Any, Self

from pydantic import BaseModel

from fbetacut.core.audit.review import Miss, Review


class AuditResult(BaseModel):
    model: str
    """The registered model's name."""
    beta: float
    """How many times more recall matters than precision."""
    alarm: bool
    """Whether a figure missed its forecast by more than chance and the tolerance allow."""
    verdict: str
    """The outcome in sentences."""
    not_judged: dict[str, str]
    """For each figure that the latest labeled period cannot tell, the reason."""
    labels_to_settle: int | None = None
    """About how many more drawn labels would tell whether F meets its forecast, if that is open."""
    weighted: bool
    """Whether rows count by the model's weight column."""
    misses: list[Miss]
    """The figures that raised the alarm."""
    retraining: str | None
    """The id of the Prefect run that the alarm started."""
    period: str
    """What the decisions are grouped by: `day`, `week` or `month`."""
    overall: dict[str, Any]
    """The audit's figures over all periods."""
    judged: dict[str, Any]
    """The same from `first_period` to `last_period`, which the verdict is about."""
    periods: list[dict[str, Any]]
    """The same figures for each `period`."""
    versions: list[dict[str, Any]]
    """The same figures for each `version`."""
    segments: list[dict[str, Any]]
    """The same figures for each `segment`."""
    warnings: list[str]
    """What the run warned of."""
    run_id: str
    """The id of the MLflow run."""
    run_url: str
    """The run's page in MLflow."""
    report: str
    """Where the HTML report lies."""

    @classmethod
    def of(cls, review: Review, **others: Any) -> Self:
        tables = {
            f"{kind}s": [
                {kind: name, **vars(found)} for name, found in getattr(review, f"{kind}s").items()
            ]
            for kind in ("period", "version", "segment")
        }
        first, last, outcome = review.foremost
        return cls(
            alarm=bool(review.misses),
            misses=list(review.misses),
            overall=vars(review.overall),
            judged={"first_period": first, "last_period": last, **vars(outcome)},
            not_judged=review.judged.unknown,
            **tables,
            **others,
        )
