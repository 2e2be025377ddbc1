"""Check a table against one version's training rows, and score it."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from fbetacut.core.base.findings import Finding, counted, raise_on_errors
from fbetacut.core.base.hashing import HashSet
from fbetacut.core.monitoring.drift import SMALL_BATCH, judge_batch
from fbetacut.core.monitoring.profile import Profile
from fbetacut.decisions.batch import ScoredBatch
from fbetacut.decisions.listing import listed
from fbetacut.decisions.output import Destination, in_full
from fbetacut.decisions.parts import write_parts
from fbetacut.decisions.scoring import ScoreWork
from fbetacut.errors import InputError, ServiceError
from fbetacut.io.storage.store import StoredFile
from fbetacut.labeling.feed import reviewed_ids
from fbetacut.labeling.selections import Selections
from fbetacut.labeling.unmatched import unmatched_verdicts
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.source import Source
from fbetacut.registry.history import read_history
from fbetacut.registry.runs import Run
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.version_data import VersionData
from fbetacut.registry.versions import Registry, Version
from fbetacut.reports.progress import Progress
from fbetacut.reports.score import score_summary
from fbetacut.runtime.notifications import tell
from fbetacut.runtime.run_page import show_summary
from fbetacut.runtime.step import io_step, run_time, say, say_findings, step
from fbetacut.runtime.workers import Workers
from fbetacut.schemas.results.commands import ScoreResult
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.tables.pool import with_remedy
from fbetacut.schemas.tables.record import Recorder
from fbetacut.schemas.tables.scores import batch_findings
from fbetacut.schemas.tables.selection import Naming
from fbetacut.tasks.destination import job_paths


def load_for_scoring(settings: ScoreSettings) -> tuple[Version, SavedModel, bool]:
    """Also whether the run is a trial, whose decisions nobody acts on."""
    version, model = load_model(settings.model, settings.version)
    return version, model, settings.version is not None and not is_live(version)


@io_step
def load_model(name: str, number: int | None = None) -> tuple[Version, SavedModel]:
    """Looks the champion up once, so that a rollback in mid-run cannot mix two versions."""
    version = Registry(name).resolve(number)
    say(f"Using {version}")
    return version, version.load()


@io_step
def is_live(version: Version) -> bool:
    """A job file may hold on to a former champion, and its flags are acted on all the same."""
    registry = Registry(version.model)
    if registry.champion_number() == version.number:
        return True
    return job_paths().scores_with(version.number) and any(
        change.champion == version.number for change in read_history(registry).history.changes
    )


@io_step
def load_reviewed(model: SavedModel, settings: ScoreSettings) -> pd.DataFrame:
    """As `Feed.wanted` gives them."""
    if (id_column := settings.id or model.roles.get("id")) is None:
        raise InputError("unreviewed_only knows rows by their ids. Name that column with --id.")
    naming, chosen = Naming(id_column, model.roles["target"]), Selections.of(settings).read()
    reviewed, findings = reviewed_ids(settings, naming, chosen, run_time(settings).date())
    say_findings(findings)
    return reviewed


@io_step
def match_verdicts(
    verdicts: pd.DataFrame,
    source: Source,
    decided: ScoredBatch,
    settings: ScoreSettings,
    workers: Workers,
) -> list[Finding]:
    selections = Selections.of(settings)
    scored = partial(decided.ids_among, workers.map)
    findings = unmatched_verdicts(
        verdicts, selections.read(), scored, selections.record, source.name
    )
    say_findings(findings)
    return findings


@step
def score_rows(
    source: Source,
    model: SavedModel,
    version: Version,
    destination: Destination,
    workers: Workers,
    verdicts: pd.DataFrame | None = None,
) -> ScoredBatch:
    """Checks and scores every partition. The tally's findings are those of the whole table."""
    say(f"Scoring {counted(source.rows, 'row')}")
    settings, rule = destination.settings, model.rule
    contract = rule.eta.contract.stated(settings.read.notations, settings.read.missing)
    roles = tuple(model.roles[role] for role in ("time", "group", "segment") if role in model.roles)
    recorder = Recorder(settings.record, run_time(settings), roles)
    is_recorded = settings.record.enabled and not destination.is_trial
    reviewed = None if verdicts is None else HashSet.of(verdicts["key"].to_numpy())
    work = ScoreWork(
        SharedModel.of(rule.eta, workers.workspace),
        rule.threshold,
        rule.beta,
        version.number,
        id_column=settings.id or model.roles.get("id"),
        may_reject=destination.rejects is not None,
        with_rows=not destination.keeps_order,
        needs_id=(settings.id is not None and settings.record.enabled) or reviewed is not None,
        has_budget=settings.limits.over(model.limits).alerts_per_day is not None,
        recorder=recorder if is_recorded else None,
        background=model.background if settings.reasons else None,
        reasons=settings.reasons,
        reviewed=reviewed,
        gain_floor=rule.gain_floor,
        weight=rule.weight,
        copied=destination.copied(settings.id or model.roles.get("id")),
        is_ranked=settings.rank,
        segmenting=rule.segmenting,
    )
    tally = workers.run(work, source, contract, "Scoring", settings.rejected_share)
    raise_on_errors(
        findings := batch_findings(tally, source.name, source.rows, settings.rejected_share)
    )
    if destination.is_trial:
        message = (
            f"This is a trial, since {version} is not live: it is not recorded and spends no "
            "alerts. To act on its flags, first run "
            f"`fbetacut promote {version.number} --model {version.model}`."
        )
        findings.append(Finding("warning", message))
    say_findings(findings)
    tally = tally.model_copy(update={"findings": findings})
    return ScoredBatch(tally, workers.workspace, settings.partition_rows)


