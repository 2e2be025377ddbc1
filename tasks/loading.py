"""Read a run's tables."""

import datetime as dt

from prefect.runtime import flow_run

from fbetacut.core.contract import FeatureContract
from fbetacut.core.table import Inputs, Table
from fbetacut.schemas.settings import DataSettings, TrainSettings
from fbetacut.stores.inputs import read_input, read_inputs
from fbetacut.stores.paths import fill_date
from fbetacut.tasks.step import io_step, say


def run_time(settings: DataSettings) -> dt.datetime:
    """When the run was due, so that one that starts late still reads its own day's files."""
    return settings.run_time(flow_run.scheduled_start_time)


def dated(path: str, settings: DataSettings) -> str:
    return fill_date(path, run_time(settings).date())


@io_step
def load_inputs(settings: TrainSettings) -> Inputs:
    say("Reading the tables")
    return read_inputs(settings, run_time(settings).date())


@io_step
def load_table(path: str, settings: DataSettings, contract: FeatureContract | None = None) -> Table:
    """With a model's contract, the table is read as that model's training table was."""
    say(f"Reading {dated(path, settings)}")
    known = None if contract is None else contract.layout
    return read_input(path, settings, run_time(settings).date(), known)
