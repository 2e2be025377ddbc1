"""The commands that look at a table before any training: to check it, or to write a job for it."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from fbetacut.cli.flags import AsJson, flag_for, with_flags
from fbetacut.cli.output import emit, warn, working
from fbetacut.io.job_file import check_absent, relative_to_job, write_job
from fbetacut.reports.terminal import console, show_validation
from fbetacut.runtime.importing import import_quickly
from fbetacut.schemas.results.commands import InitResult
from fbetacut.schemas.settings.flows import (
    DataSettings,
    TrainSettings,
)


@with_flags(TrainSettings, without=("scheduler", "force"))
def validate(settings: TrainSettings, as_json: AsJson = False) -> None:
    """Run training's checks on the tables, and show how each column is read."""
    with working():
        import_quickly("fbetacut.runtime.dry_run")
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


def init(
    labeled: Annotated[str, flag_for(TrainSettings, "labeled")],
    target: Annotated[str | None, flag_for(TrainSettings, "target")] = None,
    positive: Annotated[str | None, flag_for(TrainSettings, "positive")] = None,
    pool: Annotated[str | None, flag_for(TrainSettings, "pool")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the target.")] = None,
    out: Annotated[Path, typer.Option(metavar="JOB.yaml", help="Where to write it.")] = Path(
        "job.yaml"
    ),
    as_json: AsJson = False,
) -> None:
    """Look at a labeled table, and write a commented job file for it."""
    check_absent(out)
    with working():
        import_quickly("fbetacut.schemas.tables.proposal")
        from fbetacut.partitions.inputs import read_input
        from fbetacut.reports.job_file import job_text
        from fbetacut.schemas.tables.proposal import propose_job

        anywhere = DataSettings()
        table = read_input(labeled, anywhere, anywhere.run_time().date())
        paths = {"labeled": labeled, "pool": pool}
        given = {key: relative_to_job(path, out) for key, path in paths.items() if path}
        stated = {"target": target, "positive": positive, "model": model}
        proposal = propose_job(table, given | {k: v for k, v in stated.items() if v is not None})
        write_job(out, job_text(proposal))
    for warning in proposal.warnings:
        warn(warning)
    emit(InitResult(job=str(out), settings=proposal.values), _show, as_json)


def _show(result: InitResult) -> None:
    out = console()
    chosen = ", ".join(f"{key}: {value}" for key, value in result.settings.items())
    out.print(f"Wrote {result.job} ({chosen}).", style="bold")
    out.print(f"Next: read it, then run fbetacut train --config {shlex.quote(result.job)}")
