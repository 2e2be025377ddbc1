"""Write one run's rows into a database table, whole or not at all."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import pandas as pd

from fbetacut.core.base.findings import quoted
from fbetacut.errors import InputError
from fbetacut.schemas.locations import SQL
from fbetacut.schemas.sources import Database

_CHUNK_ROWS = 20_000


def check_table(location: str, database: Database) -> None:
    from fbetacut.stores.database import connected  # SQLAlchemy is slow to import

    _split(location)
    with connected(database, location):
        pass


def replace_rows(
    frames: Iterable[pd.DataFrame], location: str, database: Database, run: Mapping[str, object]
) -> None:
    """Rows carry the columns of `run`, and take the place of those that an equal run has left."""
    import sqlalchemy as sql

    from fbetacut.stores.database import connected

    schema, name = _split(location)
    renamed = {key: f"input_{key}" for key in run}
    rest = (frame.rename(columns=renamed).assign(**run) for frame in frames)
    first = next(rest)
    kinds = {"i": sql.BigInteger, "f": sql.Double, "b": sql.Boolean, "M": sql.DateTime}
    columns: list[Any] = [
        sql.Column(key, sql.Date if key == "run_date" else kinds.get(cells.dtype.kind, sql.Text))
        for key, cells in first.items()
    ]
    table = sql.Table(name, sql.MetaData(), *columns, schema=schema)
    with connected(database, location) as connection, connection.begin():
        if connection.dialect.name == "postgresql":  # two equal runs must not both add their rows
            lock = sql.func.pg_advisory_xact_lock(sql.func.hashtext(f"fbetacut {location}"))
            connection.execute(sql.select(lock))
        table.create(connection, checkfirst=True)
        present = {c["name"] for c in sql.inspect(connection).get_columns(name, schema)}
        if missing := [key for key in first.columns if key not in present]:
            raise InputError(
                f"The table {location} lacks the columns {quoted(missing)}. Add them, or name a "
                "new table, which will be created."
            )
        connection.execute(table.delete().where(*(table.c[key] == run[key] for key in run)))
        for frame in chain([first], rest):
            for start in range(0, len(frame), _CHUNK_ROWS):
                chunk = frame.iloc[start : start + _CHUNK_ROWS].astype(object)
                rows = chunk.where(chunk.notna(), None).to_dict("records")
                connection.execute(table.insert(), rows)


def _split(location: str) -> tuple[str | None, str]:
    *schema, name = (part.strip() for part in location.removeprefix(SQL).split("."))
    if not name or len(schema) > 1:
        raise InputError(f"{location} names no table. Write sql:table or sql:schema.table.")
    return schema[0] if schema else None, name
