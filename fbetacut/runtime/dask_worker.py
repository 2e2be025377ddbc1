"""The check that a Dask worker makes of itself before it is given any work."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import httpx

from fbetacut import __version__
from fbetacut.partitions.workspace import Workspace


def why_unready(version: str, workspace: Workspace, token: str, api: str | None) -> str | None:
    """Runs on the worker. The answer continues "The Dask worker ..."."""
    if version != __version__:
        return f"has fbetacut {__version__}, and this machine {version}. Install the same on both."
    if not workspace.exists(token):
        return (
            f"cannot see the work folder {workspace.folder}. Set work_folder to a shared folder, "
            "or to an address such as s3://bucket/work."
        )
    _turn_to(api)
    try:
        httpx.get(f"{api}/health", timeout=10)
    except httpx.TransportError as error:
        # Any answer will do: Prefect has its own settings for certificates and logins.
        if "CERTIFICATE" not in str(error):
            return f"cannot reach Prefect at {api}. Set PREFECT_API_URL to a server that it can."
    return None


@lru_cache(maxsize=1)
def _turn_to(api: str | None) -> None:
    """Prefect would report to a process's first server for good; an embedded one moves each run."""
    from prefect.events.worker import EventsWorker

    with ThreadPoolExecutor(1) as thread:  # in Dask's event loop it would want to be awaited
        thread.submit(EventsWorker.drain_all, timeout=1, at_exit=False).result()
