"""What each flow can be told. Flags, job files and Prefect's run forms all come from here."""

import datetime as dt
import re
from collections.abc import Collection
from typing import Annotated, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fbetacut.core.base.section import Section, Words
from fbetacut.core.settings import Gate, Learning, Limits, PoolCheck
from fbetacut.schemas.settings.listing import ListSettings
from fbetacut.schemas.settings.markers import (
    Argument,
    Fixed,
    Flag,
    InputPath,
    OutputPath,
    StorePath,
)
from fbetacut.schemas.settings.reading import Reading
from fbetacut.schemas.settings.recording import Recording
from fbetacut.schemas.settings.sources import Database, Storage

DEFAULT_MODEL = "default"
LIMITS_WITH_SEGMENTS = (
    "limits move one threshold for all rows, and segment_thresholds gives each segment its own"
)


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is no time zone; use a name such as Europe/Berlin") from None
    return name


def _scheduler_address(address: str) -> str:
    if not re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}", address):
        raise ValueError("write the scheduler's address like tcp://host:8786 or tls://host:8786")
    return address


def as_word(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


Address = Annotated[str, AfterValidator(_scheduler_address)]
LabelWait = Annotated[
    int,
    Field(ge=0, le=10_000, description="The days until a row's label can be trusted."),
    Flag("DAYS"),
]
LabelTime = Annotated[
    str | None,
    Field(description="A column that dates each verdict. An id's latest counts."),
    Flag("COL"),
]


class ModelSettings(Section):
    model: Annotated[str, Flag("NAME"), Fixed()] = Field(
        DEFAULT_MODEL,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$",
        max_length=100,
        description="The registered model's name: letters, digits, dots, dashes and underscores.",
    )
    webhook_env: Annotated[str, Fixed()] = Field(
        "FBETACUT_WEBHOOK_URL",
        pattern=r"^[A-Z0-9_]*WEBHOOK[A-Z0-9_]*$",
        description="The environment variable that holds the address for notifications.",
    )


class DataSettings(ModelSettings):
    """What every flow that reads a table has."""

    date: Annotated[dt.date | None, Flag("YYYY-MM-DD")] = Field(
        None, description="The day that {date} in a path stands for. Empty: the day of the run."
    )
    timezone: Annotated[str, AfterValidator(_known_zone)] = Field(
        "UTC", description="The time zone of schedules and of the run's date."
    )
    read: Reading = Reading()
    # Fixed, since credentials go where these point, and a driver's options can name a library.
    database: Annotated[Database, Fixed()] = Database()
    storage: Annotated[Storage, Fixed()] = Storage()

    def run_time(self, due: dt.datetime | None = None) -> dt.datetime:
        """When a run is due (by default now), in the job's zone and on `date` if that is set."""
        zone = ZoneInfo(self.timezone)
        local = dt.datetime.fromtimestamp((due or dt.datetime.now()).timestamp(), zone)
        return dt.datetime.combine(self.date or local.date(), local.timetz())


class PartitionSettings(DataSettings):
    """What every flow that works through a table in partitions has."""

    # Fixed, since a scheduler is sent credentials and sends pickles.
    scheduler: Annotated[Address | None, Flag("ADDRESS"), Fixed()] = Field(
        None, description="A Dask scheduler, such as tcp://host:8786. Empty: this machine."
    )
    work_folder: StorePath | None = Field(
        None, description="Where a run keeps its parts; every worker must see it. Empty: the home."
    )
    partition_rows: int = Field(
        1_000_000, ge=1, description="About how many rows make one task, and one part to resume."
    )


class CutSettings(DataSettings):
    """What every flow that solves or applies a threshold has."""

    limits: Limits = Limits()
    pool_check: PoolCheck = PoolCheck()


class RecordSettings(DataSettings):
    """What everything that uses the decision record has."""

    # Fixed, as `record` is, or a run could delete the record or stay out of it.
    record_folder: Annotated[StorePath | None, Flag("PATH"), Fixed()] = Field(
        None, description="The folder or object store of the decision record. Empty: the home."
    )


class ExplainSettings(RecordSettings):
    reasons: Annotated[int, Flag("K")] = Field(5, ge=1, description="How many columns to show.")
    last: Annotated[int, Flag("N")] = Field(5, ge=1, description="How many decisions to show.")
    # Not `date`, which a job file may state for its paths.
    day: Annotated[dt.date | None, Flag("YYYY-MM-DD", name="--date")] = Field(
        None, description="The day whose decisions to show. Empty: any."
    )


class VerdictSettings(RecordSettings):
    """What every flow that reads verdicts has."""

    verdicts: Annotated[InputPath | None, Flag("PATH")] = Field(
        None, min_length=1, description="Files or a query of id and label. Later files correct."
    )


class VersionSettings(CutSettings, PartitionSettings, RecordSettings):
    """What every flow that registers a version has."""

    force: Annotated[bool, Flag()] = Field(
        False, description="Run even if data and settings have not changed."
    )


class RecipeSettings(CutSettings):
    """What every flow that learns from a labeled table has."""

    target: Annotated[str, Flag("COL")] = Field(
        min_length=1, description="The label column. A blank means unlabeled."
    )
    positive: Annotated[str | None, BeforeValidator(as_word), Flag("VALUE")] = Field(
        None, description="The label to flag. Needed unless it is 1, true or yes."
    )
    beta: Annotated[float, Flag("B")] = Field(
        1.0, gt=0, le=100, description="How many times more recall matters than precision."
    )
    id: Annotated[str | None, Flag("COL")] = Field(
        None, description="The column that names each row."
    )
    time: Annotated[str | None, Flag("COL")] = Field(
        None, description="A column of dates or ordered numbers: measure forward in time."
    )
    group: Annotated[str | None, Flag("COL")] = Field(
        None, description="A column whose rows belong together: hold out whole groups."
    )
    weight: Annotated[str | None, Flag("COL")] = Field(
        None, description="A column that says how much each row counts."
    )
    drop: Annotated[Words, Flag("COL", repeated=True)] = Field(
        [], description="Columns that must not be features."
    )
    seed: Annotated[int, Flag("N")] = Field(
        0, ge=0, le=10**9, description="The same inputs and seed give the same model."
    )
    # Fixed, since a run would load and keep whatever this names.
    text_encoder: Annotated[str | None, Flag("NAME"), Fixed()] = Field(
        None, description="A sentence encoder for text columns: a hub name, or a folder."
    )
    score_column: Annotated[str | None, Flag("COL")] = Field(
        None, description="A column of your own model's scores, to cut in place of learning."
    )
    min_class_rows: int = Field(
        10, ge=5, description="Refuse to train on fewer positives, or negatives, than this."
    )
    label_wait: LabelWait = 0
    learning: Learning = Learning()
    gate: Gate = Gate()

    @property
    def roles(self) -> dict[str, str]:
        """The columns that have a purpose of their own. Only the segment is a feature too."""
        names = ("target", "segment", "id", "time", "group", "weight")
        stated = {role: getattr(self, role, None) for role in names}
        return {role: column for role, column in stated.items() if column is not None}

    @property
    def named_columns(self) -> list[str]:
        """Every column that these settings spell."""
        own = filter(None, [self.score_column])
        return [*self.roles.values(), *own, *self.drop, *self.read.columns]

    @property
    def screening(self) -> Learning:
        """Tied scores are no group of rows, distinct ones no ids, and good ones no leak."""
        trusted = [*self.learning.trusted_columns, *filter(None, [self.score_column])]
        return self.learning.model_copy(update={"trusted_columns": trusted})

    @model_validator(mode="after")
    def _label_has_one_role(self) -> Self:
        for role, column in self.roles.items():
            if role != "target" and column == self.target:
                raise ValueError(f"column {column!r} is the target, so it cannot be the {role} too")
        return self

    @model_validator(mode="after")
    def _scores_have_one_role(self) -> Self:
        taken = {column: f"the {role}" for role, column in self.roles.items()}
        taken |= dict.fromkeys(self.drop, "dropped")
        if (name := self.score_column) in taken:
            raise ValueError(f"column {name!r} is {taken[name]}, so it cannot be score_column too")
        if name and not self.learning.calibrate:
            raise ValueError("score_column is always calibrated; leave out learning.calibrate")
        return self


class TrainSettings(RecipeSettings, VersionSettings, VerdictSettings):
    labeled: Annotated[InputPath | None, Argument()] = Field(
        None, min_length=1, description="The table with labels. Not needed with verdicts."
    )
    pool: Annotated[InputPath | None, Flag("PATH")] = Field(
        None, description="Unlabeled rows like those that will be scored."
    )
    test: Annotated[InputPath | None, Flag("PATH")] = Field(
        None, description="Labeled rows only to measure on. Empty: measure out of fold."
    )
    label_time: LabelTime = None
    segment: Annotated[str | None, Flag("COL")] = Field(
        None, description="A column to forecast and measure by, value by value."
    )
    segment_thresholds: Annotated[bool, Flag()] = Field(
        False, description="Solve a threshold for each segment, at a cost in overall F."
    )
    min_segment_rows: int = Field(
        100, ge=20, description="Pool the segments that have fewer rows than this."
    )

    @model_validator(mode="after")
    def _segments_can_have_thresholds(self) -> Self:
        if self.segment_thresholds and self.segment is None:
            raise ValueError("segment_thresholds needs segment, the column that names them")
        if self.segment_thresholds and self.limits:
            raise ValueError(f"{LIMITS_WITH_SEGMENTS}. Leave out one of the two")
        return self

    @classmethod
    def needed(cls, given: Collection[str]) -> list[str]:
        return ["labeled"] * ("verdicts" not in given) + super().needed(given)


class BacktestSettings(RecipeSettings):
    labeled: Annotated[InputPath, Argument()] = Field(
        min_length=1, description="The table with labels."
    )
    time: Annotated[str, Flag("COL")] = Field(
        min_length=1, description="The column of dates or ordered numbers to replay."
    )
    periods: Annotated[int | None, Flag("K")] = Field(
        None, ge=3, le=500, description="How many periods of about equal size. Empty: up to 20."
    )
    label_delay: Annotated[int, Flag("PERIODS")] = Field(
        0, ge=0, description="How many periods pass between a period's end and its labels."
    )
    rethresholds: bool = Field(
        False, description="Whether the job solves θ̂ again when a retraining is refused."
    )


class RethresholdSettings(VersionSettings):
    pool: Annotated[InputPath, Argument()] = Field(
        min_length=1, description="Fresh unlabeled rows to solve the threshold on."
    )
    beta: Annotated[float | None, Flag("B")] = Field(
        None, gt=0, le=100, description="Recall's weight against precision. Empty: the champion's."
    )
    min_pool_rows: int = Field(200, ge=2, description="Refuse a pool with fewer rows than this.")
    min_pool_positives: float = Field(
        25, ge=1, description="Refuse a pool that is expected to hold fewer positives than this."
    )


class ChangeSettings(ModelSettings):
    reason: Annotated[str | None, Flag("TEXT")] = Field(
        None, max_length=500, description="Why, for the model's history."
    )


class RollbackSettings(ChangeSettings):
    from_version: Annotated[int | None, Flag("N")] = Field(
        None, ge=1, description="The version to leave. Needed to go back a second time."
    )


class PromoteSettings(ChangeSettings):
    version: Annotated[int, Argument(required=True)] = Field(
        ge=1, description="The version to make the champion."
    )


class ScoreSettings(ListSettings, CutSettings, PartitionSettings, VerdictSettings):
    file: Annotated[InputPath, Argument()] = Field(min_length=1, description="The table to score.")
    out: Annotated[OutputPath, Flag("PATH")] = Field(
        min_length=1,
        description="Where to write the scores: .csv, .parquet, a FOLDER/ of Parquet or sql:TABLE.",
    )
    version: Annotated[int | None, Flag("N")] = Field(
        None,
        ge=1,
        description="The version to use, as a trial unless it is live. Empty: the champion.",
    )
    id: Annotated[str | None, Flag("COL")] = Field(
        None, description="The column to copy into the output. Empty: the id of training."
    )
    max_rejected: Annotated[float | None, Flag("SHARE")] = Field(
        None,
        ge=0,
        le=1,
        description="The share of unreadable rows to set aside. Empty: none, or 0.01 with rejects.",
    )
    rejects: Annotated[OutputPath | None, Flag("PATH")] = Field(
        None, description="Where to write those rows, with reasons. Empty: beside the scores."
    )
    overwrite: Annotated[bool, Flag()] = Field(
        False, description="Replace a file that fbetacut did not write."
    )
    unreviewed_only: Annotated[bool, Flag()] = Field(
        False, description="Flag no row that has a verdict, so that the budget goes to the others."
    )
    record: Annotated[Recording, Fixed()] = Recording()

    @model_validator(mode="after")
    def _knows_what_is_reviewed(self) -> Self:
        if self.unreviewed_only and not self.verdicts:
            raise ValueError("unreviewed_only needs verdicts, to know which rows were reviewed")
        return self

    @property
    def rejected_share(self) -> float:
        return (0.01 if self.rejects else 0) if self.max_rejected is None else self.max_rejected
