"""Read a run's tables: the labeled ones whole, and the others as partitions."""

from fbetacut.core.columns.table import Inputs, Layout
from fbetacut.reports.progress import Progress
from fbetacut.schemas.locations import fill_date, is_query
from fbetacut.schemas.settings import DataSettings, TrainSettings
from fbetacut.stores.filesystem import Files
from fbetacut.stores.inputs import open_input, read_inputs
from fbetacut.stores.work.source import Source
from fbetacut.stores.work.splitting import split_by_staging, split_in_place
from fbetacut.tasks.step import io_step, run_time, say
from fbetacut.tasks.workers import Workers


def dated(path: str, settings: DataSettings) -> str:
    return fill_date(path, run_time(settings).date())


@io_step
def load_inputs(settings: TrainSettings) -> Inputs:
    say("Reading the tables")
    return read_inputs(settings, run_time(settings).date())


@io_step
def split_table(
    path: str | None, known: Layout, settings: DataSettings, workers: Workers
) -> Source:
    """The table is read as the training table was, whose layout is `known`."""
    if path is None:
        return Source("")
    say(f"Reading {(location := dated(path, settings))}")
    stream = open_input(path, settings, run_time(settings).date(), known)
    files, rows = Files(location, settings.storage), settings.partition_rows
    if not is_query(path) and (source := split_in_place(stream, files, rows, workers.map)):
        return source
    return split_by_staging(stream, workers.workspace, rows, Progress("Reading", say).advance)
