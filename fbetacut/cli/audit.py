"""The commands that look back: at one decision, at the forecast, and at the whole history."""

from typing import Annotated, Any

import typer

from fbetacut.cli import options
from fbetacut.cli.output import emit, note, working
from fbetacut.cli.session import run_flow
from fbetacut.io.home import Home
from fbetacut.io.job_file import read_job
from fbetacut.reports.explanation import show_explanation
from fbetacut.schemas.settings.flows import AuditSettings, BacktestSettings, ExplainSettings


def _audit_flag(name: str, metavar: str = "") -> Any:
    return options.flag(name, metavar, AuditSettings)


def explain(
    wanted: Annotated[str, typer.Argument(metavar="ID", help="A value of the id column.")],
    reasons: Annotated[int | None, options.flag("reasons", "K", ExplainSettings)] = None,
    record_folder: options.RecordFolder = None,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Show why a row was flagged or not, and replay the decision from the record."""
    settings = read_job(config).settings(ExplainSettings, **locals())
    with working():
        note(f"MLflow: {Home.find().tracking_uri()}")
        from fbetacut.decisions import explanation

        result = explanation.explain(wanted, settings)
    emit(result, show_explanation, as_json)


def audit(
    labels: Annotated[str | None, options.path_argument("labels", AuditSettings)] = None,
    id: Annotated[str | None, _audit_flag("id", "COL")] = None,
    target: Annotated[str | None, _audit_flag("target", "COL")] = None,
    label_time: Annotated[str | None, _audit_flag("label_time", "COL")] = None,
    positives_only: Annotated[bool | None, _audit_flag("positives_only")] = None,
    random_labels: Annotated[
        str | None, _audit_flag("random_labels", "flagged|unflagged|all")
    ] = None,
    label_wait: options.LabelWait = None,
    period: Annotated[str | None, _audit_flag("period", "day|week|month")] = None,
    periods: Annotated[int | None, _audit_flag("periods", "K")] = None,
    segment: Annotated[str | None, _audit_flag("segment", "COL")] = None,
    retrain: Annotated[bool | None, _audit_flag("retrain")] = None,
    record_folder: options.RecordFolder = None,
    date: options.Date = None,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Join late labels to the recorded decisions, and see whether the forecast was right."""
    settings = read_job(config).settings(AuditSettings, **locals())
    result = run_flow("audit", settings)
    from fbetacut.reports.audit import show_audit

    emit(result, show_audit, as_json)


def backtest(
    labeled: options.Labeled = None,
    target: options.Target = None,
    time: Annotated[str | None, options.flag("time", "COL", BacktestSettings)] = None,
    periods: Annotated[int | None, options.flag("periods", "K", BacktestSettings)] = None,
    label_delay: Annotated[
        int | None, options.flag("label_delay", "PERIODS", BacktestSettings)
    ] = None,
    positive: options.Positive = None,
    beta: options.Beta = None,
    id: options.Id = None,
    group: options.Group = None,
    weight: options.Weight = None,
    drop: options.Drop = None,
    seed: options.Seed = None,
    date: options.Date = None,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Replay your history period by period, and compare the job with other policies."""
    settings = read_job(config).settings(BacktestSettings, **locals())
    result = run_flow("backtest", settings)
    from fbetacut.reports.backtest import show_backtest

    emit(result, show_backtest, as_json)
