"""The `fbetacut` command."""

import os
import signal
import sys
from typing import Annotated

import typer

from fbetacut import __version__
from fbetacut.cli import champion, explain, flows, tables, up
from fbetacut.cli.flags import Command
from fbetacut.cli.output import fail
from fbetacut.cli.support import check_system
from fbetacut.cli.switches import PlainCommand, PlainGroup
from fbetacut.io.faults import in_words
from fbetacut.schemas.settings.flow_table import FLOWS

# Set before any library is imported, and inherited by every server that we start.
QUIET_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",
    # Our matrices are small, and BLAS threads that wait for work spin on every core.
    "OPENBLAS_NUM_THREADS": "1",
}

_PANELS: dict[str, list[Command]] = {
    "Train and score": [flows.demo, tables.validate, flows.train, flows.rethreshold, flows.score],
    "Get labels": [flows.select],
    "Schedule": [tables.init, up.up, up.deploy],
    "Choose what is live": [champion.status, champion.promote, champion.rollback, champion.unpin],
    "Look back": [flows.backtest, explain.explain, flows.audit],
    "Theory": [flows.study],
}


def build_app() -> typer.Typer:
    """A flow that has no command of its own gets a plain one."""
    app = typer.Typer(
        help="Flag rare things at the threshold with the best F-score. Start with: fbetacut demo",
        cls=PlainGroup,
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    written = {command.__name__ for commands in _PANELS.values() for command in commands}
    others = [flows.plain_command(flow) for flow in FLOWS if flow not in written]
    for panel, commands in (_PANELS | {"Other flows": others}).items():
        for command in commands:
            app.command(cls=PlainCommand, rich_help_panel=panel)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    check_system(context.invoked_subcommand)
    for name, value in QUIET_ENVIRONMENT.items():
        os.environ.setdefault(name, value)


app = build_app()


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as tidily as on Ctrl-C
    try:
        app(prog_name="fbetacut")
    except Exception as error:
        if os.environ.get("FBETACUT_DEBUG"):
            raise
        sys.exit(fail(in_words(error), as_json="--json" in sys.argv))
