"""Read the result of a SQL query in chunks."""

import datetime as dt
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psycopg
import pyarrow as pa
import sqlalchemy
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format

from fbetacut.core.features.dtypes import column_of
from fbetacut.errors import InputError
from fbetacut.io.sql.connection import connected
from fbetacut.io.tables.header import tidy_names
from fbetacut.io.tables.scan import RowBlock, Scan
from fbetacut.schemas.settings.locations import SQL, fill_date
from fbetacut.schemas.settings.sources import Database

# What each database quotes, beside '...' and "...".
_ESCAPING = r"'(?:[^'\\]|\\.|'')*'"
_QUOTED = {
    "postgresql": rf"[eE]{_ESCAPING}|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)|",
    "sqlite": r"`[^`]*`|\[[^\]]*\]|",
}
# Whole words are tokens, since the e of date'...' and the $ of a$b$ begin no literal.
_COMMON = r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::+|:date\b|\w[\w$]*|."""
_COMMENT_MARK = re.compile(r"/\*|\*/")
_Load = Callable[[Any], Any]
_BATCH_ROWS = 20_000


def statement(query: str, date: dt.date, dialect: str) -> sqlalchemy.TextClause:
    tokens = [*_tokens(query, dialect)]
    if "{date" in "".join(token for token in tokens if not token.startswith(("--", "/*"))):
        raise InputError("A query takes the run's date as :date, without quotes, not as {date}.")
    # The spaces keep a word before it or a cast after it from hiding the parameter.
    escaped = "".join(" :date " if t == ":date" else t.replace(":", r"\:") for t in tokens)
    clause = sqlalchemy.text(escaped.strip().rstrip(";"))
    if ":date" not in tokens:
        return clause
    return clause.bindparams(sqlalchemy.bindparam("date", date, sqlalchemy.Date))


def _tokens(query: str, dialect: str) -> Iterator[str]:
    pattern, start = re.compile(_QUOTED.get(dialect, "") + _COMMON, re.DOTALL), 0
    while token := pattern.match(query, start):
        may_nest = dialect == "postgresql" and token[0].startswith("/*")
        end = _end_of_nested_comment(query, start) if may_nest else token.end()
        yield query[start:end]
        start = end


def _end_of_nested_comment(query: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(query, start):
        if not (depth := depth + (1 if mark[0] == "/*" else -1)):
            return mark.end()
    return len(query)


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


def read_query(location: str, database: Database, date: dt.date, scan: Scan) -> Iterator[RowBlock]:
    """The transaction is never committed, so a query cannot change the data by accident."""
    query, done = _query_text(location, date), 0
    with connected(database, scan.file) as connection:
        if connection.dialect.name == "sqlite":  # whose driver commits a DROP by itself
            connection.exec_driver_sql("PRAGMA query_only = ON")
        elif connection.dialect.driver == "psycopg":
            read_every_value(connection)
        bound = statement(query, date, connection.dialect.name)
        result = connection.execute(bound, execution_options={"stream_results": True})
        if not result.returns_rows:
            raise scan.refusal("it is no SELECT. Write a query that returns the table.")
        names = tidy_names(list(result.keys()), scan)
        for rows in result.partitions(_BATCH_ROWS):
            table = pa.table([column_of(cells) for cells in zip(*rows, strict=True)], names)
            for batch in table.to_batches():
                scan.digest.update(batch.schema.serialize())
                scan.digest.update(batch.serialize())
            yield RowBlock(table, "row", range(done + 1, done + 1 + len(rows)))
            done += len(rows)
    if not done and not scan.tolerance.may_be_empty:
        raise scan.refusal(f"it returned no rows for {date}. Check its conditions, or --date.")


def _query_text(location: str, date: dt.date) -> str:
    if location.startswith(SQL):
        return location.removeprefix(SQL)
    try:
        return Path(fill_date(location, date)).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise InputError(f"The query {location} cannot be read: {cause}. Check the file.") from None