@step
def check_batch(
    run: Run,
    source: Source,
    decided: ScoredBatch,
    version: Version,
    model: SavedModel,
    settings: ScoreSettings,
) -> list[Finding]:
    """Before anything is spent or written. The flow's hook tells the webhook of a refusal."""
    if not (subsample := decided.tally.subsample):
        return []
    try:
        before = VersionData.of(version)
    except InputError as error:  # scoring needs the model alone
        say_findings(found := [Finding("warning", f"The rows were not checked. {error}")])
        return found
    batch, threshold = Profile.of(subsample, model.rule.eta.contract), model.rule.threshold
    findings, broken = judge_batch(
        batch, before.training, before.pool, threshold, settings.pool_check
    )
    findings = with_remedy(findings)
    grave = " ".join(finding.message for finding in findings if finding.severity == "error")
    if broken:
        flags = " ".join(f"--allow-change {shlex.quote(name)}" for name in broken)
        raise InputError(
            f"{source.name}: the rows look broken, so none was flagged. {grave} On the command "
            f"line, that is {flags}."
        )
    warnings = [replace(f, severity="warning") if f.severity == "error" else f for f in findings]
    say_findings(warnings)
    if grave and batch.rows < SMALL_BATCH:
        faults = tell(run, settings, f"The scored rows look broken, but may just be few. {grave}")
        warnings += [Finding("warning", fault) for fault in faults]
    return warnings


@io_step
def write_scores(decided: ScoredBatch, destination: Destination, workers: Workers) -> list[Finding]:
    progress, settings = Progress("Writing", say), destination.settings
    rows, done = decided.flagged if settings.flagged_only else decided.scored, 0

    def advance(count: int) -> None:
        nonlocal done
        progress.advance(count, (done := done + count) / max(rows, 1))

    def scores() -> Iterator[pd.DataFrame]:
        for frame in listed(decided.rows, settings):
            yield frame
            advance(len(frame))

    def parts() -> Iterator[StoredFile]:
        for file, count in write_parts(decided, settings, workers.map):
            yield file
            advance(count)

    try:
        if destination.is_folder:
            findings = destination.write_folder([*parts()], decided.rejects())
        else:
            findings = destination.write(scores(), decided.rejects())
    except (InputError, ServiceError) as error:
        if destination.is_trial or not decided.tally.pieces.keys() & {"keys", "record"}:
            raise
        raise type(error)(
            f"{error}\nThese flags are counted already. To deliver them, run this again with "
            f"--date {destination.date}: no alert is spent or recorded twice."
        ) from None
    say_findings(findings)
    return findings


@io_step
def report_scoring(
    run: Run,
    source: Source,
    model: SavedModel,
    version: Version,
    decided: ScoredBatch,
    remarks: list[Finding],
    destination: Destination,
    workers: Workers,
) -> ScoreResult:
    tally, weight = decided.tally, decided.weight_caught(workers.map)
    weighed = weight.metrics() if weight else {}
    result = ScoreResult(
        model=version.model,
        version=version.number,
        trial=destination.is_trial,
        threshold=model.rule.threshold,
        segment_thresholds=model.rule.segmenting.named() if model.rule.segmenting else {},
        rows=tally.rows,
        flagged=decided.flagged,
        recorded=decided.recorded,
        rejected=tally.rejected,
        reviewed=tally.reviewed,
        resumed=tally.resumed,
        unseen=tally.unseen,
        by_weight=decided.has_weights and model.rule.gain_floor is not None,
        **weighed,
        out=in_full(destination.out),
        rejects=destination.rejects and in_full(destination.rejects),
        date=destination.date,
        table_key=source.fingerprint[-12:],
        warnings=[str(finding) for finding in tally.findings + remarks],
    )
    run.rename(f"v{version.number} scores {source.name}" + " (trial)" * result.trial)
    run.log_metrics(
        result.model_dump(include={"version", "threshold", "rows", "flagged", "rejected", *weighed})
    )
    show_summary(score_summary(result))
    return result
