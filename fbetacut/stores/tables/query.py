"""Read the result of a SQL query in chunks."""

import datetime as dt
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from fbetacut.core.columns.dtypes import column_of
from fbetacut.errors import InputError
from fbetacut.schemas.locations import SQL, fill_date
from fbetacut.schemas.sources import Database
from fbetacut.stores.database import connected
from fbetacut.stores.tables.names import tidy_names
from fbetacut.stores.tables.scan import Batch, Scan
from fbetacut.stores.tables.sql_text import statement

_BATCH_ROWS = 20_000


def read_query(location: str, database: Database, date: dt.date, scan: Scan) -> Iterator[Batch]:
    """The transaction is never committed, so a query cannot change the data by accident."""
    query, done = _query_text(location, date), 0
    with connected(database, scan.file) as connection:
        if connection.dialect.name == "sqlite":  # whose driver commits a DROP by itself
            connection.exec_driver_sql("PRAGMA query_only = ON")
        elif connection.dialect.driver == "psycopg":
            from fbetacut.stores.tables.postgres_cells import read_every_value  # an extra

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
