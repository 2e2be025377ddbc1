"""What the flows return. The commands print these as they are under --json."""

import datetime as dt
from typing import Literal, Self

from pydantic import BaseModel, Field

from fbetacut.core.figures import Figures
from fbetacut.schemas.results.history import Change, State
from fbetacut.schemas.results.segments import SegmentResult


class VersionRule(BaseModel):
    """What a version flags."""

    version: int
    """Its number."""
    beta: float
    """How many times more recall matters than precision."""
    threshold: float
    """Its threshold."""
    flagged_share: float
    """The share that it flags of its own pool."""
    flagged: int | None = None
    """The rows that it flags in this run's pool, where they were counted."""

    @classmethod
    def of(cls, version: int, figures: Figures) -> Self:
        rows, flagged = figures.pool_rows, figures.pool_flagged
        return cls(
            version=version,
            beta=figures.beta,
            threshold=figures.threshold.value,
            flagged_share=flagged / rows if rows else figures.expected.flagged_share,
            flagged=flagged if rows else None,
        )


class RunResult(BaseModel):
    """The outcome of `train` or `rethreshold`."""

    model: str
    """The registered model's name."""
    version: int
    """The version that the run registered, or the earlier one that it would have repeated."""
    promoted: bool
    """Whether this run made the version the champion."""
    refused: bool
    """Whether the version was kept from going live."""
    verdict: str
    """The gate's verdict in one word, or `unchanged` if nothing was registered."""
    reason: str
    """The verdict in sentences, with its figures."""
    grounds: str = Field(exclude=True)
    """The gate's part of that, for the reports."""
    state: State
    """What has become of the version."""
    champion: int | None
    """The version that is live after the run."""
    before: VersionRule | None = None
    """The version that was live when this one was judged."""
    threshold: float
    """A row is flagged when its score is above this. It is θ̂, unless a limit moved it."""
    expected_fscore: float
    """The F-score to expect on the pool, found without the pool's labels."""
    fscore: float | None
    """The F-score on held-out rows. Null after `rethreshold`, or if the labels cannot tell it."""
    score_cut: float | None = None
    """With `score_column`, the threshold on that column's own scale."""
    score_side: Literal["above", "below"] | None = None
    """On which side of `score_cut` rows are flagged. A row that equals it is not."""
    learner_fscore: float | None = None
    """With `score_column`, the `fscore` of our learner on the table's other columns."""
    segments: list[SegmentResult] = []
    """With `segment`, the figures of each, the largest first."""
    segment_cost: float | None = None
    """What the segments' own thresholds take from `expected_fscore`."""
    worse_segments: list[str] = []
    """Those in which the gate has shown the version to be worse than the champion."""
    expected_weight_caught: float | None = None
    """The weight of the pool's positives that it is expected to flag. Null without weights."""
    expected_weight_missed: float | None = None
    """The weight of those that it is expected not to flag."""
    labels: int | None = None
    """How many labeled rows the model learned from. Null after `rethreshold`."""
    evaluation: str | None
    """How rows were held out: `test`, `out_of_fold`, `forward_in_time` or `whole_groups`."""
    not_measured: str | None = None
    """Why the labels cannot tell `fscore`."""
    metrics: dict[str, float]
    """The run's MLflow metrics, by name."""
    figures: Figures = Field(exclude=True)
    """The same figures, typed, for the reports."""
    warnings: list[str]
    """What the run warned of."""
    run_id: str
    """The id of the MLflow run."""
    run_url: str
    """The run's page in MLflow."""
    runs_url: str
    """MLflow's table of all the model's runs."""
    report: str
    """Where the HTML report lies."""
    tracking_uri: str
    """The MLflow store, without any password."""
    model_uri: str
    """The version's address for `mlflow.pyfunc.load_model`."""


class ChampionResult(BaseModel):
    """The outcome of `promote`, `rollback` or `unpin`."""

    model: str
    """The registered model's name."""
    champion: int | None
    """The version that is live now."""
    previous: int | None
    """The version that was live before the command."""
    pinned: bool
    """Whether a pin keeps new versions from going live."""
    threshold: float | None
    """The champion's threshold."""
    before: VersionRule | None = None
    """The version that was live before, if the command replaced it."""
    after: VersionRule | None = None
    """The one that took its place."""


class VersionStatus(BaseModel):
    version: int
    """Its number."""
    state: State
    """What has become of it."""
    reason: str | None
    """Why it is in that state."""
    created: dt.datetime
    """When it was registered."""
    run_id: str
    """The id of the MLflow run."""
    flow: str | None
    """The flow that made it."""
    threshold: float | None
    """Its threshold."""
    beta: float | None
    """How many times more recall matters than precision."""
    expected_fscore: float | None
    """The F-score that it expected on its pool."""
    fscore: float | None
    """Its F-score on held-out rows."""


