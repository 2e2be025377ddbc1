"""Stop waiting for a PostgreSQL that has frozen, however long a healthy one may take.

No timeout can tell the two apart, and a frozen server's machine still answers keepalives. But a
server that is merely working answers a second connection, if only to refuse it.
"""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from sqlalchemy import Dialect, Engine, event

_PAUSE_SECONDS = 5
_SILENT_SECONDS = 15
_STATEMENT_UNDER_WAY = 1  # libpq's PQTRANS_ACTIVE

_cut: WeakSet[Any] = WeakSet()


def cut_when_frozen(engine: Engine | type[Engine]) -> None:
    """The statement then fails as on a lost connection."""
    event.listen(engine, "do_connect", _connect)


def was_cut(driver_connection: Any) -> bool:
    return driver_connection in _cut


def is_timeout(error: BaseException) -> bool:
    return "timeout expired" in str(error)


def _connect(dialect: Dialect, _: Any, arguments: Any, options: dict[str, Any]) -> Any:
    if not dialect.driver.startswith("psycopg") or dialect.is_async:
        return None

    connection = dialect.connect(*arguments, **options)
    # The timeout counts for each of a host's addresses, so only the one in use is tried.
    info = connection.info
    again = {"host": info.host, "port": info.port, "connect_timeout": _SILENT_SECONDS}
    if address := getattr(info, "hostaddr", ""):
        again["hostaddr"] = address

    def knock() -> None:
        dialect.connect(*arguments, **{**options, **again}).close()

    threading.Thread(target=_watch, args=[connection, knock], daemon=True).start()
    return connection


def _watch(connection: Any, knock: Callable[[], None]) -> None:
    def is_waiting() -> bool:
        return not connection.closed and connection.info.transaction_status == _STATEMENT_UNDER_WAY

    while not connection.closed:
        time.sleep(_PAUSE_SECONDS)
        with suppress(Exception):  # its own thread may close it at any moment
            if is_waiting() and _is_silent(knock) and is_waiting():
                _cut.add(connection)
                with socket.socket(fileno=os.dup(connection.fileno())) as line:
                    line.shutdown(socket.SHUT_RDWR)


def _is_silent(knock: Callable[[], None]) -> bool:
    try:
        knock()
    except Exception as error:
        return is_timeout(error)
    return False
