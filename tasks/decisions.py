"""What becomes of a batch's decisions: they are held to the budget, and entered in the record."""

import datetime as dt
from dataclasses import replace
from functools import partial

from fbetacut.core.base.findings import Finding, counted
from fbetacut.core.threshold.budget import NO_ALERTS, grant
from fbetacut.decisions.batch import ScoredBatch
from fbetacut.decisions.budget import claim_alerts
from fbetacut.decisions.output import Destination
from fbetacut.decisions.record import Record
from fbetacut.decisions.repeated_ids import count_repeats
from fbetacut.partitions.source import Source
from fbetacut.registry.runs import Run
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.versions import Version
from fbetacut.runtime.step import io_step, run_time, say, say_findings
from fbetacut.runtime.workers import Workers
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.tables.record import Batch
from fbetacut.schemas.tables.tally import Tally


@io_step
def hold_budget(
    run: Run, decided: ScoredBatch, model: SavedModel, destination: Destination, workers: Workers
) -> ScoredBatch:
    """A trial shows what its version would flag with the whole day's budget before it."""
    settings = destination.settings
    decided = _warn_of_idle_limits(decided, model, settings)
    if (budget := settings.limits.over(model.limits).alerts_per_day) is None:
        return decided
    date, wanted = run_time(settings).date(), decided.flagged
    shortlist = partial(decided.shortlist, workers.map)
    if destination.is_trial:
        kept, _ = grant(shortlist(budget, NO_ALERTS), budget, NO_ALERTS)
    else:
        kept = claim_alerts(run, settings.model, date, shortlist, budget)
    if len(kept) == wanted:
        return decided
    best = "those that add most by weight" if decided.has_weights else "the highest of them"
    message = (
        f"limits.alerts_per_day binds: {counted(wanted, 'row')} scored above the threshold, and "
        f"{len(kept):,} of the {budget:,} alerts of {date} were left for {best}."
    )
    return replace(_warn(decided, message), kept=kept)


@io_step
def record_decisions(
    run: Run,
    source: Source,
    decided: ScoredBatch,
    version: Version,
    model: SavedModel,
    settings: ScoreSettings,
    workers: Workers,
) -> ScoredBatch:
    """Before the scores are written, so that no flag leaves without its entry."""
    rows = decided.scored - decided.tally.reviewed
    if (pieces := decided.tally.pieces.get("record")) is None or not rows:
        return decided
    record, time = Record.of(settings), run_time(settings)
    name = f"{time.date()}-v{version.number}-{decided.rows.digest:016x}-{decided.flagged}"
    batch = Batch(
        name=record.name_for(name),
        date=time.date(),
        time=time,
        written=dt.datetime.now(dt.UTC),
        source=source.name,
        run_id=run.id,
        id_column=settings.id or model.roles["id"],
        version=version.number,
        version_run_id=version.run_id,
        threshold=model.rule.threshold,
        beta=model.rule.beta,
        calibrator=model.rule.eta.calibrator,
        has_inputs=settings.record.inputs,
        rows=rows,
        flagged=decided.flagged,
        parts=[file.replace("/", "-") for file in pieces.files],
    )
    is_new = record.add(batch, map(decided.workspace.file, decided.record_files(workers.map)))
    say(f"Recorded in {record.folder}" if is_new else "The record has these decisions already")
    if (days := settings.record.keep_days) is not None:
        # A run for a day yet to come must not delete early.
        today = min(time.date(), dt.datetime.now(time.tzinfo).date())
        if forgotten := record.forget(today - dt.timedelta(days)):
            say(f"Deleted {forgotten:,} of the record's batches, as older than {days} days")

    ids = decided.tally.pieces["ids"].files
    if repeats := count_repeats(ids, decided.workspace, workers.map):
        message = (
            f"Column {batch.id_column!r} is blank or repeats an earlier id in at least "
            f"{counted(repeats, 'row')}. All are scored and recorded, but an audit counts each "
            "id once. Give each row its own."
        )
        decided = _warn(decided, message, source.name)
    return replace(decided, recorded=batch.rows * is_new)


def _warn_of_idle_limits(
    decided: ScoredBatch, model: SavedModel, settings: ScoreSettings
) -> ScoredBatch:
    """The budget is the only limit that scoring enforces. The others are in the threshold."""
    for name, limit in settings.limits.stated.items():
        if name != "alerts_per_day" and limit != model.limits.get(name):
            message = f"limits.{name} is not this version's, and takes a train or a rethreshold."
            decided = _warn(decided, message)
    return decided


def _warn(decided: ScoredBatch, message: str, source: str = "") -> ScoredBatch:
    say_findings(findings := [Finding("warning", message, source)])
    return replace(decided, tally=decided.tally + Tally(findings=findings))
