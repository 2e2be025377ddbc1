"""The command that scores."""

from typing import Annotated

import typer

from fbetacut.cli import options
from fbetacut.cli.output import emit
from fbetacut.cli.session import run_flow
from fbetacut.io.job_file import read_job
from fbetacut.reports.terminal import show_score
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.job import running_for

_ALLOW_CHANGE_HELP = "Score although this column looks broken. Adds to pool_check.ignore."


def score(
    file: Annotated[str | None, options.path_argument("file", ScoreSettings)] = None,
    out: Annotated[str | None, options.path_flag("out", ScoreSettings)] = None,
    version: Annotated[int | None, options.flag("version", "N", ScoreSettings)] = None,
    id: Annotated[str | None, options.flag("id", "COL", ScoreSettings)] = None,
    max_rejected: Annotated[
        float | None, options.flag("max_rejected", "SHARE", ScoreSettings)
    ] = None,
    rejects: Annotated[str | None, options.path_flag("rejects", ScoreSettings)] = None,
    reasons: Annotated[int | None, options.flag("reasons", "K", ScoreSettings)] = None,
    overwrite: Annotated[bool | None, options.flag("overwrite", "", ScoreSettings)] = None,
    allow_change: Annotated[
        list[str] | None, typer.Option("--allow-change", metavar="COL", help=_ALLOW_CHANGE_HELP)
    ] = None,
    record_folder: options.RecordFolder = None,
    date: options.Date = None,
    scheduler: options.Scheduler = None,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Score a table with the champion, and flag the rows above its threshold."""
    settings = (job := read_job(config)).settings(ScoreSettings, **locals())
    ignore = [*settings.pool_check.ignore, *(allow_change or [])]
    check = settings.pool_check.model_copy(update={"ignore": ignore})
    with running_for(job):
        result = run_flow("score", settings.model_copy(update={"pool_check": check}))
    emit(result, show_score, as_json)
