"""Read the tables that a run's settings name."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from fbetacut.core.features.table import Layout, Table
from fbetacut.io.tables import open_table
from fbetacut.io.tables.label_feeds import as_label_feed
from fbetacut.io.tables.scan import Tolerance
from fbetacut.io.tables.stream import TableStream
from fbetacut.partitions.source import CHUNK_BYTES
from fbetacut.schemas.settings.flows import (
    DataSettings,
    RecipeSettings,
    ScoreSettings,
    TrainSettings,
)
from fbetacut.schemas.settings.labels import AuditSettings
from fbetacut.schemas.tables.labels import hold_back_young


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
    if isinstance(settings, RecipeSettings):
        table = table.calling(settings.named_columns)
        return hold_back_young(table, settings, date)
    return table


def read_labeled(settings: TrainSettings, date: dt.date) -> Table | None:
    if settings.labeled is None:
        return None
    labeled = read_input(settings.labeled, settings, date)
    return replace(labeled, layout=replace(labeled.layout, target=settings.target))


def read_inputs(settings: TrainSettings, date: dt.date) -> tuple[Table | None, Table | None]:
    """The labeled table and the test set."""
    known = layout_of(labeled := read_labeled(settings, date), settings)
    return labeled, read_input(settings.test, settings, date, known) if settings.test else None


def layout_of(labeled: Table | None, settings: TrainSettings) -> Layout:
    return labeled.layout if labeled else Layout(target=settings.target)


def read_pool(settings: TrainSettings, date: dt.date, known: Layout) -> Iterator[Table]:
    """In chunks, for a check that needs to see each row once."""
    if settings.pool:
        stream = open_input(settings.pool, settings, date, known)
        yield from stream.chunks(settings.partition_rows, CHUNK_BYTES)


def read_label_feed(
    id_column: str, target: str, settings: AuditSettings, today: dt.date, may_be_empty: bool = False
) -> Table:
    """These labels gather over time: none at first, and corrections later."""
    id_and_target = id_column, target
    shared = (*id_and_target, settings.label_time) if settings.label_time else id_and_target
    adapt = partial(as_label_feed, *id_and_target)
    return open_table(
        settings.labels,
        settings.read,
        Layout(id_and_target),
        date=today,
        database=settings.database,
        storage=settings.storage,
        tolerance=Tolerance(may_be_empty or settings.positives_only, shared, adapt),
    ).gather()
