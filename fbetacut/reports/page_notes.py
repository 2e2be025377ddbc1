"""What runs leave for the model's page: small notes, each under a key of its own.

No run rewrites what another has noted of something else, so runs need not take turns.
"""

import datetime as dt
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from fbetacut.reports.summary import Summary
from fbetacut.schemas.results.commands import RunResult, ScoreResult, SelectResult

SHOWN_DAYS = 60
AGAIN = " again"
# How many notes of a kind are kept. Their keys sort by age.
KEPT = {"batch": 1500, "period": 60, "alarm": 60, "labels": 30, "sheet": 30}
_LONGEST_LINE, _MOST_LINES = 500, 3


class Note(BaseModel):
    time: dt.datetime = Field(default_factory=lambda: dt.datetime.now(dt.UTC))


class Ending(Note):
    """A flow's latest run. `verdict` is the gate's, and `period` how an audit was cut."""

    flow: str
    summary: Summary
    failed: bool = False
    verdict: str = ""
    period: str = ""
    labeled: int = 0


class Batch(Note):
    date: dt.date
    rows: int
    flagged: int


class Figure(BaseModel):
    outcome: float | None
    expected: float | None
    usual: tuple[float, float] | None


class Period(Note):
    name: str
    beta: float
    fscore: Figure
    precision: Figure


class Labels(Note):
    version: int
    labels: int
    positives: int


class Sheet(Note):
    round: int
    purpose: str
    selected: int


N = TypeVar("N", bound=Note)


def notes_of(flow: str, result: Any, summary: Summary) -> dict[str, Note]:
    ending = Ending(flow=flow, summary=_short(summary))
    notes: dict[str, Note] = {}
    if isinstance(result, RunResult):
        ending.verdict, figures = result.verdict, result.figures
        if result.verdict == "unchanged" and result.state != "champion":
            return _beside_the_last(ending)
        if result.verdict != "unchanged" and figures.labeled_rows is not None:
            notes[f"labels.{result.version:07}"] = Labels(
                version=result.version,
                labels=figures.labeled_rows,
                positives=figures.positives or 0,
            )
    elif isinstance(result, ScoreResult):
        if result.trial:  # which says nothing of how the daily scoring goes
            return {"last.trial": ending.model_copy(update={"flow": "trial"})}
        batch = Batch(date=result.date, rows=result.rows, flagged=result.flagged)
        notes[f"batch.{result.date}.{result.table_key}"] = batch
    elif isinstance(result, SelectResult) and not result.repeated:
        sheet = Sheet(round=result.round, purpose=result.purpose, selected=result.selected)
        notes[f"sheet.{result.round:07}"] = sheet
    elif flow == "audit":  # its result is slow to import
        ending.period, ending.labeled = result.period, result.overall["labeled"]
        if not ending.labeled:
            return _beside_the_last(ending)
        notes |= _audited(result)
    return notes | {f"last.{flow}": ending}


def _beside_the_last(ending: Ending) -> dict[str, Note]:
    """A run that has learned nothing must not erase what the one before it found."""
    flow = ending.flow + AGAIN
    return {f"last.{flow.replace(' ', '_')}": ending.model_copy(update={"flow": flow})}


def failure_notes(flow: str, error: str) -> dict[str, Note]:
    summary = _short(Summary("alarm", f"The latest {flow} run failed.", [error]))
    return {f"failed.{flow}": Ending(flow=flow, summary=summary, failed=True)}


def read_notes(stored: Mapping[str, str], prefix: str, kind: type[N]) -> list[N]:
    """In the order of their keys. One that somebody has edited beyond reading is passed over."""
    found = []
    for key in sorted(key for key in stored if key.startswith(f"{prefix}.")):
        with suppress(ValidationError):
            found.append(kind.model_validate_json(stored[key]))
    return found


def outdated(stored: Mapping[str, str]) -> Iterator[str]:
    """The keys that the page no longer shows. A day's batches go together."""
    groups: dict[str, list[str]] = {}
    for key in sorted(stored):
        kind, _, rest = key.partition(".")
        if kind in ("period", "alarm"):  # days, weeks and months are kept apart
            kind = f"{kind}.{rest.partition('.')[0]}"
        groups.setdefault(kind, []).append(key)
    days = [key.split(".")[1] for key in groups.get("batch", [])]
    gone = {*days[: -KEPT["batch"]], *sorted(set(days))[:-SHOWN_DAYS]} - {*days[-1:]}
    yield from (key for key in groups.pop("batch", []) if key.split(".")[1] in gone)
    for group, keys in groups.items():
        if most := KEPT.get(group.partition(".")[0]):
            yield from keys[:-most]


def _audited(result: Any) -> Iterator[tuple[str, Note]]:
    """An audit that was given no label of a period leaves what an earlier one found."""
    for row in [row for row in result.periods if row["labeled"]][-KEPT["period"] :]:
        fscore, precision = (
            Figure(outcome=row[n], expected=row[f"expected_{n}"], usual=row["intervals"].get(n))
            for n in ("fscore", "precision")
        )
        period = Period(name=row["period"], beta=result.beta, fscore=fscore, precision=precision)
        yield f"period.{result.period}.{period.name}", period
    if result.alarm:
        yield f"alarm.{result.period}.{result.judged['last_period']}", Note()


def _short(summary: Summary) -> Summary:
    """To fit into a tag."""

    def cut(text: str) -> str:
        half = _LONGEST_LINE // 2
        return text if len(text) <= _LONGEST_LINE else f"{text[:half]}…{text[-half:]}"

    return replace(summary, lines=summary.lines[:_MOST_LINES]).reworded(cut)
