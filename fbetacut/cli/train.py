"""The commands that make a version, and the one that checks their tables first."""

import sys
from typing import Annotated

import typer

from fbetacut.cli.flags import AsJson, UseMyServers, with_flags
from fbetacut.cli.output import emit, note, warn, working
from fbetacut.cli.session import run_flow
from fbetacut.conf import DEMO_JOB
from fbetacut.reports.terminal import show_validation
from fbetacut.reports.train import show_run
from fbetacut.schemas.results.commands import RunResult
from fbetacut.schemas.settings.flows import RethresholdSettings, TrainSettings

FailOnRefusal = Annotated[
    bool, typer.Option("--fail-on-refusal", help="Exit with status 3 if it does not go live.")
]


@with_flags(TrainSettings, without=("scheduler", "force"))
def validate(settings: TrainSettings, as_json: AsJson = False) -> None:
    """Run training's checks on the tables, and show how each column is read."""
    with working():
        from fbetacut.core.base.findings import InvalidDataError
        from fbetacut.runtime.dry_run import dry_run

        try:
            result = dry_run(settings, settings.run_time().date())
        except InvalidDataError as refusal:  # a wrong guess may be what caused it
            for finding in refusal.findings:
                if finding.severity != "error":
                    warn(str(finding))
            raise
    for warning in result.warnings:
        warn(warning)
    emit(result, lambda found: show_validation(found, sys.argv[2:]), as_json)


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


def _conclude(result: RunResult, as_json: bool, fail_on_refusal: bool) -> None:
    emit(result, show_run, as_json)
    if fail_on_refusal and result.refused:
        raise typer.Exit(3)
