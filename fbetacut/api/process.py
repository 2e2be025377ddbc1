"""Carry out a request in another process, and wait for its reply.

Prefect and MLflow keep their settings, clients and logging in globals, and change the warning
filters and the environment when they are imported. Only another process leaves the caller's alone.
"""

import logging
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import replace
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import UUID

from fbetacut.api.messages import Progress, Request
from fbetacut.errors import ServiceError
from fbetacut.io.secrets import redact

# With -P, a user's own select.py or mlflow.py in the working directory is not taken for a library.
_COMMAND = [sys.executable, "-P", "-m", "fbetacut.api.command"]
_LOG = logging.getLogger("fbetacut")


def call(request: Request) -> Any:
    parent, prefect_settings = _callers_prefect()
    # Prefect's private variables describe the caller's own run.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT__")}
    with TemporaryFile() as log:
        # In a session of its own, it hears of Ctrl-C once, from us.
        process = Popen(
            _COMMAND,
            stdin=PIPE,
            stdout=PIPE,
            stderr=log,
            env=env | prefect_settings,
            start_new_session=True,
        )
        try:
            reply = _converse(process, replace(request, parent=parent))
        finally:
            _stop(process)
        if reply is None:
            raise _died(request.function, process.returncode, log)
    if isinstance(reply, Exception):
        raise reply
    return reply


def _converse(process: Popen[bytes], request: Request) -> Any:
    assert process.stdin
    assert process.stdout
    reply = None
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):  # it has ended
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        while isinstance(message := pickle.load(process.stdout), Progress):
            _LOG.log(message.level, "%s", message.message)
        reply = message
        process.wait()
    return reply


def _stop(process: Popen[bytes]) -> None:
    """The end of its input interrupts it, and it closes its runs. A second Ctrl-C does not wait."""
    try:
        process.communicate()
    except BaseException:
        process.kill()
        process.wait()
        raise


def _callers_prefect() -> tuple[UUID | None, dict[str, str]]:
    """The flow run that we are called in, and the settings that lead to the caller's server."""
    if "prefect.context" not in sys.modules:
        return None, {}
    from prefect.context import FlowRunContext, TaskRunContext
    from prefect.settings import get_current_settings

    settings, parent = get_current_settings(), None
    address = settings.api.url
    # Only a run's client knows the address of Prefect's temporary server.
    if (flow := FlowRunContext.get()) and flow.flow_run:
        parent, address = flow.flow_run.id, str(flow.client.api_url)
    elif task := TaskRunContext.get():
        parent, address = task.task_run.flow_run_id, str(task.client.api_url)
    if not address:
        return None, {}
    stated = settings.to_environment_variables(exclude_unset=True)
    return parent, stated | {"PREFECT_API_URL": address.rstrip("/")}


def _died(function: str, status: int, log: IO[bytes]) -> ServiceError:
    log.seek(0)
    last_lines = "\n".join(log.read().decode(errors="replace").strip().splitlines()[-5:])
    cause = f"It said:\n{redact(last_lines)}"
    if status < 0:
        cause = f"It got signal {-status}, as it does when the machine runs out of memory."
    return ServiceError(f"The process of fbetacut.{function} ended without a result. {cause}")
