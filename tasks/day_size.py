"""Turn `alerts_per_day` into a share of the rows, for which a day's size must be known."""

import datetime as dt
from functools import partial

from fbetacut.core.cutting.team import Limits
from fbetacut.schemas.days import Days
from fbetacut.schemas.limits import TeamLimits
from fbetacut.schemas.locations import fill_date
from fbetacut.schemas.settings import RethresholdSettings, TrainSettings
from fbetacut.stores.day_size import count_days, recorded_day_size
from fbetacut.stores.record import Record
from fbetacut.stores.work.source import Source
from fbetacut.tasks.step import io_step, run_time, say
from fbetacut.tasks.workers import Workers

Settings = TrainSettings | RethresholdSettings


def settle_limits(
    limits: TeamLimits, pool: Source, time: str | None, settings: Settings, workers: Workers
) -> Limits:
    """`time` is the model's time column."""
    if limits.alerts_per_day is None or limits.rows_per_day:
        return limits.on(None)
    return limits.on(measure_day(pool, time, settings, workers))


@io_step
def measure_day(
    pool: Source, time: str | None, settings: Settings, workers: Workers
) -> float | None:
    def found(rows: float, where: str) -> float:
        say(f"A day brings about {rows:,.0f} rows, by {where} (limits.rows_per_day)")
        return rows

    if time is not None:
        days = sum(workers.map(partial(count_days, time, settings), pool.partitions), Days())
        if rows := days.usual_size(pool.rows):
            return found(rows, f"the pool's column {time!r}")
    if pool.rows and settings.pool and _is_daily(settings.pool):
        return found(pool.rows, "the pool, whose path names one day")
    if rows := recorded_day_size(Record.of(settings), run_time(settings).date(), pool.rows):
        return found(rows, "the decision record")
    return None


def _is_daily(path: str) -> bool:
    """{date:%Y-%m} names a month. These two days share their week, wherever a week begins."""
    return fill_date(path, dt.date(2025, 1, 14)) != fill_date(path, dt.date(2025, 1, 15))
