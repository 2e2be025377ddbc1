"""Read dates as seconds since 1970. The first notation has the month first, the second the day.

A time without a zone is taken to be in UTC. Parsing libraries choose between day and month cell
by cell and in silence, so the shapes are matched here, and `datetime` judges the fields.
"""

import datetime as dt
import re
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fbetacut.core.base.arrays import Floats
from fbetacut.core.features.ambiguity import Readings

Part = Literal["hour", "weekday", "month", "date"]
DAY = 86_400

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_MONTHS = {
    spelling: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), start=1)
    for spelling in (name, name[:3], name[:4])
    if spelling != "jui"
}
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONES |= {"wet": 0, "west": 1, "bst": 1, "msk": 3, "sgt": 8, "hkt": 8, "aest": 10, "aedt": 11}
# Two-digit years below this are in the 2000s. Fixed, so that a model reads the same next year.
_CENTURY_PIVOT = 38

_NAME, _YEAR = r"[^\W\d_]{3,10}", r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)|(?= ?[ap]m))(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    rf" ?(?P<zone>{'|'.join(_ZONES)})?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
_SHAPES = [
    re.compile(
        rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?{date}(?:(?:t|:|,? (?:at )?){_CLOCK})?"
    )
    for date in (
        rf"(?P<year>\d{{4}})(?P<gap>[-/.])(?P<month>\d\d?|{_NAME})(?P=gap)(?P<day>\d\d?)",
        rf"(?P<a>\d\d?)(?P<gap>[-/])(?P<b>\d\d?)(?P=gap){_YEAR}",
        # 1.2.10 is a version, so with dots a short year needs a padded day and month.
        rf"(?=\d\d\.\d\d\.|.*\.\d{{4}})(?P<a>\d\d?)(?P<gap>\.)(?P<b>\d\d?)\.{_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>{_NAME})\.?,?[-/ ]?{_YEAR}",
        rf"(?P<month>{_NAME})\.?[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[-/ ]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        rf"(?P<month>{_NAME}|\d\d?(?=/))[-/ ](?P<year>(?:19|20)\d\d)",
    )
] + [re.compile(_CLOCK)]
# What databases, Java, JavaScript, C and other languages write, brought into one of those shapes.
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d\d)(?: \([a-z ]+\)|\[[\w/]+\])$", ""),
        (r"^(\d{4})年(\d\d?)月(\d\d?)日", r"\1-\2-\3"),
        (r"^(\d\d?)\. (\d\d?)\. ", r"\1.\2."),
        (r" de ", " "),
        (r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)", r"\1-\2-\3t\4:\5:\6"),
        (r"^(.{7,}\d)[ -](\d\d?)\.(\d\d)\.(\d\d)\b", r"\1 \2:\3:\4"),
        (r"^(.{7,}\d) (\d\d?)\.(\d\d)$", r"\1 \2:\3"),
        (r"^([a-z ]+ \d\d?) (\d\d:\d\d:.*) (\d{4})$", r"\1 \3 \2"),
    )
]
_REGION = re.compile(r" ([A-Z][A-Za-z]+(?:/[\w-]+)+)$")
# A time of day, followed by a zone's abbreviation, an offset or a region.
WITH_ZONE = (
    r"(?i)(?:\d:\d\d|\dt\d\d| \d\d?\.\d\d\.\d\d)[\d:.,]* ?(?:[ap]\.?m\.?)? ?"
    rf"(?:(?:{'|'.join(_ZONES)})\b|[+-]\d|[a-z]+/[a-z])"
)
_SPREADSHEET_EPOCH = 25_569
_NO_DATE = (np.nan, np.nan, np.nan)
_PROBE = 64


def day_number(date: dt.date) -> int:
    return (date - dt.date(1970, 1, 1)).days


def read_dates(text: pa.Array) -> Readings:
    for zone in (None, "UTC"):
        try:
            pc.cast(text[:_PROBE], pa.timestamp("us", zone))
            return Readings.certain(seconds(pc.cast(text, pa.timestamp("us", zone))))
        except pa.ArrowInvalid:
            continue
    encoded = pc.dictionary_encode(text)
    distinct = [*map(_read_date, encoded.dictionary.to_pylist()), _NO_DATE]
    positions = pc.fill_null(encoded.indices, len(distinct) - 1).to_numpy()
    month_first, day_first, customary = np.array(distinct)[positions].T
    return Readings(month_first, customary, lambda: day_first)


