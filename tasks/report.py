"""Put what a run learned into MLflow, and its summary into Prefect."""

from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from fbetacut.io.secrets import redact
from fbetacut.registry.history import HistoryStore
from fbetacut.registry.promotion import Promotion
from fbetacut.registry.pyfunc import log_model
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry, Version
from fbetacut.reports import html, markdown
from fbetacut.reports.plots import draw_plots
from fbetacut.reports.wording import f_name
from fbetacut.runtime.notifications import tell
from fbetacut.runtime.step import io_step, say, step
from fbetacut.schemas.results.commands import RunResult
from fbetacut.tasks.outcomes import Outcome


@io_step
def record(run: Run, outcome: Outcome) -> None:
    say("Recording the model")
    account = outcome.account
    run.log_metrics(account.metrics())
    if account.measured is not None:
        run.tag({"evaluation": account.measured.method})
    elif account.evaluation is not None:
        run.tag({"not_measured": str(account.evaluation.unknown)})
    run.log_files({"validation.md": markdown.validation_report(account.findings)})
    outcome.pool_check.version_data.log(run)
    log_model(run, outcome.model)


@step
def report(run: Run, outcome: Outcome, decision: Promotion) -> RunResult:
    account, settings = outcome.account, outcome.settings
    if (verdict := decision.verdict) is None:  # a twin was quicker, or an attempt was cut off
        if (earlier := decision.version.run()).lacks_report():
            said = HistoryStore(Registry(settings.model)).history.last_word(decision.version.number)
            _name(earlier, outcome, decision)
            _write_report(earlier, outcome, decision.version, said.reason if said else "")
        return report_unchanged(run, decision)
    warnings = [str(finding) for finding in account.findings]
    if decision.refused:
        warnings += tell(run, settings, decision.reason)

    _name(run, outcome, decision)
    run.tag({"verdict": verdict.outcome, "reason": decision.reason})
    run.log_metrics(verdict.metrics())
    _write_report(run, outcome, decision.version, decision.reason)
    return _summarise(run, decision, warnings)


def _name(run: Run, outcome: Outcome, decision: Promotion) -> None:
    number, fate = decision.version.number, "refused" if decision.refused else "promoted"
    run.rename(f"v{number} {flow_run.flow_name} {f_name(outcome.account.cut.beta)} {fate}")
    run.log_metrics({"version": number, "promoted": not decision.refused})


def _write_report(run: Run, outcome: Outcome, version: Version, reason: str) -> None:
    say("Writing the report")
    account, model = outcome.account, outcome.model
    plots = draw_plots(account)
    title = f"{version.model}, version {version.number}"
    target = model.roles["target"]
    page = html.run_report(account, plots, title, target, model.classes, reason)
    run.log_files(html.report_files(page, plots))
    run.tag({"reported_by": flow_run.id})


def report_unchanged(run: Run, decision: Promotion) -> RunResult:
    """The result is that of the earlier run, whose version this one would have repeated."""
    run.rename(f"{flow_run.flow_name} unchanged since v{decision.version.number}")
    run.tag({"verdict": "unchanged", "reason": decision.reason})
    return _summarise(decision.version.run(), decision, [])


def _summarise(run: Run, decision: Promotion, warnings: list[str]) -> RunResult:
    metrics, tags = run.read()
    result = RunResult(
        model=decision.version.model,
        version=decision.version.number,
        promoted=decision.promoted,
        refused=decision.refused,
        verdict=decision.verdict.outcome if decision.verdict else "unchanged",
        reason=decision.reason,
        threshold=metrics["threshold"],
        expected_fscore=metrics["expected_fscore"],
        fscore=metrics.get("fscore"),
        evaluation=tags.get("evaluation"),
        not_measured=tags.get("not_measured"),
        metrics=metrics,
        warnings=warnings,
        run_id=run.id,
        run_url=run.url,
        runs_url=run.table_url,
        report=run.locate("report.html"),
        tracking_uri=redact(run.client.tracking_uri),
        model_uri=decision.version.uri,
    )
    create_markdown_artifact(markdown.run_summary(result), key="summary")
    return result
