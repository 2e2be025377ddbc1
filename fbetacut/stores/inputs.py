"""Read the tables that a run's settings name."""

import datetime as dt
from dataclasses import replace

from fbetacut.core.table import Inputs, Layout, Table
from fbetacut.schemas.settings import DataSettings, ScoreSettings, TrainSettings
from fbetacut.stores.tables import open_table
from fbetacut.stores.tables.stream import TableStream


def open_input(
    path: str, settings: DataSettings, date: dt.date, known: Layout | None = None
) -> TableStream:
    """`known` is the layout of the model's training table, wherever there is a model."""
    reading = settings.read
    if isinstance(settings, ScoreSettings):  # every row must end up scored or rejected
        reading = reading.model_copy(update={"bad_lines": "refuse"})
    known = known or Layout(target=getattr(settings, "target", None))
    return open_table(
        path, reading, known, date=date, database=settings.database, storage=settings.storage
    )


def read_input(
    path: str, settings: DataSettings, date: dt.date, known: Layout | None = None
) -> Table:
    table = open_input(path, settings, date, known).gather()
    if isinstance(settings, TrainSettings):
        return table.calling([*settings.roles.values(), *settings.drop, *settings.read.columns])
    return table


def read_inputs(settings: TrainSettings, date: dt.date) -> Inputs:
    labeled = read_input(settings.labeled, settings, date)
    known = replace(labeled.layout, target=settings.target)
    return Inputs(
        labeled,
        read_input(settings.pool, settings, date, known) if settings.pool else None,
        read_input(settings.test, settings, date, known) if settings.test else None,
    )
