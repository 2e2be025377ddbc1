"""The steps of an audit."""

import logging
from functools import partial

import pandas as pd
from prefect.client.orchestration import get_client
from prefect.exceptions import ObjectNotFound

from fbetacut.core.audit import review
from fbetacut.core.audit.joining import LateLabels, join_labels
from fbetacut.core.audit.review import Review
from fbetacut.core.audit.sampled import with_chances
from fbetacut.core.base.findings import Finding, raise_on_errors
from fbetacut.core.features.labels import last_mature_day
from fbetacut.decisions.audit_trail import Trail, alarmed_periods, read_trail, was_decided_earlier
from fbetacut.labeling.late import open_late_labels
from fbetacut.labeling.selections import Selections
from fbetacut.labeling.to_measure import trained_after
from fbetacut.registry.audited_misses import keep_misses
from fbetacut.registry.runs import Run
from fbetacut.reports import audit
from fbetacut.reports.audit_wording import summarise
from fbetacut.runtime.deployment_state import takes_runs
from fbetacut.runtime.notifications import tell
from fbetacut.runtime.run_page import show_summary
from fbetacut.runtime.step import io_step, run_time, say, say_findings, step
from fbetacut.runtime.tracking import tag_inputs
from fbetacut.schemas.results.audit import AuditResult
from fbetacut.schemas.settings.labels import AuditSettings
from fbetacut.schemas.tables.late_labels import (
    check_late_labels,
    check_match,
    coverage_findings,
    weight_findings,
)


@io_step
def load_decisions(settings: AuditSettings) -> Trail:
    trail = read_trail(settings, run_time(settings).date())
    say(f"Read {len(trail.decisions):,} decisions from the record")
    return trail


@io_step
def load_labels(
    run: Run, trail: Trail, settings: AuditSettings
) -> tuple[LateLabels, list[Finding]]:
    table, expected = open_late_labels(trail, settings, today := run_time(settings).date())
    tag_inputs(run, {"labels": table})
    labels, findings = check_late_labels(table, expected, settings, today)
    return labels, findings + weight_findings(expected.roles.get("weight"), trail.is_weighted)


@step
def match_labels(
    trail: Trail, labels: LateLabels, settings: AuditSettings
) -> tuple[pd.DataFrame, list[Finding]]:
    last_day = last_mature_day(run_time(settings).date(), settings.label_wait)
    joined = join_labels(trail.decisions, labels, last_day)
    earlier = partial(was_decided_earlier, trail=trail, settings=settings) if trail.older else None
    raise_on_errors(found := check_match(joined, labels, trail.some_ids, earlier, settings))
    learners = partial(trained_after, settings.model, {batch.version for batch in trail.batches})
    draws = Selections.of(settings).draws(trail.batches[0].date, learners)
    return with_chances(joined, draws, is_dated=settings.label_time is not None), found


@step
def compare_with_forecast(joined: pd.DataFrame, trail: Trail, settings: AuditSettings) -> Review:
    forecaster, alarmed = trail.forecaster, alarmed_periods(settings)
    misses = review.find_misses(joined, forecaster, settings.tolerance, alarmed)
    return review.review(joined, forecaster, misses)


@step
def raise_alarm(
    run: Run, found: Review, trail: Trail, settings: AuditSettings
) -> tuple[str | None, list[Finding]]:
    """Once a period. Returns the id of the retraining's flow run, if one was started."""
    if not (misses := found.misses):
        return None, []
    if (period := misses[0].last_period) in alarmed_periods(settings):
        return None, [Finding("note", f"The alarm for {period} was raised by an earlier audit.")]
    started, findings = _start_training(settings) if settings.retrain else (None, [])
    told = summarise(_result(run, found, started, [], trail, settings))
    if faults := tell(run, settings, told.text()):
        say("The next audit will try to notify again", logging.WARNING)
    else:
        run.tag({"alarm_by": settings.period, "alarm_period": period})
    return started, findings + [Finding("warning", fault) for fault in faults]


@io_step
def report_audit(
    run: Run,
    found: Review,
    retraining: str | None,
    findings: list[Finding],
    trail: Trail,
    settings: AuditSettings,
) -> AuditResult:
    say_findings(findings := findings + coverage_findings(found))
    result = _result(run, found, retraining, findings, trail, settings)
    ending = " alarm" if result.alarm else " incomplete" if result.not_judged else ""
    run.rename(f"audit to {max(found.periods)}{ending}")
    run.log_metrics(_numbers(result.overall) | {"alarm": result.alarm})
    run.log_series([{f"period.{k}": v for k, v in _numbers(row).items()} for row in result.periods])
    keep_misses(run, found.periods, result.beta, settings.period)
    run.log_files(audit.audit_files(result, found))
    show_summary(audit.audit_summary(result))
    return result


def _result(
    run: Run,
    found: Review,
    retraining: str | None,
    findings: list[Finding],
    trail: Trail,
    settings: AuditSettings,
) -> AuditResult:
    result = AuditResult.of(
        found,
        model=settings.model,
        beta=trail.forecaster.beta,
        verdict="",
        period=settings.period,
        labels_to_settle=review.labels_to_settle(found.overall, settings.tolerance),
        weighted=trail.is_weighted,
        retraining=retraining,
        warnings=[str(finding) for finding in findings],
        run_id=run.id,
        run_url=run.url,
        report=run.locate("report.html"),
    )
    summary = summarise(result)
    return result.model_copy(update={"verdict": " ".join([summary.headline, *summary.lines])})


def _start_training(settings: AuditSettings) -> tuple[str | None, list[Finding]]:
    with get_client(sync_client=True) as client:
        try:
            deployment = client.read_deployment_by_name(f"train/{settings.model}")
            if takes_runs(deployment):
                date = {"date": str(run_time(settings).date())}  # of the files that were audited
                started = client.create_flow_run_from_deployment(deployment.id, parameters=date)
                return str(started.id), []
        except ObjectNotFound:
            pass
    message = (
        f"Retraining was not started: nothing is serving train/{settings.model}. Start "
        "`fbetacut up` with the job file, or run `fbetacut train` yourself."
    )
    return None, [Finding("warning", message)]


def _numbers(outcome: dict[str, object]) -> dict[str, float]:
    return {name: value for name, value in outcome.items() if isinstance(value, int | float)}
