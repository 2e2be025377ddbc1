"""One segment of a training or rethreshold run."""

from typing import Self

from pydantic import BaseModel

from fbetacut.core.figures import Segment


class SegmentResult(BaseModel):
    segment: str
    """The column's value, `(blank)`, or `(all others)` for the small ones together."""
    rows: int
    """Its rows in the pool, with the labeled ones if the pool is tiny."""
    threshold: float
    """Its own threshold, or else the common one."""
    score_cut: float | None
    """With `score_column`, that threshold on the column's own scale."""
    flagged_share: float
    """The share of its rows that is flagged."""
    flagged_share_interval: tuple[float, float]
    """Its 90% interval."""
    expected_fscore: float | None
    """The F-score to expect on its rows."""
    expected_fscore_interval: tuple[float, float]
    """Its 90% interval."""
    fscore: float | None
    """The F-score on its held-out rows. Null without a positive among them."""
    fscore_interval: tuple[float, float] | None
    """Its 90% interval."""
    labeled: int | None
    """Its held-out rows."""
    positives: int | None
    """The positives among them."""

    @classmethod
    def of(cls, found: Segment) -> Self:
        fields = found.model_dump(include={"rows", "threshold", "labeled", "positives"})
        for name in ("flagged_share", "expected_fscore", "fscore"):
            estimate = getattr(found, name)
            fields |= {name: estimate.value, f"{name}_interval": estimate.interval}
        return cls(segment=found.name, score_cut=found.own_cut, **fields)
