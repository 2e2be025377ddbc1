"""The commands that look back: at one decision, at the forecast, and at the whole history."""

from typing import Annotated

import typer

from fbetacut.cli.flags import AsJson, with_flags
from fbetacut.cli.output import emit, note, working
from fbetacut.cli.session import run_flow
from fbetacut.io.home import Home
from fbetacut.registry.addresses import tracking_uri
from fbetacut.reports.explanation import show_explanation
from fbetacut.schemas.settings.flows import AuditSettings, BacktestSettings, ExplainSettings


@with_flags(ExplainSettings, without=("date",))
def explain(
    settings: ExplainSettings,
    wanted: Annotated[str, typer.Argument(metavar="ID", help="A value of the id column.")],
    as_json: AsJson = False,
) -> None:
    """Show why a row was flagged or not, and replay the decision from the record."""
    with working():
        note(f"MLflow: {tracking_uri(Home.find())}")
        from fbetacut.decisions import explanation

        result = explanation.explain(wanted, settings)
    emit(result, show_explanation, as_json)


@with_flags(AuditSettings)
def audit(settings: AuditSettings, as_json: AsJson = False) -> None:
    """Join late labels to the recorded decisions, and see whether the forecast was right."""
    result = run_flow("audit", settings)
    from fbetacut.reports.audit import show_audit

    emit(result, show_audit, as_json)


@with_flags(BacktestSettings)
def backtest(settings: BacktestSettings, as_json: AsJson = False) -> None:
    """Replay your history period by period, and compare the job with other policies."""
    result = run_flow("backtest", settings)
    from fbetacut.reports.backtest import show_backtest

    emit(result, show_backtest, as_json)
