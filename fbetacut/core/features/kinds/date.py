"""Columns of dates and times, of which the model reads the parts that recur."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding, listed
from fbetacut.core.features import values
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.column_profile import ColumnProfile
from fbetacut.core.features.dates import DAY, Part, as_datetimes, part_of
from fbetacut.core.features.evidence import ColumnEvidence, are_digit_dates
from fbetacut.core.features.kinds.column import (
    Column,
    Feature,
    Notations,
    commonest,
    left_out,
    middle,
)

# A part that has come round fewer times than this would only say which rows are recent. So would
# the date itself, unless it spans years, as a birth or the start of a contract does.
_MIN_DAYS: dict[Part, float] = {"hour": 2, "weekday": 27, "month": 2 * 364, "date": 3 * 365}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SHORT_DATE = r"^(\d\d)[-/.]\d\d[-/.](\d\d)\b"


@dataclass(frozen=True)
class DatetimeColumn(Column):
    """It is read as seconds since 1970."""

    kind = "datetime"
    holds = "a date"
    notations = Notations(
        {True: "the day before the month", False: "the month before the day"}, "read.day_first"
    )

    parts: tuple[Part, ...] = ()

    @classmethod
    def detect(cls, evidence: ColumnEvidence) -> Self | None:
        column = cls(evidence.name, evidence.missing)
        if evidence.holds_codes:
            return None
        if evidence.is_numeric:
            is_date = are_digit_dates(values.as_numbers(evidence.cells))
        elif evidence.has_words:
            is_date = evidence.is_readable(column.read(evidence.probe).choose(False))
        else:
            is_date = evidence.cells.dtype.kind == "M"
        return column if is_date else None

    def learn_notated(self, cells: pd.Series, readings: Readings) -> tuple[Column, list[Finding]]:
        times = readings.choose(self.notation)
        if (undecided := readings.ambiguous & np.isnan(times)).any():
            return self, left_out(
                self.name,
                f"in dates such as {cells[undecided].iloc[0]!r} either the day or the month may "
                "come first. Set read.day_first in the job file",
            )
        if not readings.is_customary and _year_may_lead(
            text := values.some_text(cells, self.blanks)
        ):
            return self, left_out(
                self.name,
                f"in dates such as {text.iloc[0]!r} the year may come first. Write it with four "
                "digits",
            )
        if not (parts := _recurring_parts(times[~np.isnan(times)])):
            return self, left_out(self.name, "its dates are too close together to recur")
        message = f"Column {self.name!r} holds dates, of which the model uses: {listed(parts)}."
        return replace(self, parts=parts), [Finding("note", message)]

    def parse(self, cells: pd.Series) -> Readings:
        return values.known_date_readings(cells, self.blanks)

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(Feature(f"{self.name} ({part})", self.name) for part in self.parts)

    def encode(self, read: Floats) -> list[Floats]:
        return [part_of(read, part) for part in self.parts]

    def profile(self, encoded: Floats, unseen: Flags, weights: Floats) -> ColumnProfile:
        """Dates move on by themselves, so only their gaps are compared."""
        return ColumnProfile.of_gaps(encoded, weights)

    def typed(self, cells: pd.Series, read: Floats) -> Any:
        return as_datetimes(read)

    def show(self, value: Any) -> str:
        """With the weekday, where the model reads that."""
        time = pd.Timestamp(value)
        day = f"{time.day_name()} " * ("weekday" in self.parts) + time.isoformat()[:10]
        return f"{day} {time:%H:%M}" if "hour" in self.parts else day

    def typical(self, encoded: Floats) -> str | None:
        parts = dict(zip(self.parts, encoded.T, strict=True))
        if np.isnan(middle(encoded[:, 0])):
            return "blank"
        told = []
        if "weekday" in parts and (day := commonest(parts["weekday"])) is not None and day >= 0:
            told.append(f"on a {_WEEKDAYS[int(day)]}")
        if "date" in parts:
            told.append(f"around {np.datetime64(int(middle(parts['date'])), 'D')}")
        if "hour" in parts:
            told.append(f"at about {middle(parts['hour']):02.0f}:00")
        return " ".join(told) or None

    @property
    def example(self) -> object:
        return "2025-01-31"


def _recurring_parts(times: Floats) -> tuple[Part, ...]:
    # Without the ends, where stand-ins such as 9999-12-31 lie.
    span = np.ptp(np.quantile(times, [0.01, 0.99], method="nearest")) / DAY if len(times) else 0
    is_time_of_day = len(times) > 0 and times.min() >= 0 and times.max() < DAY
    return tuple(
        part
        for part, needed in _MIN_DAYS.items()
        if (span >= needed or is_time_of_day) and _varies(times, part)
    )


def _varies(times: Floats, part: Part) -> bool:
    # Local midnights differ by an hour between summer and winter, which is no time of day.
    return len(np.unique(part_of(times, part))) > (2 if part == "hour" else 1)


def _year_may_lead(text: pd.Series) -> bool:
    """A few days of the month in thirty different years are unlikely; the reverse is not."""
    fields = text.str.extract(_SHORT_DATE).dropna().astype(int)
    first, last = fields[0], fields[1]
    return bool(last.between(1, 31).all() and last.nunique() > max(27, 2 * first.nunique()))
