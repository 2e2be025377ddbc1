"""A day's alert budget, held across batches, retries and machines, and the size of a day.

Before it writes a flag, a scoring run adds its alerts to the day's list, and stores that with its
MLflow run. A run that then fails keeps its grant, since its flags may be out. The registered
model notes the latest day's count too, which so outlasts a purge of the runs.
"""

import datetime as dt
import json
from collections.abc import Iterable
from itertools import groupby
from statistics import median_low

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from fbetacut.core.base.arrays import Indices
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.features.table import Table
from fbetacut.core.threshold.budget import NO_ALERTS, grant, shortlist
from fbetacut.decisions.record import Record
from fbetacut.partitions.source import Partition
from fbetacut.registry.faults import is_missing
from fbetacut.registry.lock import registry_lock
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry
from fbetacut.schemas.settings.flows import DataSettings, RethresholdSettings, TrainSettings
from fbetacut.schemas.settings.locations import fill_date
from fbetacut.schemas.tables.days import Days, as_days
from fbetacut.schemas.tables.record import Batch

# Little-endian 64-bit hashes. Another layout would get another name.
_FILE = "alerts-1.bin"
_TAG = "alerts"
_RECORDED_DAYS = 7


def claim_alerts(
    run: Run, model: str, date: dt.date, chunks: Iterable[pd.DataFrame], budget: int
) -> Indices:
    """The positions of the rows that may be flagged."""
    registry = Registry(model)
    rows = shortlist(chunks, budget, _raised(registry, date))  # slow, so not under the lock
    with registry_lock(registry) as claim:
        kept, raised = grant(rows, budget, before := _raised(registry, date))
        if len(raised) > len(before):
            run.log_files({_FILE: raised.astype("<u8").tobytes()})
            claim.confirm()
            count = {"alerts_date": str(date), "alerts_so_far": len(raised), "alerts_run": run.id}
            run.tag(count)
            if str(date) >= _noted(registry).get("alerts_date", ""):
                registry.client.set_registered_model_tag(model, _TAG, json.dumps(count))
    return kept


def _raised(registry: Registry, date: dt.date) -> Hashes:
    counts = Run.tags_of(registry.model, f"tags.alerts_date = '{date}'")
    if (noted := _noted(registry)).get("alerts_date") == str(date):
        counts.append(noted)
    if not counts:
        return NO_ALERTS
    latest = max(counts, key=lambda count: int(count["alerts_so_far"]))
    try:
        return np.frombuffer(Run.open(latest["alerts_run"]).read_file(_FILE), "<u8")
    except (MlflowException, FileNotFoundError) as error:
        if isinstance(error, MlflowException) and not is_missing(error):
            raise
    # They still count, though nobody knows whose they were.
    return np.zeros(int(latest["alerts_so_far"]), np.uint64)


def _noted(registry: Registry) -> dict[str, str]:
    registered = registry.read()
    return json.loads(registered.tags.get(_TAG, "{}")) if registered else {}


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
