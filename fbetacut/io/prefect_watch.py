"""Notice that a run waits for a Prefect server that has gone.

Prefect's client retries each call for a minute or more, and a failing run makes five of them.
"""

import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextvars import copy_context

from fbetacut.errors import OutageError
from fbetacut.io.secrets import redact

_SILENT_SECONDS = 20
_PAUSE_SECONDS = 2
_WAITING_MODULES = ("prefect.client.", "prefect._internal.concurrency.services")


def watch_prefect(give_up: Callable[[OutageError], None]) -> Callable[[], None]:
    """`give_up` is called from another thread. Work that needs no server is left to finish.

    Returns what ends the watch.
    """
    ended = threading.Event()
    threading.Thread(target=copy_context().run, args=[_watch, ended, give_up], daemon=True).start()
    return ended.set


def prefect_outage(cause: str) -> OutageError:
    from prefect.settings import get_current_settings

    return OutageError(
        f"Prefect at {redact(str(get_current_settings().api.url))} cannot be used. Check that it "
        "and its database run and have room, and PREFECT_API_URL with its credentials. Then run "
        f"this again: finished work is kept. It said: {redact(cause).partition(chr(10))[0]}"
    )


def _watch(ended: threading.Event, give_up: Callable[[OutageError], None]) -> None:
    from prefect import settings
    from prefect.client.orchestration import get_client

    answered, cause = time.monotonic(), "nothing"
    with settings.temporary_settings({settings.PREFECT_CLIENT_MAX_RETRIES: 0}):
        client = get_client({"timeout": _SILENT_SECONDS}, sync_client=True)
        while not ended.wait(_PAUSE_SECONDS):
            try:
                client.read_flow_runs(limit=1)  # unlike the health check, this needs the database
                answered = time.monotonic()
            except Exception as error:
                cause = str(error) or type(error).__name__
            is_gone = time.monotonic() - answered > _SILENT_SECONDS
            if is_gone and not ended.is_set() and _is_waiting():
                give_up(prefect_outage(cause))


def _is_waiting() -> bool:
    stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
    return any(f.f_globals.get("__name__", "").startswith(_WAITING_MODULES) for f, _ in stack)
