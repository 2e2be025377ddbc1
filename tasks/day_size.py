"""Turn `alerts_per_day` into a share of the rows, for which a day's size must be known."""

from functools import partial

from fbetacut.core.settings import Limits
from fbetacut.decisions.day_size import count_days, find_day_size
from fbetacut.partitions.source import Source
from fbetacut.runtime.step import io_step, run_time, say
from fbetacut.runtime.workers import Workers
from fbetacut.schemas.settings.flows import RethresholdSettings, TrainSettings
from fbetacut.schemas.tables.days import Days

Settings = TrainSettings | RethresholdSettings


def settle_limits(
    limits: Limits, pool: Source, time: str | None, settings: Settings, workers: Workers
) -> Limits:
    """`time` is the model's time column."""
    if not limits.needs_day_size:
        return limits.on(None)
    return limits.on(measure_day(pool, time, settings, workers))


@io_step
def measure_day(
    pool: Source, time: str | None, settings: Settings, workers: Workers
) -> float | None:
    days = Days()
    if time is not None:
        days = sum(workers.map(partial(count_days, time, settings), pool.partitions), days)
    if not (found := find_day_size(days, pool.rows, time, settings, run_time(settings).date())):
        return None
    say(f"A day brings about {found[0]:,.0f} rows, by {found[1]} (limits.rows_per_day)")
    return found[0]
