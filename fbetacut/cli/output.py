"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TypeVar

from pydantic import BaseModel
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from fbetacut.errors import FbetacutError, InputError
from fbetacut.io.secrets import redact
from fbetacut.reports.terminal import console

R = TypeVar("R", bound=BaseModel)


def emit(result: R, show: Callable[[R], None], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.model_dump(mode="json")))
    else:
        show(result)


def show_fields(result: BaseModel) -> None:
    for name, value in result.model_dump(mode="json").items():
        console().print(f"{name}: {value}")


def note(message: str) -> None:
    _listener(logging.INFO, redact(message))


def warn(message: str) -> None:
    _listener(logging.WARNING, redact(message))


def _print(level: int, message: str) -> None:
    if level >= logging.WARNING:
        console(stderr=True).print(f"Warning: {message}", style="yellow")
    else:
        console(stderr=True).print(message, style="dim")


_listener: Callable[[int, str], None] = _print


def send_progress_to(listener: Callable[[int, str], None]) -> None:
    """From now on it gets each note and warning, with its logging level."""
    global _listener
    _listener = listener


def fail(error: Exception, *, as_json: bool) -> int:
    """Say what went wrong, and return the exit status."""
    message = redact(str(error))
    if not isinstance(error, FbetacutError):
        message = f"{type(error).__name__}: {message}\nSet FBETACUT_DEBUG=1 for the traceback."
    console(stderr=True).print(f"Error: {message}", style="red")
    if as_json:
        print(json.dumps({"error": message}))
    return 2 if isinstance(error, InputError) else 1


class _RunLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "from_fbetacut", False):
            (warn if record.levelno >= logging.WARNING else note)(record.getMessage())


@contextmanager
def working() -> Iterator[None]:
    """A clock that runs on a terminal, and a standard output that no library can write to."""
    errors = console(stderr=True)
    columns = SpinnerColumn(), TextColumn("Working"), TimeElapsedColumn()
    clock = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    with redirect_stdout(sys.stderr), clock:
        clock.add_task("", total=None)
        yield


def show_run_log() -> None:
    """Print our own lines of a flow's log, and none of Prefect's."""
    logger = logging.getLogger("prefect")
    logger.handlers, logger.propagate = [_RunLog()], False
