"""Work through prefect-dask on a running scheduler. Only a job that names one imports this."""

import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any

from distributed import KilledWorker
from distributed.comm import CommClosedError
from prefect import Task
from prefect.settings import get_current_settings
from prefect_dask import DaskTaskRunner

from fbetacut import __version__
from fbetacut.errors import ServiceError
from fbetacut.io.faults import without_tracebacks
from fbetacut.partitions.workspace import Workspace
from fbetacut.runtime.dask_worker import why_unready
from fbetacut.runtime.servers.temporary import started_task_runs
from fbetacut.runtime.step import say

_CONNECT_SECONDS = 5
# Long enough for a cluster to replace a worker, or to start its first.
_SECONDS_WITHOUT_WORKERS = 120
_LOOK_SECONDS = 2


class Cluster:
    def __init__(self, address: str, workspace: Workspace, held: ExitStack) -> None:
        # A task is sent with its caller's context, and a calling task's holds all its arguments.
        self._address, self._flow_context = address, copy_context()
        held.enter_context(without_tracebacks("distributed.client"))
        runner = DaskTaskRunner(address=address, client_kwargs={"timeout": _CONNECT_SECONDS})
        self._runner = held.enter_context(runner)
        try:
            self._client = self._runner.client
        except (OSError, ValueError, TypeError, TimeoutError) as error:
            raise ServiceError(
                f"The Dask scheduler at {address} cannot be reached. Start it, correct the "
                f"setting 'scheduler', or leave that out to work on this machine. It said: {error}"
            ) from None
        with self._faults():
            self._check_workers(workspace)

    def slots(self) -> int:
        return max(self._threads, 1)

    def threads_each(self, partitions: int) -> int:
        """A worker with several threads takes several partitions."""
        return 1

    def submit(self, task: Task[..., Any], work: Callable[[], Any]) -> Callable[[], Any]:
        with self._faults():
            future = self._flow_context.run(self._runner.submit, task, {"work": work})
        started_task_runs.append(future.task_run_id)
        return partial(self._await, future.wrapped_future, future.result)

    def call(self, work: Callable[[], Any]) -> Callable[[], Any]:
        with self._faults():
            future = self._client.submit(work, key=f"fbetacut-{secrets.token_hex(16)}")
        return partial(self._await, future, future.result)

    def _check_workers(self, workspace: Workspace) -> None:
        if not self._count_threads():
            say(f"Waiting for a worker to join {self._address}")
        workspace.write(token := f"token-{secrets.token_hex(8)}", b"")
        check = partial(why_unready, __version__, workspace, token, get_current_settings().api.url)
        self.call(partial(int))()  # a task, since a cluster may start workers only on demand
        try:
            answers = self._client.run(check)
        except ImportError as error:
            answers = {"that answered first": f"lacks a package ({error}). Install fbetacut[dask]."}
        for worker, reason in answers.items():
            if reason:
                raise ServiceError(f"The Dask worker {worker} {reason}")
        say(f"Dask: {self._address}, with {len(answers)} workers, {self._count_threads()} threads")

    def _await(self, future: Any, result: Callable[[], Any]) -> Any:
        """Dask gives a dead worker's task to another, and would wait for one without end."""
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        with self._faults():
            while True:
                try:
                    future.exception(timeout=_LOOK_SECONDS)
                    break
                except TimeoutError:
                    if self._count_threads():
                        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
                if time.monotonic() > deadline:
                    raise self._stopped(f"has had no worker for {_SECONDS_WITHOUT_WORKERS} s")
            self._count_threads()
            return result()

    def _count_threads(self) -> int:
        if self._client.status != "running":
            raise self._stopped("has gone away")
        self._threads = sum(self._client.nthreads().values())
        return self._threads

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise self._stopped("lost every worker that tried one partition") from None
        except (CancelledError, CommClosedError, ConnectionError):
            raise self._stopped("has gone away") from None
        except Exception:
            if self._client.status == "running":
                raise
            raise self._stopped("has gone away") from None

    def _stopped(self, cause: str) -> ServiceError:
        return ServiceError(
            f"The Dask scheduler at {self._address} {cause}. See its log, and run the job again: "
            "it resumes from its finished parts."
        )
