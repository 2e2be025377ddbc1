"""Limit how long a run waits for its Prefect server.

With Prefect's defaults, each call waits seven minutes for a frozen server. Each unsent event waits
two more, and the process cannot exit before it has tried them all.
"""

import asyncio
import threading
from abc import ABCMeta
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

import httpx
from prefect.client.orchestration import get_client
from prefect.events import Event
from prefect.events.clients import PrefectEventsClient
from prefect.events.worker import EventsWorker, emit_events_to_cloud
from prefect.logging.handlers import APILogWorker
from prefect.settings import temporary_settings

from fbetacut.io.faults import prefect_outage

_TIMEOUT_SECONDS = 10
# Prefect pauses about 2, 4 and 8 seconds before them, which is the time that a restart may take.
_RETRIES = 3
_DEFAULTS: dict[Any, int] = {
    "api.request_timeout": _TIMEOUT_SECONDS,
    "client.max_retries": _RETRIES,
}

has_limited_waits = ContextVar("has_limited_waits", default=False)
_is_draining = threading.Event()


class _EqualToPrefects(ABCMeta):
    """Prefect silently drops every event, unless the client's class equals one of its own."""

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is PrefectEventsClient

    __hash__ = ABCMeta.__hash__


class _EventsClient(PrefectEventsClient, metaclass=_EqualToPrefects):
    """Prefect's client keeps an event that it could not send, and sends it with the next."""

    _has_given_up = False

    async def __aenter__(self) -> Self:
        return await asyncio.wait_for(super().__aenter__(), (1 + _RETRIES) * _TIMEOUT_SECONDS)

    async def emit(self, event: Event) -> None:
        if self._has_given_up:
            return
        try:
            await asyncio.wait_for(super().emit(event), _TIMEOUT_SECONDS)
        except Exception:  # the run's own next call will say that Prefect is gone
            self._has_given_up = _is_draining.is_set()


@contextmanager
def limited_waits() -> Iterator[None]:
    """Around the one flow of a command or of a deployed run. The user's own settings win."""
    if not emit_events_to_cloud():
        EventsWorker.set_client_override(_EventsClient)
    token = has_limited_waits.set(True)
    try:
        with temporary_settings(set_defaults=_DEFAULTS):
            yield
    finally:
        has_limited_waits.reset(token)
        send_pending()
        EventsWorker.set_client_override(None)


def limits_environment() -> dict[str, str]:
    """For the process of a deployed run, where Prefect makes its clients before our code begins."""
    with temporary_settings(set_defaults=_DEFAULTS) as settings:
        return {
            "PREFECT_API_REQUEST_TIMEOUT": str(settings.api.request_timeout),
            "PREFECT_CLIENT_MAX_RETRIES": str(settings.client.max_retries),
        }


def send_pending(seconds: float | None = None) -> None:
    """Prefect sends logs and task states in the background, and else finishes that at exit."""
    _is_draining.set()
    try:
        EventsWorker.drain_all(timeout=seconds)
        APILogWorker.drain_all(timeout=seconds)
    finally:
        _is_draining.clear()


@contextmanager
def without_retries() -> Iterator[None]:
    with temporary_settings({"client.max_retries": 0}):
        yield


def check_reachable() -> None:
    with temporary_settings(set_defaults=_DEFAULTS):
        try:
            with get_client(sync_client=True) as client:
                # Unlike the health check, this needs the credentials and the database.
                client.read_flow_runs(limit=1)
        except httpx.HTTPError as error:
            raise prefect_outage(str(error) or type(error).__name__) from None
