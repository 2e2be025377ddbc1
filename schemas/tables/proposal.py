"""Propose a job's settings from a look at its labeled table."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fbetacut.core.base.findings import quoted
from fbetacut.core.base.section import parse_settings
from fbetacut.core.features import values
from fbetacut.core.features.labels import read_labels
from fbetacut.core.features.table import Table
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import DEFAULT_MODEL, TrainSettings
from fbetacut.schemas.tables.labeled import check_labeled

_TARGET_NAME = re.compile(
    r"(?i)target|label|outcome|^class$|^y$|fraud|churn|default|abuse|attrition|spam|^bad$"
)
_ID_NAME = re.compile(r"(?i:(^|[\W_])(uu)?id($|[\W_]))|[a-z](Id|ID)$")
_TIME_NAME = re.compile(
    r"(?i)(^|[\W_])(date|datetime|time|timestamp|ts|day|week|month|year|period|step)($|[\W_])"
)
# A date of birth or of signing up is a feature.
_EVENT_NAME = re.compile(
    r"(?i)((event|order|transaction|txn|created)[\W_]?)?(date|datetime|time|timestamp|ts|day|at)"
)


@dataclass(frozen=True)
class Proposal:
    """`values` are set, `offers` only suggested, and `remarks` say which of them are guesses."""

    values: dict[str, Any]
    offers: dict[str, Any] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def propose_job(table: Table, given: dict[str, Any]) -> Proposal:
    table = table.calling([given.get("target")])
    frame, chosen, remarks = table.frame, dict(given), {}
    if "target" not in chosen:
        chosen["target"] = _guess_target(table)
        remarks["target"] = "Guessed: it holds two classes."
    target = chosen["target"]
    if target in frame and "positive" not in chosen:
        labels = read_labels(frame[target])
        if labels.positive is None and len(labels.spellings) == 2:
            chosen["positive"] = [*labels.spellings][-1]
            remarks["positive"] = "Guessed: it is the rarer class."
    features = frame.drop(columns=target, errors="ignore")
    if ids := [name for name in features if _is_id(name, features[name])]:
        chosen["id"], remarks["id"] = ids[0], "Guessed: every row has its own."
    chosen.setdefault("model", re.sub(r"[^a-z0-9]+", "-", target.lower()).strip("-")[:100])
    chosen["model"] = chosen["model"] or DEFAULT_MODEL

    checked = check_labeled(table, parse_settings(TrainSettings, chosen))
    columns: dict[str, str] = {c.name: c.kind for c in checked.contract.columns}
    offers, dates = {}, [name for name, kind in columns.items() if kind == "datetime"]
    if time := _guess_time(features.drop(columns=ids[:1]), dates):
        with suppress(InputError):  # as with too few times to measure forward in
            checked = check_labeled(table, parse_settings(TrainSettings, chosen | {"time": time}))
            columns = {c.name: c.kind for c in checked.contract.columns}
            chosen["time"], remarks["time"] = time, "Guessed: it seems to say when each row came."
    if "time" not in chosen and (offered := time or next(iter(dates), None)):
        offers["time"] = offered
    warnings = [f"{key} is {chosen[key]!r}. {remarks[key]} Check it." for key in remarks]
    warnings += [
        f"If column {name!r} says when each row came, set it as time, so that the model is "
        "measured on later rows than it learned from."
        for name in offers.values()
    ]
    warnings += [str(found) for found in checked.findings if found.severity != "note"]
    return Proposal(chosen, offers, remarks, columns, warnings)


def _guess_target(table: Table) -> str:
    frame = table.frame
    two_valued = [
        name
        for name in frame
        if frame[name].nunique() < 20 and len(read_labels(frame[name]).spellings) == 2
    ]
    named = [name for name in two_valued if _TARGET_NAME.search(name)]
    if frame.columns[-1] in (named or two_valued):
        return str(frame.columns[-1])
    if len(named or two_valued) == 1:
        return str((named or two_valued)[0])
    found = f"These hold two classes: {quoted(two_valued)}." if two_valued else ""
    raise InputError(f"{table.name}: name the label column with --target. {found}".strip())


def _guess_time(features: pd.DataFrame, dates: list[str]) -> str | None:
    """One that the rows are sorted by, else dates with the plain name of an event's."""
    for name in [*dates, *filter(_TIME_NAME.search, features)]:
        steps = np.diff(values.as_times(features[name]))
        if ((steps >= 0).all() or (steps <= 0).all()) and np.count_nonzero(steps) >= 2:
            return name
    return next(filter(_EVENT_NAME.fullmatch, dates), None)


def _is_id(name: str, column: pd.Series) -> bool:
    if not _ID_NAME.search(name):
        return False
    text = values.as_text(column)
    return bool(text.notna().all() and text.is_unique)
