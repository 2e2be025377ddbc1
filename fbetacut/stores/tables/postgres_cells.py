"""Read the values that PostgreSQL can hold and Python cannot."""

from collections.abc import Callable
from typing import Any

import psycopg
import sqlalchemy
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format

_Load = Callable[[Any], Any]


def read_every_value(connection: sqlalchemy.Connection) -> None:
    # The driver reads no other styles. The order of day and month in a query stays the user's.
    connection.exec_driver_sql("SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres")
    driver: Any = connection.connection.driver_connection
    for kind in ("date", "timestamp", "timestamptz", "interval"):
        driver.adapters.register_loader(kind, _loader(_blank_if_out_of_range))
    driver.adapters.register_loader("time", _loader(_time))
    driver.adapters.register_loader("timetz", _loader(_time_with_zone))
    driver.adapters.register_loader("numeric", _loader(_number))
    driver.adapters.register_loader("bpchar", _loader(_unpadded))


def _loader(read: Callable[[_Load, bytes], Any]) -> type[Loader]:
    class Wrapped(Loader):
        def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
            super().__init__(oid, context)
            usual: Any = psycopg.adapters.get_loader(oid, Format.TEXT)
            self._load = usual(oid, context).load

        def load(self, data: Buffer) -> Any:
            return read(self._load, bytes(data))

    return Wrapped


def _blank_if_out_of_range(load: _Load, data: bytes) -> Any:
    """Infinity, and years before 1 or after 9999, stand for "always" and "never"."""
    try:
        return load(data)
    except psycopg.DataError:
        return None


def _time(load: _Load, data: bytes) -> Any:
    """PostgreSQL also writes midnight as 24:00."""
    return load(b"00" + data[2:] if data.startswith(b"24") else data)


def _time_with_zone(_: _Load, data: bytes) -> str:
    """As text, since Arrow would drop the zone."""
    return _time(bytes.decode, data)


def _number(load: _Load, data: bytes) -> Any:
    number = load(data)
    return number if number.is_finite() else None if number.is_nan() else float(number)


def _unpadded(load: _Load, data: bytes) -> Any:
    """The spaces that fill a char(n) are no part of its value, and would break joins on an id."""
    return load(data.rstrip(b" "))
