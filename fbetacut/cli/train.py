"""The commands that train."""

from typing import Annotated

import typer

from fbetacut.cli import options
from fbetacut.cli.output import emit, note
from fbetacut.cli.session import run_flow
from fbetacut.conf import DEMO_JOB
from fbetacut.io.job_file import read_job
from fbetacut.reports.train import show_run
from fbetacut.schemas.results.commands import RunResult
from fbetacut.schemas.settings.flows import RethresholdSettings, TrainSettings


def train(
    labeled: options.Labeled = None,
    pool: options.Pool = None,
    target: options.Target = None,
    positive: options.Positive = None,
    beta: options.Beta = None,
    test: options.Test = None,
    id: options.Id = None,
    time: options.Time = None,
    group: options.Group = None,
    weight: options.Weight = None,
    drop: options.Drop = None,
    seed: options.Seed = None,
    label_wait: options.LabelWait = None,
    date: options.Date = None,
    scheduler: options.Scheduler = None,
    force: options.Force = None,
    fail_on_refusal: options.FailOnRefusal = False,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit a model, solve its threshold on the pool, measure it and register it."""
    settings = read_job(config).settings(TrainSettings, **locals())
    _conclude(run_flow("train", settings), as_json, fail_on_refusal)


def rethreshold(
    pool: Annotated[str | None, options.path_argument("pool", RethresholdSettings)] = None,
    beta: Annotated[float | None, options.flag("beta", "B", RethresholdSettings)] = None,
    date: options.Date = None,
    scheduler: options.Scheduler = None,
    force: options.Force = None,
    fail_on_refusal: options.FailOnRefusal = False,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Keep the champion's probabilities, and solve the threshold again on a fresh pool."""
    settings = read_job(config).settings(RethresholdSettings, **locals())
    _conclude(run_flow("rethreshold", settings), as_json, fail_on_refusal)


def demo(
    beta: options.Beta = None,
    seed: options.Seed = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Default: demo.")] = None,
    force: options.Force = None,
    use_my_servers: options.UseMyServers = False,
    as_json: options.AsJson = False,
) -> None:
    """Train on 4,000 rows of census data that ship with fbetacut."""
    settings = read_job(DEMO_JOB).settings(TrainSettings, **locals())
    note("Data: Adult, by Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0.")
    result = run_flow("train", settings, embedded_only=not use_my_servers)
    emit(result, lambda run: show_run(run, file=settings.pool), as_json)


def _conclude(result: RunResult, as_json: bool, fail_on_refusal: bool) -> None:
    emit(result, show_run, as_json)
    if fail_on_refusal and result.refused:
        raise typer.Exit(3)
