"""An MLflow client that waits out a short outage, and reports a longer one once and in words."""

import logging
import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from mlflow.exceptions import MlflowException
from sqlalchemy.exc import OperationalError

from fbetacut.errors import OutageError
from fbetacut.stores.redaction import redact

# MLflow's own defaults retry a dead server for four minutes, and a frozen one for twenty.
_CLIENT_ENVIRONMENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "PGCONNECT_TIMEOUT": "5",
}
_RETRY_SECONDS = 8
# Tidying up after a failure makes several calls, and none of them may wait all over again.
_GIVEN_UP_SECONDS = 5
# MLflow gives these no code of their own, and a failed download only quotes them.
_NO_ANSWER = re.compile(
    r"API request to \S+ failed with (timeout )?exception|Connection broken|Read timed out"
)


class Patient:
    """Has the methods of the client that `open_client` returns."""

    def __init__(self, uri: str, open_client: Callable[[], Any]) -> None:
        for name, value in _CLIENT_ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        logging.getLogger("mlflow.store.db.utils").disabled = True  # a traceback for each attempt
        self._uri, self._given_up = uri, (0.0, "")
        self._client = self._call(open_client)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._client, name)
        return partial(self._call, found) if callable(found) else found

    def _call(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        started = time.monotonic()
        while time.monotonic() > self._given_up[0]:
            try:
                return method(*arguments, **options)
            except (MlflowException, OperationalError) as error:
                if not _is_outage(error):
                    raise
                if self._uri.startswith("sqlite") and "is locked" not in str(error):
                    raise OutageError(self._describe(error)) from None  # no wait mends a disk
                if (now := time.monotonic()) - started < _RETRY_SECONDS:
                    time.sleep(1)
                else:
                    self._given_up = now + _GIVEN_UP_SECONDS, self._describe(error)
        raise OutageError(self._given_up[1])

    def _describe(self, error: BaseException) -> str:
        # A driver's error may have arisen while some cache missed, which says nothing.
        while not isinstance(error, OperationalError) and (
            inner := error.__cause__ or error.__context__
        ):
            error = inner
        error = getattr(error, "orig", None) or error
        remedy = (
            "Check that its disk has room and can be written"
            if self._uri.startswith("sqlite")
            else "Check that it and its database run, and MLFLOW_TRACKING_URI"
        )
        return (
            f"MLflow at {redact(self._uri)} cannot be used. {remedy}. Then run this again: "
            f"finished work is kept. It said: {redact(str(error)).partition(chr(10))[0][:300]}"
        )


def _is_outage(error: MlflowException | OperationalError) -> bool:
    return (
        isinstance(error, OperationalError)
        or error.error_code in ("TEMPORARILY_UNAVAILABLE", "REQUEST_LIMIT_EXCEEDED")
        or _NO_ANSWER.search(str(error)) is not None
    )
