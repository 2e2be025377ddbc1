"""Read the tables that a run's settings name."""

import datetime as dt

from fbetacut.core.table import Inputs, Table
from fbetacut.schemas.settings import DataSettings, TrainSettings
from fbetacut.stores.paths import fill_date
from fbetacut.stores.tables import read_table


def read_input(path: str, settings: DataSettings, date: dt.date) -> Table:
    return read_table(fill_date(path, date), settings.read)


def read_inputs(settings: TrainSettings, date: dt.date) -> Inputs:
    return Inputs(
        read_input(settings.labeled, settings, date),
        read_input(settings.pool, settings, date) if settings.pool else None,
        read_input(settings.test, settings, date) if settings.test else None,
    )
