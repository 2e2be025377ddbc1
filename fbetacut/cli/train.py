"""The commands that train."""

from typing import Annotated

import typer

from fbetacut.cli import options
from fbetacut.cli.output import emit, note
from fbetacut.cli.session import run_flow
from fbetacut.conf import DEMO_JOB
from fbetacut.reports.terminal import show_run
from fbetacut.schemas.settings import TrainSettings
from fbetacut.stores.job_file import read_job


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
    date: options.Date = None,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit a model, solve its threshold on the pool, measure it and register it."""
    settings = read_job(config).settings(TrainSettings, **locals())
    emit(run_flow("train", settings), show_run, as_json)


def demo(
    beta: options.Beta = None,
    seed: options.Seed = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Default: demo.")] = None,
    use_my_servers: options.UseMyServers = False,
    as_json: options.AsJson = False,
) -> None:
    """Train on 4,000 rows of census data that ship with fbetacut."""
    settings = read_job(DEMO_JOB).settings(TrainSettings, **locals())
    note("Data: Adult, by Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0.")
    result = run_flow("train", settings, embedded_only=not use_my_servers)
    emit(result, lambda run: show_run(run, file=settings.pool), as_json)
