"""Put into words the faults that can strike anywhere: a full disk, and a lost Prefect server."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

from fbetacut.errors import FbetacutError, InputError, OutageError, ServiceError
from fbetacut.io.atomic import NO_ROOM
from fbetacut.io.home import Home
from fbetacut.io.secrets import redact

_NEARLY_FULL_BYTES = 2**20
# MLflow and shutil pass some of these on as text alone.
_NO_ROOM_TEXT = re.compile(r"No space left on device|Disk quota exceeded|database or disk is full")


class SetupError(ServiceError):
    """A store that the user must set right: no wait mends it, and it says nothing of a model.

    It becomes bad input only as it leaves a command or flow, so that no step records it as such.
    """


class PrefectOutageError(OutageError):
    """The server that was waited for is Prefect."""


def in_words(error: Exception) -> Exception:
    """The same error, unless there are clearer words for it."""
    first = _first_fault(error)
    if isinstance(first, SetupError):
        return InputError(str(first))
    if isinstance(first, ServiceError) and not _NO_ROOM_TEXT.search(str(first)):
        with suppress(OSError):  # a server on a full disk cannot even log why it fails
            if shutil.disk_usage(home := Home.find().path).free < _NEARLY_FULL_BYTES:
                return ServiceError(f"No space left on device, under {home}. Make room. {first}")
    return first


def _first_fault(error: Exception) -> Exception:
    """Tidying up after a fault often fails too, and would hide it."""
    if isinstance(error, FbetacutError):
        return error
    for cause in causes(error):
        if isinstance(cause, FbetacutError):
            return cause
        if isinstance(cause, OSError) and cause.errno in NO_ROOM:
            return _no_room(cause.filename2 or cause.filename, cause.strerror)
        if found := _NO_ROOM_TEXT.search(str(cause)):
            return _no_room(None, found[0])
    if isinstance(error, httpx.HTTPError):  # the webhook, the only other user, raises nothing
        return prefect_outage(str(error) or type(error).__name__)
    return error


def prefect_outage(cause: str) -> PrefectOutageError:
    from prefect.settings import get_current_settings

    return PrefectOutageError(
        f"Prefect at {redact(str(get_current_settings().api.url))} cannot be used. Check that it "
        "and its database run and have room, and PREFECT_API_URL with its credentials. Then run "
        f"this again: finished work is kept. It said: {redact(cause).partition(chr(10))[0]}"
    )


@contextmanager
def without_tracebacks(logger_name: str) -> Iterator[None]:
    """Around calls of a library that logs an error which it also raises, and we put into words."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    (logger := logging.getLogger(logger_name)).addFilter(is_plain)
    try:
        yield
    finally:
        logger.removeFilter(is_plain)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _no_room(file: object, cause: str | None) -> ServiceError:
    return ServiceError(
        f"{file or 'A file in the home or the temporary folder'} cannot be written: {cause}. Make "
        "room or allow writing, and run this again: finished work is kept."
    )
