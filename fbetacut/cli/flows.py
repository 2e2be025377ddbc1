"""The commands that run a flow. A report that needs heavy libraries is imported after the run."""

from typing import Annotated

import typer

from fbetacut.cli.flags import AsJson, Command, UseMyServers, with_flags
from fbetacut.cli.output import emit, note, show_fields
from fbetacut.cli.session import run_flow
from fbetacut.conf import DEMO_JOB
from fbetacut.core.base.section import Section
from fbetacut.reports.score import show_score
from fbetacut.reports.selection import show_selection
from fbetacut.reports.train import show_run
from fbetacut.schemas.results.commands import RunResult
from fbetacut.schemas.settings.flow_table import FLOWS
from fbetacut.schemas.settings.flows import (
    BacktestSettings,
    RethresholdSettings,
    ScoreSettings,
    TrainSettings,
)
from fbetacut.schemas.settings.labels import AuditSettings, SelectSettings
from fbetacut.schemas.settings.study import StudySettings

FailOnRefusal = Annotated[
    bool, typer.Option("--fail-on-refusal", help="Exit with status 3 if it does not go live.")
]
AllowChange = Annotated[
    list[str] | None,
    typer.Option(
        "--allow-change",
        metavar="COL",
        help="Score although this column looks broken. Adds to pool_check.ignore.",
    ),
]


@with_flags(TrainSettings)
def train(
    settings: TrainSettings, fail_on_refusal: FailOnRefusal = False, as_json: AsJson = False
) -> None:
    """Fit a model, solve its threshold on the pool, measure it and register it."""
    _conclude(run_flow("train", settings), as_json, fail_on_refusal)


@with_flags(RethresholdSettings)
def rethreshold(
    settings: RethresholdSettings, fail_on_refusal: FailOnRefusal = False, as_json: AsJson = False
) -> None:
    """Keep the champion's probabilities, and solve the threshold again on a fresh pool."""
    _conclude(run_flow("rethreshold", settings), as_json, fail_on_refusal)


@with_flags(
    TrainSettings,
    only=("beta", "seed", "model", "force"),
    helps={"model": "Default: demo."},
    job_file=DEMO_JOB,
)
def demo(
    settings: TrainSettings, use_my_servers: UseMyServers = False, as_json: AsJson = False
) -> None:
    """Train on 4,000 rows of census data that ship with fbetacut."""
    note("Data: Adult, by Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0.")
    result = run_flow("train", settings, embedded_only=not use_my_servers)
    emit(result, lambda run: show_run(run, file=settings.pool), as_json)


@with_flags(ScoreSettings)
def score(
    settings: ScoreSettings, allow_change: AllowChange = None, as_json: AsJson = False
) -> None:
    """Score a table with the champion, and flag the rows above its threshold."""
    check = settings.pool_check.ignoring(*allow_change or [])
    result = run_flow("score", settings.model_copy(update={"pool_check": check}))
    emit(result, show_score, as_json)


@with_flags(SelectSettings)
def select(settings: SelectSettings, as_json: AsJson = False) -> None:
    """Choose the next rows to label, and write them as a sheet to fill in."""
    emit(run_flow("select", settings), show_selection, as_json)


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


@with_flags(StudySettings, helps={"model": "Record to the experiment NAME-study."})
def study(settings: StudySettings, as_json: AsJson = False) -> None:
    """Measure how fast the excess F-score falls with more labels, against the proven rate."""
    result = run_flow("study", settings)
    from fbetacut.reports.study import show_study

    emit(result, show_study, as_json)


def plain_command(flow: str) -> Command:
    """For a flow that has none of its own."""

    def command(settings: Section, as_json: AsJson = False) -> None:
        emit(run_flow(flow, settings), show_fields, as_json)

    # Not the flow's own docstring, for which `--help` would have to import Prefect.
    command.__name__, command.__doc__ = flow, FLOWS[flow].settings.__doc__
    return with_flags(FLOWS[flow].settings)(command)


def _conclude(result: RunResult, as_json: bool, fail_on_refusal: bool) -> None:
    emit(result, show_run, as_json)
    if fail_on_refusal and result.refused:
        raise typer.Exit(3)
