"""The checks that a Dask worker makes of itself. An answer continues "The Dask worker ..."."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import httpx

from fbetacut import __version__
from fbetacut.io.storage.client import AccessError
from fbetacut.io.storage.store import Store, StoredFile

_SHARED = "a folder that every worker has under the same path, or an address such as s3://bucket"


def why_unready(version: str, token: StoredFile, api: str | None, run: str) -> str | None:
    """`token` is a file in the work folder, and `run` a flow run that Prefect knows."""
    if version != __version__:
        return f"has fbetacut {__version__}, and this machine {version}. Install the same on both."
    work = token.store
    try:
        if not work.entry(token.path):
            return f"cannot see the work folder {work.location}. Set work_folder to {_SHARED}/work."
        work.write(token.path, b"")
    except (AccessError, PermissionError):
        return f"may not use the work folder {work.location}. {_how_to_allow(work)}"
    return _why_without_prefect(api, run)


def why_unreadable(store: Store, path: str) -> str | None:
    try:
        if store.entry(path):
            return None
    except AccessError:
        return f"may not read {store.address(path)}. {_how_to_allow(store)}"
    return f"cannot see {store.address(path)}, which it must read itself. Move that to {_SHARED}."


def _how_to_allow(store: Store) -> str:
    if store.is_local:
        return "Run the workers as the same user as this command."
    return (
        "Keys in this machine's environment do not reach it. Give each worker keys with that "
        "right, or put them into a Prefect secret and name it in storage.secret."
    )


def _why_without_prefect(api: str | None, run: str) -> str | None:
    remedy = "Set PREFECT_API_URL to a server that every worker can reach under that address."
    _turn_to(api)
    try:
        status = httpx.get(f"{api}/flow_runs/{run}", timeout=10).status_code
    except httpx.TransportError as error:
        # Prefect has its own settings for certificates, as it has for logins.
        return None if "CERTIFICATE" in str(error) else f"cannot reach Prefect at {api}. {remedy}"
    if status == httpx.codes.NOT_FOUND:
        return f"finds another server at {api} than this machine does. {remedy}"
    return None


@lru_cache(maxsize=1)
def _turn_to(api: str | None) -> None:
    """Prefect would report to a process's first server for good; an embedded one moves each run."""
    from prefect.events.worker import EventsWorker

    with ThreadPoolExecutor(1) as thread:  # in Dask's event loop it would want to be awaited
        thread.submit(EventsWorker.drain_all, timeout=1, at_exit=False).result()
