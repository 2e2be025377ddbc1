"""Tell a person, through a Slack-style incoming webhook."""

import html
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from fbetacut.io.secrets import redact

_MAX_LENGTH = 3000
_MAX_WAIT_SECONDS = 60
_LOGGERS = ("urllib3.connection", "urllib3.connectionpool", "urllib3.util.retry")


class _LongWaitError(Exception):
    pass


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        """Some chats send fractions of a second, and a header that is unreadable is no fault."""
        whole, point, _ = retry_after.partition(".")
        seconds = 1.0
        with suppress(InvalidHeader):
            seconds = super().parse_retry_after(whole) + bool(point)
        if seconds > _MAX_WAIT_SECONDS:
            raise _LongWaitError
        return seconds


_RETRY = _Retry(
    total=2,
    backoff_factor=2,
    allowed_methods=["POST"],
    status_forcelist=[429, *range(500, 600)],
    raise_on_status=False,
)


def notify(variable: str, text: str) -> str | None:
    """Post to the address in that environment variable, if it is set. Returns what went wrong.

    The address is itself the secret, so no message may repeat it.
    """
    if not (url := os.environ.get(variable, "").strip()):
        return None
    # Slack reads <...> as a link or a mention.
    body = {"text": html.escape(_shortened(redact(text)), quote=False)}
    verify = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR") or True
    try:
        with _unlogged(), requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            # A redirect would be followed without the text.
            answer = session.post(url, json=body, timeout=5, verify=verify, allow_redirects=False)
    except _LongWaitError:
        return (
            "The notification was not delivered: the chat asked to wait for over "
            f"{_MAX_WAIT_SECONDS} seconds."
        )
    except (OSError, ValueError) as error:  # requests' own errors are among these
        fault = "it is no http address" if isinstance(error, ValueError) else type(error).__name__
    else:
        if answer.status_code < 300:
            return None
        fault = f"HTTP {answer.status_code}"
    return f"The notification was not delivered ({fault}). Check the address in {variable}."


def _shortened(text: str) -> str:
    """The last line has the link."""
    if len(text) <= _MAX_LENGTH:
        return text
    last = text.rpartition("\n")[2]
    end = f"…\n{last}" if len(last) < _MAX_LENGTH // 2 else "…"
    return text[: _MAX_LENGTH - len(end)] + end


@contextmanager
def _unlogged() -> Iterator[None]:
    """urllib3 logs the address of each request, and as a warning when it tries again."""
    thread = threading.get_ident()

    def is_of_another_thread(record: logging.LogRecord) -> bool:
        return record.thread != thread

    with ExitStack() as stack:
        for logger in map(logging.getLogger, _LOGGERS):
            logger.addFilter(is_of_another_thread)
            stack.callback(logger.removeFilter, is_of_another_thread)
        yield
