"""What an audit reads: the recent part of the decision record, and its own earlier alarms."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.audit.evidence import SIDES, Sides
from fbetacut.core.audit.joining import period_of
from fbetacut.core.audit.outcome import Forecaster
from fbetacut.core.base.hashing import hash_text
from fbetacut.core.features import values
from fbetacut.core.features.dates import day_number
from fbetacut.core.features.labels import last_mature_day
from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.registry.runs import Run
from fbetacut.schemas.settings.labels import AuditSettings
from fbetacut.schemas.tables.record import INPUT, Batch


@dataclass(frozen=True)
class Trail:
    """`older` are the batches before the periods that are audited.

    Weights count only if every batch has them, since a row without one has no scale beside them.
    """

    batches: list[Batch]
    decisions: pd.DataFrame
    some_ids: list[str]
    older: list[Batch]
    is_weighted: bool
    random: Sides

    @property
    def forecaster(self) -> Forecaster:
        """Every version is judged at the β of the latest."""
        calibrators = {batch.version: batch.calibrator for batch in self.batches}
        return Forecaster(calibrators, self.batches[-1].beta, self.random)


def read_trail(settings: AuditSettings, today: dt.date) -> Trail:
    record = Record.of(settings)
    everything = record.require_batches()
    if not (batches := [batch for batch in everything if batch.date <= today]):
        raise InputError(f"The record starts on {everything[0].date}, after {today}. Check --date.")
    last_day = last_mature_day(today, settings.label_wait)
    mature = (batch.date for batch in batches if day_number(batch.date) <= last_day)
    shown = sorted({period_of(date, settings.period) for date in mature})[-settings.periods :]
    recent = [b for b in batches if period_of(b.date, settings.period) >= min(shown, default="")]
    periods = pd.CategoricalDtype(sorted({period_of(b.date, settings.period) for b in recent}))

    def read(batch: Batch) -> pd.DataFrame:
        segment = f"{INPUT}{settings.segment}"
        rows = record.read(batch, ["id", "score", "flag", "weight", segment]).dropna(subset="id")
        frame = rows[["score"]].assign(
            key=hash_text(rows["id"]),
            day=np.int32(day_number(batch.date)),
            period=pd.Series(period_of(batch.date, settings.period), rows.index, periods),
            version=np.int32(batch.version),
            flag=rows["flag"].astype(np.int8),
            weight=rows.get("weight", np.nan),
        )
        return frame.assign(segment=values.as_text(rows[segment])) if segment in rows else frame

    decisions = pd.concat(map(read, recent), ignore_index=True)
    if not (is_weighted := bool(decisions["weight"].notna().all())):
        decisions["weight"] = 1.0
    ids, older = record.some_ids(recent[-1]), batches[: -len(recent)]
    return Trail(recent, decisions, ids, older, is_weighted, SIDES[settings.random_labels])


def was_decided_earlier(keys: pd.Series, trail: Trail, settings: AuditSettings) -> bool:
    """Whether one of the older batches has one of these ids."""
    record = Record.of(settings)
    return any(keys.isin(record.id_hashes(batch)).any() for batch in reversed(trail.older))


def alarmed_periods(settings: AuditSettings) -> frozenset[str]:
    """The periods that a person has been told about."""
    runs = Run.tags_of(settings.model, f"tags.alarm_by = '{settings.period}'")
    return frozenset(tags["alarm_period"] for tags in runs)