def read_counts(numbers: Floats) -> Floats:
    """For a column known to hold dates: 20250131, a spreadsheet's day number, or Unix time."""
    ranges = [
        (numbers >= 20_000) & (numbers < 60_000),
        (numbers >= 1e9) & (numbers < 2.2e9),
        (np.abs(numbers) >= 1e11) & (np.abs(numbers) < 5e12),
    ]
    with np.errstate(over="ignore"):
        moments = [np.round((numbers - _SPREADSHEET_EPOCH) * DAY), numbers, numbers / 1000]
    return np.select(ranges, moments, read_digits(numbers))


def read_digits(numbers: Floats) -> Floats:
    """Dates written like 20250131."""
    fits = (numbers >= 1900_01_01) & (numbers < 2100_01_01) & (np.floor(numbers) == numbers)
    distinct, positions = np.unique(numbers[fits].astype(np.int64).astype(str), return_inverse=True)
    times = np.full(len(numbers), np.nan)
    moments = [_read_date(f"{text[:4]}-{text[4:6]}-{text[6:]}")[0] for text in distinct]
    times[fits] = np.array(moments)[positions]
    return times


def seconds(times: pa.Array) -> Floats:
    micros = pc.cast(times, pa.timestamp("us", getattr(times.type, "tz", None)), safe=False)
    return pc.cast(micros, pa.int64()).to_numpy(zero_copy_only=False) / 1e6


def as_datetimes(times: Floats) -> np.ndarray:
    return np.round(times * 1e6).astype("datetime64[us]")


def part_of(times: Floats, part: Part) -> Floats:
    """In UTC, so that one moment has one value in whichever zone it is written."""
    if part == "hour":
        return times % DAY // 3600
    days = times // DAY
    if part == "date":
        return days
    if part == "weekday":
        return (days + 3) % 7  # 1970 began on a Thursday, and Monday is 0
    months = np.nan_to_num(days).astype("int64").astype("datetime64[D]").astype("datetime64[M]")
    return np.where(np.isnan(days), np.nan, months.astype("int64") % 12 + 1)


def _read_date(text: str) -> tuple[float, float, float]:
    """With the month first, with the day first, and by custom: dots go with the day first."""
    text, *region = _REGION.split(text)
    text = " ".join(text.lower().split())
    if (match := _match(text)) is None:
        for pattern, replacement in _RESPELLINGS:
            text = pattern.sub(replacement, text)
        if (match := _match(text)) is None:
            return _NO_DATE
    fields = match.groupdict() | {"region": region[0] if region else ""}
    if "a" not in fields:
        moment = _moment(fields, fields.get("month", "1"), fields.get("day", "1"))
        return moment, moment, moment
    day_first = _moment(fields, fields["b"], fields["a"])
    customary = day_first if fields["gap"] == "." else np.nan
    return _moment(fields, fields["a"], fields["b"]), day_first, customary


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (shape.fullmatch(text) for shape in _SHAPES)), None)


def _moment(fields: dict[str, str], month: str, day: str) -> float:
    year = int(written := fields.get("year", "1970"))
    if len(written) == 2:
        year += 2000 if year < _CENTURY_PIVOT else 1900
    hour, second = int(fields["hour"] or 0), float((fields["second"] or "0").replace(",", "."))
    if fields["half"]:
        hour = hour % 12 + 12 * (fields["half"] == "p")
    offset = int(fields["hours"] or 0) * 60 + int(fields["minutes"] or 0)
    offset = _ZONES.get(fields["zone"], 0) * 60 + (-offset if fields["sign"] == "-" else offset)
    try:
        number, minute = _MONTHS.get(month) or int(month), int(fields["minute"] or 0)
        zone = ZoneInfo(fields["region"]) if fields["region"] and not offset else dt.UTC
        moment = dt.datetime(year, number, int(day), hour, minute, int(second), tzinfo=zone)
    except (ValueError, KeyError, OSError):  # the last two for a region that is no time zone
        return np.nan
    return moment.timestamp() - offset * 60 + second % 1
