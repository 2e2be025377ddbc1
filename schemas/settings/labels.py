"""The settings of the flows that ask for labels, and that judge by them."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from fbetacut.core.base.section import Words
from fbetacut.schemas.settings.flows import (
    LabelTime,
    LabelWait,
    PartitionSettings,
    RecordSettings,
    VerdictSettings,
    as_word,
)
from fbetacut.schemas.settings.markers import (
    Argument,
    Fixed,
    Flag,
    InputPath,
    OutputPath,
)
from fbetacut.schemas.settings.recording import Recording

Purpose = Literal["learn", "measure"]


class SelectSettings(PartitionSettings, VerdictSettings):
    table: Annotated[InputPath, Argument()] = Field(
        min_length=1, description="The rows to choose from. A job's pool stands in."
    )
    count: Annotated[int, Flag("N")] = Field(
        100, ge=1, le=100_000, description="How many rows to choose."
    )
    out: Annotated[OutputPath, Flag("PATH")] = Field(
        min_length=1, description="Where to write the sheet: .csv, .xlsx, .parquet or sql:TABLE."
    )
    purpose: Annotated[Purpose, Flag("learn|measure")] = Field(
        "learn", description="To learn a better model, or to measure the live one."
    )
    version: Annotated[int | None, Flag("N")] = Field(
        None, ge=1, description="The version that chooses. Empty: the latest, to measure the live."
    )
    id: Annotated[str | None, Flag("COL")] = Field(
        None, description="The column that names each row. Empty: as before, or id, or a new one."
    )
    target: Annotated[str | None, Flag("COL")] = Field(
        None, min_length=1, description="The label column's name. Empty: as before, or label."
    )
    labeled: Annotated[InputPath | None, Flag("PATH")] = Field(
        None, description="A table of rows that have their labels already."
    )
    test: Annotated[InputPath | None, Flag("PATH")] = Field(
        None, description="Training's test set, whose rows are never chosen."
    )
    label_time: LabelTime = None
    positive: Annotated[str | None, BeforeValidator(as_word), Flag("VALUE")] = Field(
        None, description="The label to flag, for choosing before there is a version."
    )
    beta: float = Field(1.0, gt=0, le=100, description="As in training, until there is a version.")
    time: str | None = Field(None, description="As in training: a column that is no feature.")
    group: str | None = Field(None, description="As in training: a column that is no feature.")
    weight: str | None = Field(None, description="As in training: a column that is no feature.")
    drop: Words = Field([], description="As in training: columns that are no features.")
    seed: Annotated[int, Flag("N")] = Field(
        0, ge=0, le=10**9, description="The same inputs and seed give the same rows."
    )
    record: Annotated[Recording, Fixed()] = Recording()


class AuditSettings(RecordSettings):
    labels: Annotated[InputPath, Argument()] = Field(
        min_length=1, description="The late labels, by id. A job's verdicts stand in."
    )
    id: Annotated[str | None, Flag("COL")] = Field(
        None, description="Their id column. Empty: as in scoring."
    )
    target: Annotated[str | None, Flag("COL")] = Field(
        None, description="Their label column. Empty: as in training."
    )
    label_time: Annotated[str | None, Flag("COL")] = Field(
        None, description="A column that dates each label. An id's latest label counts."
    )
    positives_only: Annotated[bool, Flag()] = Field(
        False, description="The feed lists every positive, so any other mature row is negative."
    )
    random_labels: Annotated[
        Literal["none", "flagged", "unflagged", "all"], Flag("flagged|unflagged|all")
    ] = Field(
        "none", description="Of which rows the labels are a random sample, where some lack one."
    )
    label_wait: LabelWait = 0
    period: Annotated[Literal["day", "week", "month"], Flag("day|week|month")] = Field(
        "day", description="What to count by."
    )
    periods: Annotated[int, Flag("K")] = Field(
        60, ge=1, description="How many of the latest mature periods to show."
    )
    segment: Annotated[str | None, Flag("COL")] = Field(
        None, description="A column to break the figures down by."
    )
    tolerance: float = Field(
        0.02, ge=0, le=1, description="A miss beyond chance that is too small for an alarm."
    )
    retrain: Annotated[bool, Flag()] = Field(
        False, description="On an alarm, start the job's train deployment."
    )
