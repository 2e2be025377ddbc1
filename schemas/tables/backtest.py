"""Check a history to replay, and turn the job's settings into its plan."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fbetacut.core.backtest.retraining import BacktestPlan
from fbetacut.core.backtest.timeline import Timeline, cut_periods
from fbetacut.core.base.findings import Finding, counted, raise_on_errors
from fbetacut.core.features import values
from fbetacut.core.features.table import Table
from fbetacut.core.probability.eta import FittedEta
from fbetacut.core.sample import Sample
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import BacktestSettings
from fbetacut.schemas.tables.days import as_days
from fbetacut.schemas.tables.labeled import check_labeled
from fbetacut.schemas.tables.roles import read_weights


def check_history(table: Table, settings: BacktestSettings) -> tuple[Timeline, list[Finding]]:
    """Held to all that training asks. Unlabeled rows are scored, and count as alerts."""
    checked = check_labeled(table, settings)
    raise_on_errors(findings := checked.findings)
    assert checked.sample is not None
    contract, raw = checked.contract, table.frame
    times = values.as_times(raw[settings.time], contract.usual("datetime"))
    if undated := int(np.isnan(times).sum()):
        message = f"Left out: {counted(undated, 'row')} with neither a label nor a time."
        findings = [*findings, Finding("warning", message, table.name)]
        raw, times = raw[~np.isnan(times)], times[~np.isnan(times)]

    typed = contract.typed(raw)
    typed = typed.astype(dict.fromkeys(typed.select_dtypes("category"), "str"))
    owners = [*dict.fromkeys(filter(None, (settings.id, settings.group)))]
    labels = pd.Series(checked.sample.labels, checked.sample.features.frame.index, float)
    days = np.floor(as_days(raw[settings.time], settings))
    periods = cut_periods(times, settings.periods)
    timeline = Timeline(
        typed.join(raw[owners]),
        [*contract.inputs],
        labels.reindex(raw.index).to_numpy(),
        read_weights(raw, contract, settings.weight),
        None if settings.group is None else pd.factorize(values.as_text(raw[settings.group]))[0],
        times,
        days,
        periods,
        _names(pd.DataFrame({"time": times, "day": days}).groupby(periods).min()),
        settings.label_delay,
        settings.label_wait,
        tuple(column.name for column in contract.texts),
    )
    limits = settings.limits
    if limits.alerts_per_day and not (timeline.has_dates or limits.rows_per_day):
        raise InputError(
            f"{table.name}: limits.alerts_per_day needs to know how many rows a day brings, but "
            f"column {settings.time!r} holds no dates. Set limits.rows_per_day in the job file."
        )
    if settings.label_delay >= len(timeline.names) - 1:
        raise InputError(
            f"Too few periods: with a label delay of {settings.label_delay}, none of the "
            f"{len(timeline.names)} has labels to learn from. Lower --label-delay."
        )
    return timeline, findings


def plan_of(settings: BacktestSettings, fit: Callable[[Sample], FittedEta]) -> BacktestPlan:
    return BacktestPlan(
        fit,
        settings.beta,
        settings.seed,
        settings.screening,
        settings.gate,
        settings.pool_check,
        settings.limits,
        settings.roles,
        settings.min_class_rows,
        settings.rethresholds,
        settings.read.numbers,
    )


def _names(starts: pd.DataFrame) -> list[str]:
    """A period is named by its start."""
    if starts["day"].isna().any():
        return [f"{time:.12g}" for time in starts["time"]]
    if starts["day"].is_unique or starts["time"].max() < starts["day"].max() * 86_400:
        return pd.to_datetime(starts["day"], unit="D").dt.strftime("%Y-%m-%d").tolist()
    return pd.to_datetime(starts["time"], unit="s").dt.strftime("%Y-%m-%d %H:%M").tolist()
