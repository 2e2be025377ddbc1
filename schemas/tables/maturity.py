"""A label counts only once its row is old enough. Until then the row is unlabeled."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd

from fbetacut.core.audit.joining import day_number
from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding, counted
from fbetacut.core.features import dates, values
from fbetacut.core.features.table import Table
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import DataSettings, RecipeSettings

_FIRST_UNIX_TIME = 1e9
# What pandas can convert. Beyond lie the years 1 and 9999, which databases write for "never".
_FARTHEST_SECONDS = 9e9


def as_days(column: pd.Series, settings: DataSettings) -> Floats:
    """Days since 1970, with their fractions. NaN for what is no date, an ordered number too."""
    seconds = values.as_times(column, settings.read.notations.get("datetime"))
    has_zone = _has_zone(column)
    if column.dtype.kind != "M":
        numbers = values.as_numbers(column)
        # Small numbers could be a spreadsheet's days, but are more often a count.
        written = dates.read_counts(np.where(numbers > 10**7, numbers, np.nan))
        seconds = np.where(np.isnan(numbers), seconds, written)
        has_zone = has_zone | (numbers >= _FIRST_UNIX_TIME)
    if (has_zone := has_zone & (np.abs(seconds) < _FARTHEST_SECONDS)).any():  # the day is the job's
        local = pd.to_datetime(np.where(has_zone, seconds, np.nan), unit="s", utc=True)
        local = local.tz_convert(settings.timezone)
        on_the_clock = (local.tz_localize(None) - pd.Timestamp(0)).total_seconds()
        seconds = np.where(has_zone, on_the_clock, seconds)
    return seconds / dates.DAY


def _has_zone(column: pd.Series) -> Flags:
    if column.dtype.kind == "M":
        return np.full(len(column), column.dt.tz is not None)
    return values.as_text(column).str.contains(dates.WITH_ZONE).to_numpy(bool)


def hold_back_young(table: Table, settings: RecipeSettings, today: dt.date) -> Table:
    """Young positives go too: they are reported sooner than negatives, and would skew the rate."""
    frame, wait = table.frame, settings.label_wait
    if not wait or settings.target not in frame:
        return table
    if settings.time not in frame:
        message = "label_wait needs a time column to tell a row's age, so every label is trusted."
        return replace(table, notes=(*table.notes, Finding("warning", message, table.name)))
    days = require_days(frame[settings.time], settings, table.name)
    is_young = np.floor(days) > day_number(today) - wait
    if not (young := int(is_young.sum())):
        return table
    if is_young.all():
        raise InputError(
            f"{table.name}: on {today}, no row is older than the {wait} days of label_wait. Add "
            "earlier rows, or check the wait and --date."
        )
    message = f"Younger than label_wait, and so unlabeled for now: {counted(young, 'row')}."
    return replace(
        table,
        frame=frame.assign(**{settings.target: frame[settings.target].mask(is_young)}),
        fingerprint=f"{table.fingerprint}, {young} young",  # so that maturing counts as a change
        notes=(*table.notes, Finding("note", message, table.name)),
    )


def require_days(column: pd.Series, settings: DataSettings, source: str) -> Floats:
    if np.isnan(days := as_days(column, settings)).all():
        raise InputError(
            f"{source}: label_wait counts days, but column {column.name!r} holds no dates. Write "
            "them like 2025-01-31, or leave out label_wait."
        )
    return days
