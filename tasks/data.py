"""Read and check a run's tables: the labeled ones whole, and the others as partitions."""

from dataclasses import dataclass, replace

from fbetacut.core.base.findings import counted
from fbetacut.core.features.table import Inputs, Layout, Table
from fbetacut.core.settings import Limits
from fbetacut.io.storage.files import Files
from fbetacut.io.tables.sizes import check_fit
from fbetacut.labeling.verdicts import join_verdicts
from fbetacut.partitions.by_id import IdSearch
from fbetacut.partitions.inputs import layout_of, open_input, read_inputs
from fbetacut.partitions.source import Source
from fbetacut.partitions.splitting import split_by_staging, split_in_place, stage_table
from fbetacut.registry.new_labels import judge_new_labels
from fbetacut.reports.progress import Progress
from fbetacut.runtime.step import io_step, run_time, say, say_findings, step
from fbetacut.runtime.workers import Workers
from fbetacut.schemas.settings.flows import DataSettings, PartitionSettings, TrainSettings
from fbetacut.schemas.settings.locations import fill_date, is_query
from fbetacut.schemas.tables.labeled import CheckedLabeled, check_labeled
from fbetacut.schemas.tables.training import (
    TrainingData,
    check_training_data,
    top_up_note,
    unlabeled_rows,
)
from fbetacut.tasks.day_size import settle_limits
from fbetacut.tasks.pool import StoredPool


@dataclass(frozen=True)
class InputTables:
    inputs: Inputs
    pool: Source

    @property
    def by_role(self) -> dict[str, Table | Source]:
        return {**self.inputs.by_role, "pool": self.pool}


@dataclass(frozen=True)
class ValidData(TrainingData):
    pool: StoredPool
    limits: Limits


def read_tables(settings: TrainSettings, workers: Workers) -> InputTables:
    labeled, test = load_inputs(settings)
    pool = split_table(settings.pool, layout_of(labeled, settings), settings, workers)
    if settings.verdicts:
        return add_verdicts(labeled, test, pool, settings, workers)
    assert labeled is not None
    return InputTables(Inputs(labeled, test), pool)


@io_step
def load_inputs(settings: TrainSettings) -> tuple[Table | None, Table | None]:
    say("Reading the tables")
    return read_inputs(settings, run_time(settings).date())


@io_step
def add_verdicts(
    labeled: Table | None,
    test: Table | None,
    pool: Source,
    settings: TrainSettings,
    workers: Workers,
) -> InputTables:
    """Their rows leave the pool."""
    search = IdSearch(pool, workers.map)
    joined = join_verdicts(labeled, settings, run_time(settings).date(), search.find)
    pool = search.without(joined.naming, joined.reviewed, settings.partition_rows)
    return InputTables(Inputs(joined.table, test, joined.draws), pool)


@io_step
def split_table(
    path: str | None, known: Layout, settings: PartitionSettings, workers: Workers
) -> Source:
    """The table is read as the training table was, whose layout is `known`."""
    if path is None:
        return Source("")
    say(f"Reading {(location := dated(path, settings))}")
    stream = open_input(path, settings, run_time(settings).date(), known)
    files, rows = Files(location, settings.storage), settings.partition_rows
    if not is_query(path) and (
        source := split_in_place(stream, files, rows, workers.map, workers.check_reach)
    ):
        return source
    return split_by_staging(stream, workers.workspace, rows, Progress("Reading", say).advance)


def dated(path: str, settings: DataSettings) -> str:
    return fill_date(path, run_time(settings).date())


def validate(tables: InputTables, settings: TrainSettings, workers: Workers) -> ValidData:
    """Before any fitting, so that a bad pool costs none."""
    limits = settle_limits(settings.limits, tables.pool, settings.time, settings, workers)
    labeled = validate_labeled(tables.inputs, settings)
    data, pool = validate_pool(tables, labeled, settings, workers)
    return ValidData(**vars(data), pool=pool, limits=limits)


@step
def validate_labeled(inputs: Inputs, settings: TrainSettings) -> CheckedLabeled:
    """Holds its findings back, so that they come in one report with the pool's."""
    labeled = check_labeled(table := inputs.labeled, settings, inputs.draws)
    say(f"Found {counted(len(labeled.contract.features), 'feature')}")
    if labeled.sample is not None:
        check_fit(len(labeled.sample), len(labeled.contract.features), table.name)
    return labeled


@step
def validate_pool(
    tables: InputTables, labeled: CheckedLabeled, settings: TrainSettings, workers: Workers
) -> tuple[TrainingData, StoredPool]:
    """The labeled table's rows without a label join it."""
    source, inputs = tables.pool, tables.inputs
    tally = (stated := StoredPool(source, settings.roles, workers)).check(labeled.contract)
    data = check_training_data(inputs, labeled, tally, stated.findings, settings)
    on_top_up = top_up_note(data, source.rows + len(labeled.unlabeled))
    data = replace(data, findings=data.findings + on_top_up)
    say_findings(data.findings)
    if len(labeled.unlabeled):
        rows = unlabeled_rows(labeled, inputs.labeled.name, settings.weight)
        slices = stage_table(rows, workers.workspace, "unlabeled")
        source = source.followed_by(slices, settings.partition_rows)
    return data, StoredPool(source, settings.roles, workers)


@io_step
def check_new_labels(data: ValidData, settings: TrainSettings) -> ValidData:
    return replace(data, screened=judge_new_labels(data.screened, data.pool.source.rows, settings))