class StatusResult(BaseModel):
    model: str
    """The registered model's name."""
    champion: int | None
    """The version that is live."""
    pinned: bool
    """Whether a pin keeps new versions from going live."""
    versions: list[VersionStatus]
    """Every version of the model."""
    history: list[Change]
    """Every verdict and every change of champion, oldest first."""
    other_models: list[str]
    """The registry's other models, if this one has no version."""
    page: str | None = None
    """Where the model's page lies."""


class SelectResult(BaseModel):
    model: str
    """The registered model's name."""
    selected: int
    """The rows on the sheet."""
    out: str
    """Where the sheet is."""
    version: int | None
    """The version that chose the rows, or whose decisions they measure. Null before any model."""
    purpose: str
    """`learn` or `measure`."""
    round: int
    """The selection's number among this model's."""
    repeated: bool
    """Whether the run repeated an earlier one, and so gave its rows again."""
    id: str
    """The sheet's id column."""
    target: str
    """Its label column."""
    warnings: list[str]
    """What the run warned of."""
    run_id: str
    """The id of the MLflow run."""


class ScoreResult(BaseModel):
    model: str
    """The registered model's name."""
    version: int
    """The version that scored the rows."""
    trial: bool
    """Whether that version is not live. A trial is not recorded, and spends no alerts."""
    threshold: float
    """That version's threshold."""
    segment_thresholds: dict[str, float] = {}
    """Those that segments have in its place."""
    rows: int
    """All rows of the table, the rejected ones included."""
    flagged: int
    """The rows with flag 1."""
    rejected: int
    """The unreadable rows that were set aside."""
    reviewed: int = 0
    """The rows that `unreviewed_only` kept from being flagged or recorded."""
    resumed: int
    """The rows whose scores were kept from an interrupted run."""
    recorded: int
    """The rows that this run added to the decision record."""
    unseen: dict[str, int]
    """For each column, the rows with a category that training never saw."""
    by_weight: bool = False
    """Whether each row's threshold followed from its weight, as it does under a tight budget."""
    expected_weight_caught: float | None = None
    """The weight of the positives expected among the flagged rows. Null without weights."""
    expected_weight_missed: float | None = None
    """That of the positives that are expected among the others, reviewed rows aside."""
    out: str
    """Where the scores were written."""
    rejects: str | None
    """Where the rejected rows were written."""
    date: dt.date = Field(exclude=True)
    """The day that the run was for."""
    table_key: str = Field(exclude=True)
    """The same for the same table, so that the model's page counts its alerts once."""
    warnings: list[str]
    """What the run warned of."""


class Reason(BaseModel):
    feature: str
    """The column's name."""
    value: float | str | None
    """The row's value in it."""
    shown: str
    """That value as people read it, such as `yes` or `12%`."""
    typical: str | None
    """What is usual among the training rows, written alike. Null if nothing is."""
    contribution: float
    """What it adds to the log-odds, against a typical training row."""
    words: list[str] = []
    """For a text column, the words that raised the score most."""


class ExplainedDecision(BaseModel):
    time: dt.datetime
    """When the scoring run was due."""
    version: int
    """The version that decided."""
    score: float
    """The row's score."""
    threshold: float
    """The threshold that it had to exceed."""
    weight: float | None = None
    """The row's weight, if it had one."""
    flag: int
    """1 if the row was flagged, else 0."""
    source: str
    """The table that held the row."""
    run_id: str
    """The id of the MLflow run."""
    inputs: dict[str, float | str | None]
    """The row's features as the model read them."""
    reasons: list[Reason] = []
    """The columns that moved the score most."""
    replayed: bool = False
    """Whether the version gives the same score again, from the recorded inputs."""
    replayed_score: float | None = None
    """The score that it gives now."""
    note: str | None
    """A remark, such as that the day's alert budget was spent."""


class ExplainResult(BaseModel):
    model: str
    """The registered model's name."""
    id: str
    """The id that was asked for."""
    decisions: list[ExplainedDecision]
    """The latest recorded decisions on it, oldest first."""
    has_earlier: bool = False
    """Whether there are more before these."""


class ValidationResult(BaseModel):
    rows: int
    """All rows of the labeled table, those with a blank label included."""
    positives: int
    """The rows with the positive label."""
    unlabeled: int
    """The rows with a blank label."""
    positive: str
    """The label that will be flagged."""
    columns: dict[str, str]
    """For each column: `number`, `category`, `boolean`, `datetime` or `ignored`."""
    warnings: list[str]
    """What was guessed, left out or found suspect."""


class InitResult(BaseModel):
    job: str
    """The job file that was written."""
    settings: dict[str, str]
    """The settings that it states."""
