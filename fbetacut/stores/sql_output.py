"""Write one run's rows into a database table, whole or not at all."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pandas as pd

from fbetacut.core.base.findings import quoted
from fbetacut.errors import InputError
from fbetacut.schemas.locations import SQL
from fbetacut.schemas.sources import Database

_CHUNK_ROWS = 20_000


@dataclass(frozen=True)
class Ours:
    """The columns that every run writes, and the id column, which a run may write."""

    columns: Sequence[str]
    id_column: str | None

    def __contains__(self, name: str) -> bool:
        is_id = name.removeprefix("input_") == self.id_column
        return is_id or name in self.columns or re.fullmatch(r"reason_\d+", name) is not None


def check_table(
    location: str, database: Database, run: Mapping[str, object], ours: Ours
) -> list[str]:
    """The columns that somebody has filled in, in the rows that this run would replace."""
    import sqlalchemy as sql  # slow to import

    from fbetacut.stores.database import connected

    schema, name = _split(location)
    with connected(database, location) as connection:
        if not sql.inspect(connection).has_table(name, schema):
            return []
        table = sql.Table(name, sql.MetaData(), schema=schema, autoload_with=connection)
        _require([*ours.columns, *run], table.c.keys(), location)
        # What the database fills in by itself is nobody's work.
        others = [
            column
            for column in table.c
            if not (column.name in ours or column.name in run or column.primary_key)
            and (column.server_default is None or _is_constant(column.server_default))
        ]
        replaced = [table.c[key] == value for key, value in run.items()]

        def is_filled(column: Any) -> bool:
            default = column.server_default
            differs = column.is_not(None) if default is None else column != default.arg
            return bool(connection.scalar(sql.select(sql.exists().where(differs, *replaced))))

        return [column.name for column in others if is_filled(column)]


def may_be_same(one: str, other: str) -> bool:
    """A name without a schema may be in any, and SQLite ignores letter case."""
    (schema, name), (other_schema, other_name) = _split(one.lower()), _split(other.lower())
    return name == other_name and (schema == other_schema or None in (schema, other_schema))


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
        present = [c["name"] for c in sql.inspect(connection).get_columns(name, schema)]
        _require(first.columns, present, location)
        connection.execute(table.delete().where(*(table.c[key] == run[key] for key in run)))
        for frame in chain([first], rest):
            for start in range(0, len(frame), _CHUNK_ROWS):
                chunk = frame.iloc[start : start + _CHUNK_ROWS].astype(object)
                rows = chunk.where(chunk.notna(), None).to_dict("records")
                connection.execute(table.insert(), rows)


def _require(columns: Iterable[str], present: Sequence[str], location: str) -> None:
    if missing := [key for key in columns if key not in present]:
        raise InputError(
            f"The table {location} lacks the columns {quoted(missing)}. Add them, or name a "
            "new table, which will be created."
        )


def _is_constant(default: Any) -> bool:
    """Such as 'open' or false: not now() or a generated value, nor JSON, which has no equality."""
    written = str(getattr(default, "arg", ""))
    return re.match(r"(?i)\(?('|-?\d|true|false)", written) is not None and "::json" not in written


def _split(location: str) -> tuple[str | None, str]:
    *schema, name = (part.strip() for part in location.removeprefix(SQL).split("."))
    if not name or len(schema) > 1:
        raise InputError(f"{location} names no table. Write sql:table or sql:schema.table.")
    return schema[0] if schema else None, name
