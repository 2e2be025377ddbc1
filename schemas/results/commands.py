"""What the flows return. The commands print these as they are under --json."""

import datetime as dt

from pydantic import BaseModel

from fbetacut.schemas.results.history import Change, State


class RunResult(BaseModel):
    """The outcome of `train` or `rethreshold`."""

    model: str
    version: int
    promoted: bool
    refused: bool
    verdict: str
    reason: str
    threshold: float
    expected_fscore: float
    fscore: float | None
    evaluation: str | None
    not_measured: str | None = None
    metrics: dict[str, float]
    warnings: list[str]
    run_id: str
    run_url: str
    runs_url: str
    report: str
    tracking_uri: str
    model_uri: str


class ChampionResult(BaseModel):
    """The outcome of `promote`, `rollback` or `unpin`."""

    model: str
    champion: int | None
    previous: int | None
    pinned: bool
    threshold: float | None


class VersionStatus(BaseModel):
    version: int
    state: State
    reason: str | None
    created: dt.datetime
    run_id: str
    flow: str | None
    threshold: float | None
    beta: float | None
    expected_fscore: float | None
    fscore: float | None


class StatusResult(BaseModel):
    model: str
    champion: int | None
    pinned: bool
    versions: list[VersionStatus]
    history: list[Change]
    other_models: list[str]


class ScoreResult(BaseModel):
    """A `trial` is of a version that is not live. It is not recorded, and spends no budget."""

    model: str
    version: int
    trial: bool
    threshold: float
    rows: int
    flagged: int
    rejected: int
    resumed: int
    recorded: int
    unseen: dict[str, int]
    out: str
    rejects: str | None
    warnings: list[str]


class Reason(BaseModel):
    """`contribution` is in log-odds, against a typical training row."""

    feature: str
    value: float | str | None
    contribution: float


class ExplainedDecision(BaseModel):
    """`replayed` says that the version gives the same score again, from the recorded inputs."""

    time: dt.datetime
    version: int
    score: float
    threshold: float
    flag: int
    source: str
    run_id: str
    inputs: dict[str, float | str | None]
    reasons: list[Reason] = []
    replayed: bool = False
    replayed_score: float | None = None
    note: str | None


class ExplainResult(BaseModel):
    model: str
    id: str
    decisions: list[ExplainedDecision]


class ValidationResult(BaseModel):
    rows: int
    positives: int
    unlabeled: int
    positive: str
    columns: dict[str, str]
    warnings: list[str]


class InitResult(BaseModel):
    job: str
    settings: dict[str, str]
