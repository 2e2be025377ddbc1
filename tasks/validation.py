"""Read and check the tables of a training run."""

from dataclasses import dataclass, replace

from fbetacut.core.columns.table import Inputs, Table
from fbetacut.core.cutting.team import Limits
from fbetacut.schemas.labeled import CheckedLabeled, check_labeled
from fbetacut.schemas.settings import TrainSettings
from fbetacut.schemas.training import TrainingData, check_training_data, top_up_note, unlabeled_rows
from fbetacut.stores.new_labels import judge_new_labels
from fbetacut.stores.tables.limits import check_fit
from fbetacut.stores.work.source import Source
from fbetacut.stores.work.staging import stage_table
from fbetacut.tasks.day_size import settle_limits
from fbetacut.tasks.loading import load_inputs, split_table
from fbetacut.tasks.pool import StoredPool
from fbetacut.tasks.step import io_step, say, say_findings, step
from fbetacut.tasks.workers import Workers


@dataclass(frozen=True)
class Tables:
    inputs: Inputs
    pool: Source

    @property
    def by_role(self) -> dict[str, Table | Source]:
        return {**self.inputs.by_role, "pool": self.pool}


@dataclass(frozen=True)
class ValidData(TrainingData):
    pool: StoredPool
    limits: Limits


def read_tables(settings: TrainSettings, workers: Workers) -> Tables:
    inputs = load_inputs(settings)
    return Tables(inputs, split_table(settings.pool, inputs.layout, settings, workers))


def validate(tables: Tables, settings: TrainSettings, workers: Workers) -> ValidData:
    """Before any fitting, so that a bad pool costs none."""
    limits = settle_limits(settings.limits, tables.pool, settings.time, settings, workers)
    labeled = validate_labeled(tables.inputs.labeled, settings)
    data, pool = validate_pool(tables, labeled, settings, workers)
    return ValidData(**vars(data), pool=pool, limits=limits)


@step
def validate_labeled(table: Table, settings: TrainSettings) -> CheckedLabeled:
    """Holds its findings back, so that they come in one report with the pool's."""
    labeled = check_labeled(table, settings)
    say(f"Found {len(labeled.contract.features)} features")
    if labeled.sample is not None:
        check_fit(len(labeled.sample), len(labeled.contract.features), table.name)
    return labeled


@step
def validate_pool(
    tables: Tables, labeled: CheckedLabeled, settings: TrainSettings, workers: Workers
) -> tuple[TrainingData, StoredPool]:
    """The labeled table's rows without a label join it."""
    source, inputs = tables.pool, tables.inputs
    tally = (stated := StoredPool(source, settings.weight, workers)).check(labeled.contract)
    data = check_training_data(inputs, labeled, tally, stated.findings, settings)
    on_top_up = top_up_note(data, source.rows + len(labeled.unlabeled))
    data = replace(data, findings=data.findings + on_top_up)
    say_findings(data.findings)
    if len(labeled.unlabeled):
        rows = unlabeled_rows(labeled, inputs.labeled.name, settings.weight)
        slices = stage_table(rows, workers.workspace, "unlabeled")
        source = source.followed_by(slices, settings.partition_rows)
    return data, StoredPool(source, settings.weight, workers)


@io_step
def check_new_labels(data: ValidData, settings: TrainSettings) -> ValidData:
    return replace(data, screened=judge_new_labels(data.screened, data.pool.source.rows, settings))
