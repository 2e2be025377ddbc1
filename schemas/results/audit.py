"""What an audit returns."""

from typing import Any, Self

from pydantic import BaseModel

from fbetacut.core.audit.review import Miss, Review


class AuditResult(BaseModel):
    """Each entry of the lists has the fields of `Outcome`, and its period, version or segment.

    `not_judged` gives the reason for each figure that the latest labeled period cannot tell.
    """

    model: str
    beta: float
    alarm: bool
    verdict: str
    not_judged: dict[str, str]
    weighted: bool
    misses: list[Miss]
    retraining: str | None
    overall: dict[str, Any]
    periods: list[dict[str, Any]]
    versions: list[dict[str, Any]]
    segments: list[dict[str, Any]]
    warnings: list[str]
    run_id: str
    run_url: str
    report: str

    @classmethod
    def of(cls, review: Review, **others: Any) -> Self:
        tables = {
            f"{kind}s": [
                {kind: name, **vars(found)} for name, found in getattr(review, f"{kind}s").items()
            ]
            for kind in ("period", "version", "segment")
        }
        unknown = review.periods[review.latest].unknown
        return cls(overall=vars(review.overall), not_judged=unknown, **tables, **others)
