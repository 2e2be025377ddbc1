"""Count a day's rows, in a pool or in the decision record."""

import datetime as dt
from itertools import groupby
from statistics import median_low

import numpy as np

from fbetacut.schemas.days import Days
from fbetacut.schemas.maturity import as_days
from fbetacut.schemas.record import Batch
from fbetacut.schemas.settings import DataSettings
from fbetacut.stores.record import Record
from fbetacut.stores.work.source import Partition

_RECORDED_DAYS = 7


def count_days(column: str, settings: DataSettings, partition: Partition) -> Days:
    days = Days()
    for chunk in partition.chunks():
        if column not in (frame := chunk.calling([column]).frame):
            break
        days += Days.of(as_days(frame[column], settings))
    return days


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
