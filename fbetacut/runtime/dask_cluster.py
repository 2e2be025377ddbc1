"""Work on a running Dask scheduler. Only a job that names one imports this.

The task runs are recorded from this process, as their results arrive. Sending Prefect's engine
along with each partition, as prefect-dask does, would cost tenths of a second each time.
"""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.comm import CommClosedError
from prefect import Task

from fbetacut import __version__
from fbetacut.errors import FbetacutError, InputError, OutageError, ServiceError
from fbetacut.io.faults import SetupError, without_tracebacks
from fbetacut.io.storage.store import Store
from fbetacut.partitions.workspace import Workspace
from fbetacut.runtime.dask_worker import why_unreadable, why_unready
from fbetacut.runtime.step import say

_CONNECT_SECONDS = 5
# Long enough for a cluster to replace a worker, or to start its first.
_SECONDS_WITHOUT_WORKERS = 120
_LOOK_SECONDS = 2

_Check = Callable[[], str | None]


class Cluster:
    def __init__(self, address: str, workspace: Workspace, held: ExitStack) -> None:
        self._address = address
        self._threads: dict[str, int] = {}
        self._checks: list[_Check] = []
        self._checked: set[str] = set()
        self._unawaited: set[Future[Any]] = set()
        held.enter_context(without_tracebacks("distributed.client"))
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, TimeoutError) as error:
            raise ServiceError(
                f"The Dask scheduler at {address} cannot be reached. Start it, correct the "
                f"setting 'scheduler', or leave that out to work on this machine. It said: {error}"
            ) from None
        self._client = held.enter_context(client)
        held.enter_context(self._finishing_if_refused())
        with self._faults():
            self._check_workers(workspace)

    def slots(self) -> int:
        return max(sum(self._threads.values()), 1)

    def threads_each(self, partitions: int) -> int:
        """A worker with several threads takes several partitions."""
        return 1

    def submit(self, task: Task[..., Any], work: Callable[[], Any]) -> Callable[[], Any]:
        started = [self.call(work)]
        # A task run that is retried sends its work again.
        return partial(task, lambda: (started.pop() if started else self.call(work))())

    def call(self, work: Callable[[], Any]) -> Callable[[], Any]:
        with self._faults():
            future = self._client.submit(work, key=f"fbetacut-{secrets.token_hex(16)}")
        self._unawaited.add(future)
        return partial(self._await, future)

    def check_reach(self, store: Store, path: str) -> None:
        self._checks.append(check := partial(why_unreadable, store, path))
        with self._faults():
            self._run_check(check, self._look(), SetupError)

    def _check_workers(self, workspace: Workspace) -> None:
        if not self._look():
            say(f"Waiting for a worker to join {self._address}")
        workspace.write(token := f"token-{secrets.token_hex(8)}", b"")
        self._checks.append(partial(why_unready, __version__, workspace.file(token)))
        self.call(partial(int))()  # a task, since a cluster may start workers only on demand
        self._run_check(self._checks[0], self._threads)
        self._checked = {*self._threads}
        say(f"Dask: {self._address}, with {len(self._look())} workers, {self.slots()} threads")

    def _run_check(
        self, check: _Check, workers: Iterable[str], kind: type[ServiceError] = ServiceError
    ) -> None:
        answers = self._client.run(check, workers=[*workers], on_error="return")
        for worker, answer in answers.items():
            if isinstance(answer, str):
                raise kind(f"The Dask worker {worker} {answer}")
            if isinstance(answer, FbetacutError):
                raise ServiceError(f"On the Dask worker {worker}: {answer}")
            # A lost connection is to a worker that the scheduler is about to drop.
            if answer is not None and not isinstance(answer, OSError):
                raise ServiceError(
                    f"The Dask worker {worker} cannot run fbetacut {__version__} ({answer}). "
                    "Install fbetacut[dask] there, in that version."
                )

    def _await(self, future: Future[Any]) -> Any:
        """Dask gives a dead worker's task to another, and would wait for one without end."""
        self._unawaited.discard(future)
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        with self._faults():
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(timeout=_LOOK_SECONDS)
                if self._look():
                    deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
                if time.monotonic() > deadline:
                    raise self._stopped(f"has had no worker for {_SECONDS_WITHOUT_WORKERS} s")
            try:
                return future.result()
            except Exception:  # the real cause may be a worker that joined after the checks
                if late := self._look().keys() - self._checked:
                    for check in self._checks:
                        self._run_check(check, late)
                raise

    def _look(self) -> dict[str, int]:
        """The number of threads of each worker."""
        if self._client.status != "running":
            raise self._stopped("has gone away")
        before, self._threads = self._threads, self._client.nthreads()
        for worker in sorted(before.keys() - self._threads.keys()):
            say(f"The Dask worker {worker} is gone. What it had not finished goes to another.")
        return self._threads

    @contextmanager
    def _finishing_if_refused(self) -> Iterator[None]:
        """Dask cannot stop a task, which would write rows into a workspace that was removed."""
        try:
            yield
        except InputError:
            for future in [*self._unawaited]:
                try:
                    self._await(future)
                except OutageError:
                    break
                except Exception:  # the refusal is what the user has to hear
                    continue
            raise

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

    def _stopped(self, cause: str) -> OutageError:
        return OutageError(
            f"The Dask scheduler at {self._address} {cause}. See its log, and run the job again: "
            "it resumes from its finished parts."
        )
