"""Run deployments in this process's care, or hand them to a work pool."""

import asyncio
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from prefect.client.orchestration import get_client
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound, TerminationSignal
from prefect.runner import Runner

from fbetacut.errors import InputError, ServiceError
from fbetacut.stores.owner import supervise_children
from fbetacut.stores.processes import Child

_POLL_SECONDS = 3


def serve(
    deployments: Sequence[RunnerDeployment], servers: Sequence[Child], on_ready: Callable[[], None]
) -> None:
    """Until Ctrl-C or SIGTERM, or until one of the servers stops."""
    supervise_children()
    runner = Runner("fbetacut", query_seconds=_POLL_SECONDS, pause_on_shutdown=False)
    served = [runner.add_deployment(deployment) for deployment in deployments]
    is_over = threading.Event()
    threading.Thread(target=_stop_with, args=[servers, is_over], daemon=True).start()
    try:
        with suppress(KeyboardInterrupt, TerminationSignal):
            on_ready()
            asyncio.run(runner.start())
    finally:
        is_over.set()  # or stopping the servers would be taken for their failure
        for server in servers:
            server.check_alive()
        _pause(served)


def deploy(deployments: Sequence[RunnerDeployment], work_pool: str, env: dict[str, str]) -> None:
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(work_pool)
        except ObjectNotFound:
            raise InputError(
                f"Prefect has no work pool {work_pool!r}. Create it with "
                "`prefect work-pool create NAME --type process`."
            ) from None
    for deployment in deployments:
        deployment.job_variables = {"env": env}
        deployment.apply(work_pool_name=work_pool)


def _pause(deployments: Sequence[Any]) -> None:
    """So that ticks are skipped until the next start. Prefect's own pause ends at a deleted one."""
    with get_client(sync_client=True) as client:
        for deployment in deployments:
            with suppress(ObjectNotFound):
                client.pause_deployment(deployment)


def _stop_with(servers: Sequence[Child], is_over: threading.Event) -> None:
    try:
        while not is_over.wait(1):
            for server in servers:
                server.check_alive()
    except ServiceError:
        signal.raise_signal(signal.SIGTERM)
