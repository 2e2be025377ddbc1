"""Stop waiting for a PostgreSQL that has frozen, however long a healthy one may take.

The driver's timeouts cannot do it: a frozen server's machine still answers keepalives, and
`statement_timeout` is the server's own to keep. But a server that is merely working answers a
second connection, if only to refuse it.
"""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import Dialect, Engine, event

_PAUSE_SECONDS = 5
_SILENT_SECONDS = 15
_STATEMENT_UNDER_WAY = 1  # libpq's PQTRANS_ACTIVE


class FreezeWatch:
    """Of one engine. A statement that waits for a frozen server fails as on a lost connection."""

    def __init__(self, engine: Engine) -> None:
        self.has_fired = False
        if engine.driver.startswith("psycopg"):
            event.listen(engine, "do_connect", self._connect)

    def _connect(self, dialect: Dialect, _: Any, arguments: Any, options: dict[str, Any]) -> Any:
        connection = dialect.connect(*arguments, **options)
        # The timeout counts for each of a host's addresses, so only the one in use is tried.
        info = connection.info
        same = {"host": info.host, "port": info.port, "connect_timeout": _SILENT_SECONDS}
        if address := getattr(info, "hostaddr", ""):
            same["hostaddr"] = address
        reconnect = partial(dialect.connect, *arguments, **{**options, **same})
        threading.Thread(target=self._watch, args=[connection, reconnect], daemon=True).start()
        return connection

    def _watch(self, connection: Any, reconnect: Callable[[], Any]) -> None:
        while not connection.closed:
            time.sleep(_PAUSE_SECONDS)
            with suppress(Exception):  # its own thread may close it at any moment
                if _is_waiting(connection) and _times_out(reconnect) and _is_waiting(connection):
                    self.has_fired = True
                    with socket.socket(fileno=os.dup(connection.fileno())) as same_socket:
                        same_socket.shutdown(socket.SHUT_RDWR)


def is_timeout(error: BaseException) -> bool:
    return "timeout expired" in str(error)


def _is_waiting(connection: Any) -> bool:
    return not connection.closed and connection.info.transaction_status == _STATEMENT_UNDER_WAY


def _times_out(connect: Callable[[], Any]) -> bool:
    try:
        connect().close()
    except Exception as error:
        return is_timeout(error)
    return False
