"""Fix how training's numbers and dates are written, and what the model takes from the dates."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding, listed, quoted
from fbetacut.core.features import values
from fbetacut.core.features.ambiguity import NOTATIONS, SETTINGS, Readings
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.dates import DAY, Part, part_of
from fbetacut.core.features.feature import Feature, Percent
from fbetacut.core.features.numerals import signs_of

# A part that has come round fewer times than this would only say which rows are recent. So would
# the date itself, unless it spans years, as a birth or the start of a contract does.
_MIN_DAYS: dict[Part, float] = {"hour": 2, "weekday": 27, "month": 2 * 364, "date": 3 * 365}
_SHORT_DATE = r"^(\d\d)[-/.]\d\d[-/.](\d\d)\b"
_LARGEST_FRACTION = 2
_PROBED_ROWS = 5000


def settle_measures(
    contract: FeatureContract, frame: pd.DataFrame, stated: Mapping[str, bool]
) -> tuple[FeatureContract, list[Finding]]:
    contract = contract.stated(stated)
    readings = {
        c.name: c.read(frame[c.name]) for c in contract.columns if c.kind in ("number", "datetime")
    }
    notations = contract.notations(readings)
    columns, findings = [], []
    for feature in contract.columns:
        if feature.name in readings:
            feature = replace(feature, notation=notations[feature.name])
            describe = _describe_number if feature.kind == "number" else _describe_date
            feature, remarks = describe(feature, frame[feature.name], readings[feature.name])
            findings += remarks
            if feature.kind in stated and feature.notation is None:
                feature = replace(feature, notation=stated[feature.kind])
        columns.append(feature)

    shown = [
        c
        for c in columns
        if c.name in readings and c.derive() and not readings[c.name].is_customary
    ]
    for (kind, notation), how in NOTATIONS.items():
        chosen = [c.name for c in shown if (c.kind, c.notation) == (kind, notation)]
        if chosen and kind not in stated:
            findings.append(
                Finding("note", f"Read with {how} ({SETTINGS[kind]}): {quoted(chosen)}.")
            )
    return replace(contract, columns=tuple(columns)), findings


def _describe_number(
    feature: Feature, column: pd.Series, readings: Readings
) -> tuple[Feature, list[Finding]]:
    numbers = readings.choose(feature.notation)
    numbers = numbers[np.isfinite(numbers)]
    percent: Percent = "fractions" if _are_fractions(numbers) else "points"
    is_binary = len(numbers) > 0 and bool(np.isin(numbers, (0, 1)).all())
    feature = replace(feature, percent=percent, is_binary=is_binary)
    if values.is_numeric(column):
        return feature, []

    text, remarks = _probe(column, feature), []
    if feature.notation is None and _may_be_thousands(text):
        example = text[text.str.contains(r"\.\d\d0$")].iloc[0]
        doubt = f"Column {feature.name!r} has values such as {example!r}, whose point "
        # 950 beside 1.250: whoever wrote three decimals would have written 950.000.
        if text.str.fullmatch(r"-?[1-9]\d{0,2}").any():
            doubt += (
                "may mark decimals or thousands. Set read.decimal to '.' or ',' in the job file."
            )
            remarks.append(Finding("error", doubt))
        else:
            remarks.append(Finding("note", f"{doubt}is taken to mark decimals (read.decimal)."))
    gaps = column[np.isnan(readings.first)].dropna()
    if len(gaps) and values.is_blank(gaps, values.DASHES).any():
        message = f"In column {feature.name!r} a dash is read as blank, not as 0."
        remarks.append(Finding("note", message))
    if readings.is_customary or not text.str.contains(",").any():
        # Plain decimals say nothing about what a comma would mean.
        feature = replace(feature, notation=feature.notation or None)
    if readings.is_customary:
        return feature, remarks

    signs = signs_of(pa.array(text), feature.unit).to_pandas().value_counts()
    if signs.empty:
        return feature, remarks
    feature = replace(feature, sign=min(signs.index[signs == signs.max()]))
    message = (
        f"Column {feature.name!r} is read as numbers, without {feature.sign!r} (read.columns)."
    )
    if feature.sign == "%":
        feature = replace(
            feature, percent="signs", largest=_largest(readings.choose(feature.notation), column)
        )
    return feature, [*remarks, Finding("note", message)]


def _largest(numbers: Floats, column: pd.Series) -> float:
    """Of the cells that have a percent sign."""
    sizes = np.abs(numbers[values.has_percent_sign(column)])
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def _are_fractions(numbers: Floats) -> bool:
    return bool(np.sum(np.abs(numbers) <= _LARGEST_FRACTION) > 0.9 * np.isfinite(numbers).sum())


def _may_be_thousands(text: pd.Series) -> bool:
    """A program that writes 1.25 does not pad it to 1.250, and nobody groups 0.250."""
    if not text.str.contains(r"\.\d\d0$").any():
        return False
    dotted = text[text.str.contains(".", regex=False)]
    return bool(dotted.str.fullmatch(r"-?[1-9]\d{0,2}\.\d\d\d").all())


def _describe_date(
    feature: Feature, column: pd.Series, readings: Readings
) -> tuple[Feature, list[Finding]]:
    times = readings.choose(feature.notation)
    if (undecided := readings.ambiguous & np.isnan(times)).any():
        message = (
            f"Column {feature.name!r} is left out: in dates such as {column[undecided].iloc[0]!r} "
            "either the day or the month may come first. Set read.day_first in the job file."
        )
        return feature, [Finding("warning", message)]
    if not readings.is_customary and _year_may_lead(text := _probe(column, feature)):
        message = (
            f"Column {feature.name!r} is left out: in dates such as {text.iloc[0]!r} the year may "
            "come first. Write it with four digits."
        )
        return feature, [Finding("warning", message)]
    times = times[~np.isnan(times)]
    # Without the ends, where stand-ins such as 9999-12-31 lie.
    span = np.ptp(np.quantile(times, [0.01, 0.99], method="nearest")) / DAY if len(times) else 0
    is_time_of_day = len(times) > 0 and times.min() >= 0 and times.max() < DAY
    parts = tuple(
        part
        for part, needed in _MIN_DAYS.items()
        if (span >= needed or is_time_of_day) and _varies(times, part)
    )
    if not parts:
        message = f"Column {feature.name!r} is left out: its dates are too close together to recur."
        return feature, [Finding("warning", message)]
    message = f"Column {feature.name!r} holds dates, of which the model uses: {listed(parts)}."
    return replace(feature, parts=parts), [Finding("note", message)]


def _year_may_lead(text: pd.Series) -> bool:
    """A few days of the month in thirty different years are unlikely; the reverse is not."""
    fields = text.str.extract(_SHORT_DATE).dropna().astype(int)
    first, last = fields[0], fields[1]
    return bool(last.between(1, 31).all() and last.nunique() > max(27, 2 * first.nunique()))


def _probe(column: pd.Series, feature: Feature) -> pd.Series:
    return values.as_text(column.iloc[:: 1 + len(column) // _PROBED_ROWS], feature.blanks).dropna()


def _varies(times: Floats, part: Part) -> bool:
    # Local midnights differ by an hour between summer and winter, which is no time of day.
    return len(np.unique(part_of(times, part))) > (2 if part == "hour" else 1)
