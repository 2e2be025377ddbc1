"""Read the result of a SQL query in chunks."""

import datetime as dt
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import sqlalchemy

from fbetacut.errors import InputError
from fbetacut.schemas.locations import SQL, fill_date
from fbetacut.schemas.sources import Database
from fbetacut.stores.database import connected
from fbetacut.stores.tables.cells import column_of
from fbetacut.stores.tables.names import tidy_names
from fbetacut.stores.tables.scan import Batch, Scan

_BATCH_ROWS = 20_000
# Literals, quoted names, comments and casts, in none of which a colon begins a parameter.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::+|:date\b|:""", re.DOTALL)


def read_query(location: str, database: Database, date: dt.date, scan: Scan) -> Iterator[Batch]:
    """The transaction is never committed, so a query cannot change the data by accident."""
    statement, done = _statement(_query_text(location, date), date), 0
    with connected(database, scan.file) as connection:
        if connection.dialect.name == "sqlite":  # whose driver commits a DROP by itself
            connection.exec_driver_sql("PRAGMA query_only = ON")
        result = connection.execute(statement, execution_options={"stream_results": True})
        if not result.returns_rows:
            raise scan.refusal("it is no SELECT. Write a query that returns the table.")
        names = tidy_names(list(result.keys()), scan)
        for rows in result.partitions(_BATCH_ROWS):
            table = pa.table([column_of(cells) for cells in zip(*rows, strict=True)], names)
            for batch in table.to_batches():
                scan.digest.update(batch.schema.serialize())
                scan.digest.update(batch.serialize())
            yield Batch(table, "row", range(done + 1, done + 1 + len(rows)))
            done += len(rows)
    if not done and not scan.leeway.may_be_empty:
        raise scan.refusal(f"it returned no rows for {date}. Check its conditions, or --date.")


def _query_text(location: str, date: dt.date) -> str:
    if location.startswith(SQL):
        return location.removeprefix(SQL)
    try:
        return Path(fill_date(location, date)).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise InputError(f"The query {location} cannot be read: {cause}. Check the file.") from None


def _statement(query: str, date: dt.date) -> sqlalchemy.TextClause:
    """:date is bound. Every other colon is escaped, or SQLAlchemy would want a value for it."""
    without_comments = _TOKEN.sub(lambda t: "" if t[0].startswith(("--", "/*")) else t[0], query)
    if "{date" in without_comments:
        raise InputError("A query takes the run's date as :date, without quotes, not as {date}.")
    # The space keeps a following cast, as in :date::text, from hiding the parameter.
    escaped = _TOKEN.sub(lambda t: ":date " if t[0] == ":date" else t[0].replace(":", r"\:"), query)
    statement = sqlalchemy.text(escaped.strip().rstrip(";"))
    if ":date" not in _TOKEN.findall(query):
        return statement
    return statement.bindparams(sqlalchemy.bindparam("date", date, sqlalchemy.Date))
