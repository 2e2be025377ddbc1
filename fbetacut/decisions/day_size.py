"""How many rows a day brings, by a pool or the decision record.

`validate` asks too, so nothing here imports MLflow.
"""

import datetime as dt
from itertools import groupby
from statistics import median_low

import numpy as np

from fbetacut.core.features.table import Table
from fbetacut.decisions.record import Record
from fbetacut.partitions.source import Partition
from fbetacut.schemas.settings.flows import DataSettings, RethresholdSettings, TrainSettings
from fbetacut.schemas.settings.locations import fill_date
from fbetacut.schemas.tables.days import Days, as_days
from fbetacut.schemas.tables.record import Batch

_RECORDED_DAYS = 7


def find_day_size(
    days: Days,
    rows: int,
    time: str | None,
    settings: TrainSettings | RethresholdSettings,
    today: dt.date,
) -> tuple[float, str] | None:
    """How many rows a day brings, and what says so. `days` and `rows` are the pool's."""
    if size := days.usual_size(rows):
        return size, f"the pool's column {time!r}"
    if rows and settings.pool and _is_daily(settings.pool):
        return rows, "the pool, whose path names one day"
    if size := recorded_day_size(Record.of(settings), today, rows):
        return size, "the decision record"
    return None


def count_days(column: str, settings: DataSettings, partition: Partition) -> Days:
    return sum((days_of(chunk, column, settings) for chunk in partition.chunks()), Days())


def days_of(chunk: Table, column: str, settings: DataSettings) -> Days:
    frame = chunk.calling([column]).frame
    return Days.of(as_days(frame[column], settings)) if column in frame else Days()


def _is_daily(path: str) -> bool:
    """{date:%Y-%m} names a month. These two days share their week, wherever a week begins."""
    return fill_date(path, dt.date(2025, 1, 14)) != fill_date(path, dt.date(2025, 1, 15))


def recorded_day_size(record: Record, today: dt.date, pool_rows: int) -> float | None:
    """The median of the latest days. Today is not over, so it counts only if it is the first."""
    days = {date: [*own] for date, own in groupby(record.batches(), lambda batch: batch.date)}
    dates = [date for date in days if date < today][-_RECORDED_DAYS:] or [*days.keys() & {today}]
    sizes = [_rows(record, days[date]) for date in dates]
    # People score their whole pool once, at the start, however many days it spans.
    if not sizes or (len(sizes) == 1 and pool_rows / 2 < sizes[0] < 2 * pool_rows):
        return None
    # Too large a day starves the alerts, whereas with too small a one the budget still holds.
    return float(median_low(sizes))


def _rows(record: Record, batches: list[Batch]) -> int:
    """Rows that were scored again count once."""
    if len(batches) == 1:
        return batches[0].rows
    distinct = np.unique(np.concatenate([record.id_hashes(batch) for batch in batches]))
    return max(len(distinct), *(batch.rows for batch in batches))
