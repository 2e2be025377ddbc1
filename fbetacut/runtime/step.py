"""How every task is declared, how it speaks, and when its run was due."""

import datetime as dt
import logging
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import httpx
from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.context import TaskRunContext
from prefect.exceptions import MissingContextError, TerminationSignal
from prefect.logging import get_logger, get_run_logger
from prefect.runtime import flow_run
from prefect.transactions import CommitMode, transaction
from prefect.utilities.annotations import opaque

from fbetacut.core.base.findings import Finding
from fbetacut.errors import OutageError
from fbetacut.io.faults import SetupError
from fbetacut.io.secrets import redact
from fbetacut.runtime.servers.temporary import started_task_runs
from fbetacut.schemas.settings.flows import DataSettings

P = ParamSpec("P")
R = TypeVar("R")


class _Step(Task[P, R]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Or Prefect would look for futures in every number of a model, twice for each task."""
        call: Callable[..., Any] = super().__call__
        try:
            return call(*map(opaque, args), **kwargs)
        except ValueError as error:
            # Interrupted before it has made the task run, Prefect fails to mark that as crashed.
            if isinstance(error.__context__, KeyboardInterrupt | TerminationSignal):
                raise error.__context__ from None
            raise


def step(function: Callable[P, R], **options: Any) -> Task[P, R]:
    """Never cached or persisted: hashing a table is slow, and a path may hold new contents."""

    @wraps(function)
    def noted(*args: P.args, **kwargs: P.kwargs) -> R:
        _note_start()
        # Or one retry of a task within this one would mark them all as rolled back.
        with transaction(commit_mode=CommitMode.EAGER) as own:
            own.commit()
            return function(*args, **kwargs)

    name = function.__name__.replace("_", " ")
    return _Step(noted, name=name, cache_policy=NO_CACHE, persist_result=False, **options)


def io_step(function: Callable[P, R]) -> Task[P, R]:
    """For a step that is safe to repeat, and whose faults may pass."""
    return step(function, retries=2, retry_delay_seconds=[1, 4], retry_condition_fn=_may_pass)


def say(message: str, level: int = logging.INFO) -> None:
    """A line for the run's log in Prefect, which the commands show too."""
    try:
        logger = get_run_logger()
    except MissingContextError:
        logger = get_logger("task_runs")
    logger.log(level, "%s", redact(message), extra={"from_fbetacut": True})


def say_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(str(finding), logging.INFO if finding.severity == "note" else logging.WARNING)


def run_time(settings: DataSettings) -> dt.datetime:
    """When the run was due, so that one that starts late still reads its own day's files."""
    return settings.run_time(flow_run.scheduled_start_time)


def _note_start() -> None:
    if context := TaskRunContext.get():
        started_task_runs.append(context.task_run.id)


def _may_pass(_: Task[..., Any], __: TaskRun, state: State[Any]) -> bool:
    lasting = ValueError | TypeError | LookupError | SetupError
    waited_for = OutageError | httpx.HTTPError  # the second is from Prefect's client
    return not isinstance(state.data, lasting | waited_for)
