"""Look an id up in the decision record, and replay each decision with the version that made it."""

import datetime as dt
import math
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fbetacut.core.audit.joining import as_recorded, spellings
from fbetacut.core.base.findings import counted, quote, quoted
from fbetacut.core.base.hashing import hash_text
from fbetacut.core.features.encoded import Features
from fbetacut.core.probability.reason_wording import as_shown
from fbetacut.core.probability.reasons import contributions
from fbetacut.core.probability.word_reasons import raising_words
from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.versions import Registry
from fbetacut.schemas.results.commands import ExplainedDecision, ExplainResult, Reason
from fbetacut.schemas.settings.flows import ExplainSettings
from fbetacut.schemas.tables.record import INPUT, Batch


def explain(wanted: str, settings: ExplainSettings) -> ExplainResult:
    record = Record.of(settings)
    batches = record.require_batches()
    if settings.day:
        batches = _of_day(settings.day, batches)
    most = settings.last + 1  # to know whether there are more
    found = record.find(wanted := wanted.strip(), batches, most)
    if not found and (respelled := _respelled(wanted, record, batches)) != wanted:
        found = record.find(wanted := respelled, batches, most)
    if not found:
        rows, examples = sum(b.rows for b in batches), record.some_ids(batches[-1])
        day = f" of {settings.day}" if settings.day else ""
        raise InputError(
            f"The id {quote(wanted)} is in none of the {counted(rows, 'decision')}{day} in "
            f"{record.folder}. Ids there look like {quoted(examples)}; check its spelling, and "
            "--model."
        )

    @cache
    def load(number: int, run_id: str) -> SavedModel:
        if (version := Registry(settings.model).version(number)).run_id != run_id:
            raise InputError(f"In this MLflow store, {version} is another model.")
        return version.load()

    decisions = []
    for batch, row in found[-settings.last :]:
        decision = _as_recorded(batch, row)
        try:
            if not batch.has_inputs:
                raise InputError("Its inputs were not kept (record.inputs).")
            decision = _replayed(decision, row, load(batch.version, batch.version_run_id), settings)
        except InputError as error:
            decision.note = f"It cannot be replayed. {error}"
        decisions.append(decision)
    has_earlier = len(found) > settings.last
    return ExplainResult(
        model=settings.model, id=wanted, decisions=decisions, has_earlier=has_earlier
    )


def _of_day(date: dt.date, batches: list[Batch]) -> list[Batch]:
    if not (own := [batch for batch in batches if batch.date == date]):
        raise InputError(
            f"Nothing was recorded on {date}. The record runs from {batches[0].date} to "
            f"{batches[-1].date}; check --date."
        )
    return own


def _respelled(wanted: str, record: Record, batches: list[Batch]) -> str:
    if not len(keys := hash_text(spellings(ids := pd.Series([wanted], dtype="str")))):
        return wanted
    present = [keys[np.isin(keys, record.id_hashes(batch))] for batch in batches]
    return str(as_recorded(ids, np.concatenate(present))[0])


def _as_recorded(batch: Batch, row: dict[str, Any]) -> ExplainedDecision:
    is_held_back = row["score"] > row["threshold"] and not row["flag"]
    return ExplainedDecision(
        **{name: row[name] for name in ("time", "version", "score", "threshold", "flag")},
        weight=row.get("weight"),
        source=batch.source,
        run_id=batch.run_id,
        inputs={k.removeprefix(INPUT): _plain(v) for k, v in row.items() if k.startswith(INPUT)},
        note="The day's alert budget was spent." if is_held_back else None,
    )


def _replayed(
    decision: ExplainedDecision, row: dict[str, Any], model: SavedModel, settings: ExplainSettings
) -> ExplainedDecision:
    eta = model.rule.eta
    inputs = pd.DataFrame({name: [row[INPUT + name]] for name in eta.contract.inputs})
    features = Features(inputs, eta.contract.as_typed())
    score = float(eta.predict(features)[0])
    found = contributions(eta, model.background, features).iloc[0]
    top = found.sort_values(key=abs, ascending=False, kind="stable")[: settings.reasons]
    words = {name: own for name, [own] in raising_words(eta, features).items()}
    typical = model.background.typical(eta.contract)
    reasons = [
        Reason(
            feature=name,
            value=decision.inputs[name],
            shown=as_shown(eta.contract.inputs[name], row[INPUT + name]),
            typical=typical[name],
            contribution=contribution,
            words=words.get(name, []),
        )
        for name, contribution in top.items()
    ]
    is_exact = math.isclose(score, decision.score, rel_tol=0, abs_tol=1e-12)
    update = {"reasons": reasons, "replayed_score": score, "replayed": is_exact}
    return decision.model_copy(update=update)


def _plain(value: Any) -> float | str | None:
    if isinstance(value, dt.datetime):
        return value.isoformat(" ")
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
