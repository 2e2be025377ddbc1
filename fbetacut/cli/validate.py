"""The command that checks a table without training."""

import sys

from fbetacut.cli import options
from fbetacut.cli.output import emit, warn, working
from fbetacut.io.job_file import read_job
from fbetacut.reports.terminal import show_validation
from fbetacut.schemas.settings.flows import TrainSettings


def validate(
    labeled: options.Labeled = None,
    target: options.Target = None,
    positive: options.Positive = None,
    pool: options.Pool = None,
    test: options.Test = None,
    id: options.Id = None,
    time: options.Time = None,
    group: options.Group = None,
    weight: options.Weight = None,
    drop: options.Drop = None,
    date: options.Date = None,
    model: options.Model = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
) -> None:
    """Run training's checks on the tables, and show how each column is read."""
    settings = read_job(config).settings(TrainSettings, **locals())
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
