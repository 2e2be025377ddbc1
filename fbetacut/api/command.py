"""The main module of the process that carries out one request."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from fbetacut import errors
from fbetacut.api.memory import Memory, returned_rows, with_outputs
from fbetacut.api.messages import LOAD_MODEL, FlowReply, ModelReply, Progress, Request
from fbetacut.api.wording import Wording
from fbetacut.cli.main import QUIET_ENVIRONMENT
from fbetacut.cli.output import note, send_progress_to
from fbetacut.cli.session import run_flow
from fbetacut.cli.support import check_system
from fbetacut.core.base.section import parse_settings
from fbetacut.io.faults import in_words
from fbetacut.io.home import Home
from fbetacut.io.job_file import read_job
from fbetacut.io.secrets import redact
from fbetacut.io.storage.paths import anchor
from fbetacut.registry.addresses import is_embedded, tracking_uri
from fbetacut.reports import html
from fbetacut.reports.summaries import summary_of
from fbetacut.runtime.importing import import_quickly
from fbetacut.schemas.settings.flow_table import FLOWS
from fbetacut.schemas.settings.flows import ModelSettings
from fbetacut.schemas.settings.job import running_for
from fbetacut.schemas.settings.markers import path_settings


class _Wanted(ModelSettings):
    version: int | None = Field(None, ge=1, description="None is the champion.")


def answer(
    request: Request, tell: Callable[[Progress], None]
) -> FlowReply | ModelReply | Exception:
    os.environ.update(QUIET_ENVIRONMENT | os.environ)
    wording = Wording(request.function, (memory := Memory()).names)
    send_progress_to(lambda level, message: tell(Progress(level, wording.text(message))))
    try:
        return _load(request) if request.function == LOAD_MODEL else _run(request, memory, wording)
    except Exception as error:
        return _for_caller(error, wording)


def _run(request: Request, memory: Memory, wording: Wording) -> FlowReply:
    check_system(request.function)
    kind = FLOWS[request.function].settings
    job = read_job(Path(request.config).expanduser() if request.config else None)
    given = {name: value for name, value in request.settings.items() if value is not None}
    for name in given.keys() & path_settings(kind):
        if not isinstance(path := given[name], str):
            raise errors.InputError(
                f"{name}= takes a path or, for a table, a frame, and no {type(path).__name__}."
            )
        given[name] = anchor(path, Path.cwd())
    given |= memory.take_in(kind, request.frames)
    settings = job.settings(kind, **with_outputs(kind, given, job.given(kind)))
    with running_for(job):
        result = run_flow(request.function, settings, parent=request.parent)
    keys = wording.keys(result.model_dump(mode="json"))
    summary = wording.summary(summary_of(result), keys.get("report"))
    return FlowReply(keys, summary.text(), html.summary(summary), returned_rows(settings, result))


def _load(request: Request) -> ModelReply:
    wanted, home = parse_settings(_Wanted, request.settings), Home.find()
    note(f"MLflow: {(uri := tracking_uri(home))}")
    if is_embedded(uri, home) and not home.mlflow_file.exists():  # which opening would make
        raise errors.InputError(
            f"There is no model {wanted.model!r}: nothing has been trained into {home.path}. "
            "Train it first, run this in the folder where it was trained, or set FBETACUT_HOME or "
            "MLFLOW_TRACKING_URI."
        )
    registry = import_quickly("fbetacut.registry.versions").Registry(wanted.model)
    version = registry.resolve(wanted.version)
    return ModelReply(version.model, version.number, version.load().to_files())


def _for_caller(error: Exception, wording: Wording) -> Exception:
    """Of a class that the caller can unpickle without importing anything."""
    error = in_words(error)
    message = wording.text(redact(str(error)))
    if isinstance(error, errors.FbetacutError):
        return next(k for k in type(error).__mro__ if k.__module__ == errors.__name__)(message)
    unexpected = errors.FbetacutError(f"{type(error).__name__}: {message}")
    unexpected.add_note(redact("".join(traceback.format_exception(error))))
    return unexpected


def _interrupt_at_end_of_input() -> None:
    """The pipe closes when the caller is interrupted, and however it ends."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGINT)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    pipe, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # so that no library can print into the pipe

    def send(message: object) -> None:
        with lock, suppress(BrokenPipeError):  # runs are closed even if the caller has gone
            pickle.dump(message, pipe)
            pipe.flush()

    request = pickle.load(sys.stdin.buffer)
    _interrupt_at_end_of_input()
    send(answer(request, send))


if __name__ == "__main__":
    main()
