"""Run deployments in this process's care, or hand them to a work pool."""

import asyncio
import datetime as dt
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Any

import httpx
from prefect.client.orchestration import get_client
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound, TerminationSignal
from prefect.runner import Runner

from fbetacut.errors import InputError, ServiceError
from fbetacut.io.process_names import supervise_children
from fbetacut.runtime.deployment_state import SERVED, applying, keep_pauses, mark_stopped
from fbetacut.runtime.prefect_client import limits_environment
from fbetacut.runtime.servers.processes import Child

_POLL_SECONDS = 3
_WATCH_SECONDS = 30


def serve(
    deployments: Sequence[RunnerDeployment],
    servers: Sequence[Child],
    on_ready: Callable[[list[str]], None],
    on_gap: Callable[[dt.datetime | None], None],
) -> None:
    """Until Ctrl-C or SIGTERM, or until one of the servers stops.

    `on_ready` gets the names of the paused deployments, and `on_gap` the time since which ticks
    may have been missed, or None at the start.
    """
    supervise_children()
    os.environ.update(limits_environment())  # for the runs; this process has read its settings
    on_gap(None)  # first, since replacing the deployments forgets how the last `up` ended
    started, paused = dt.datetime.now(dt.UTC), keep_pauses(deployments)
    for deployment in deployments:
        deployment.tags = [SERVED]
    runner = Runner("fbetacut", query_seconds=_POLL_SECONDS, pause_on_shutdown=False)
    with applying(deployments):
        served: list[Any] = [runner.add_deployment(deployment) for deployment in deployments]
    is_over = threading.Event()
    threading.Thread(target=_stop_with, args=[servers, is_over], daemon=True).start()
    watch = [_watch_clock, on_gap, started, is_over]
    threading.Thread(target=copy_context().run, args=watch, daemon=True).start()
    try:
        with suppress(KeyboardInterrupt, TerminationSignal):
            on_ready(paused)
            asyncio.run(runner.start())
    finally:
        is_over.set()  # or stopping the servers would be taken for their failure
        for server in servers:
            server.check_alive()
        mark_stopped(served)


def deploy(
    deployments: Sequence[RunnerDeployment], work_pool: str, env: dict[str, str]
) -> list[str]:
    """Returns the names of those that are paused."""
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(work_pool)
        except ObjectNotFound:
            raise InputError(
                f"Prefect has no work pool {work_pool!r}. Create it with "
                "`prefect work-pool create NAME --type process`."
            ) from None
    paused = keep_pauses(deployments)
    with applying(deployments):
        for deployment in deployments:
            deployment.job_variables = {"env": limits_environment() | env}
            deployment.apply(work_pool_name=work_pool)
    return paused


def _watch_clock(
    on_gap: Callable[[dt.datetime], None], since: dt.datetime, is_over: threading.Event
) -> None:
    """A tick can also be lost while the schedules are replaced, and while a laptop sleeps."""
    is_first = True
    while not is_over.wait(_WATCH_SECONDS):
        now = dt.datetime.now(dt.UTC)
        if is_first or (now - since).total_seconds() > 2 * _WATCH_SECONDS:
            try:
                on_gap(since)
            except httpx.HTTPError:  # the network may not be back yet
                continue
        since, is_first = now, False


def _stop_with(servers: Sequence[Child], is_over: threading.Event) -> None:
    try:
        while not is_over.wait(1):
            for server in servers:
                server.check_alive()
    except ServiceError:
        signal.raise_signal(signal.SIGTERM)
