"""What the flows return. The commands print these as they are under --json."""

from pydantic import BaseModel


class RunResult(BaseModel):
    """The outcome of `train` or `rethreshold`."""

    model: str
    version: int
    promoted: bool
    reason: str
    threshold: float
    expected_fscore: float
    fscore: float | None
    evaluation: str | None
    metrics: dict[str, float]
    warnings: list[str]
    run_id: str
    run_url: str
    runs_url: str
    report: str
    tracking_uri: str
    model_uri: str


class ScoreResult(BaseModel):
    model: str
    version: int
    threshold: float
    rows: int
    flagged: int
    rejected: int
    unseen: dict[str, int]
    out: str
    rejects: str | None
    warnings: list[str]


class ValidationResult(BaseModel):
    rows: int
    positives: int
    unlabeled: int
    positive: str
    columns: dict[str, str]
    warnings: list[str]
