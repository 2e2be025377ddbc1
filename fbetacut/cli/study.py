"""The command that reproduces the theory."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fbetacut.cli import options
from fbetacut.cli.output import emit
from fbetacut.cli.session import run_flow
from fbetacut.io.job_file import read_job
from fbetacut.io.storage.paths import anchor
from fbetacut.reports.study import show_study
from fbetacut.schemas.settings.job import running_for
from fbetacut.schemas.settings.study import StudySettings


def _flag(name: str, metavar: str) -> Any:
    return options.flag(name, metavar, StudySettings)


_CELL_HELP = (
    "Margin, smoothness and dimension, such as 0.5,2,1 or inf,1,1; add ,bumps for the hard "
    "family. Repeat it for more cells. Default: twelve cells."
)


def study(
    cells: Annotated[
        list[str] | None, typer.Option("--cell", metavar="A,S,D", help=_CELL_HELP)
    ] = None,
    sizes: Annotated[str | None, _flag("sizes", "N,N,...")] = None,
    repeats: Annotated[int | None, _flag("repeats", "K")] = None,
    skip: Annotated[str | None, _flag("skip", "NAME,NAME")] = None,
    beta: Annotated[float | None, _flag("beta", "B")] = None,
    seed: Annotated[int | None, _flag("seed", "N")] = None,
    out: Annotated[str | None, _flag("out", "FOLDER")] = None,
    overwrite: Annotated[bool | None, _flag("overwrite", "")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Record to the experiment NAME-study.")
    ] = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure how fast the excess F-score falls with more labels, against the proven rate."""
    out = out and anchor(out, Path.cwd())
    settings = (job := read_job(config)).settings(StudySettings, **locals())
    with running_for(job):
        emit(run_flow("study", settings), show_study, as_json)
