"""A database table as one run writes to it. Users may have made it, with types of their own."""

from collections.abc import Callable, Container, Mapping
from typing import Any

import pandas as pd
import sqlalchemy as sql
from sqlalchemy.types import NullType

from fbetacut.core.base.findings import quoted
from fbetacut.core.features.spelling import fold, match_names, spell
from fbetacut.errors import InputError
from fbetacut.io.sql.names import Name, split
from fbetacut.schemas.tables.record import as_ids
from fbetacut.schemas.tables.scores import WHY

_KINDS: dict[str, Any] = {"i": sql.BigInteger, "f": sql.Double, "b": sql.Boolean, "M": sql.DateTime}
_NUMBERS = (sql.Integer, sql.Numeric, sql.Float)


class SqlTable:
    """Created, if it is missing, for rows like those of `like` and the columns of `run`."""

    def __init__(
        self,
        connection: sql.Connection,
        location: str,
        like: pd.DataFrame,
        run: Mapping[str, object],
    ) -> None:
        self._connection, self._location, self._run = connection, location, run
        self._dialect = connection.dialect.name
        self._kinds = {
            key: _KINDS.get(cells.dtype.kind, sql.Text)
            for key, cells in self._stamped(like).items()
        } | {key: sql.Date for key in run if key == "run_date"}
        schema, name = self._find()
        if not sql.inspect(connection).has_table(name, schema):
            columns: list[Any] = [sql.Column(key, kind) for key, kind in self._kinds.items()]
            sql.Table(name, sql.MetaData(), *columns, schema=schema).create(connection)
        self._table = sql.Table(
            name, sql.MetaData(), schema=schema, autoload_with=connection, resolve_fks=False
        )
        found = match_names(self._kinds, self._table.c.keys())
        if WHY not in found and "reason_1" in self._kinds:  # a table may want the names alone
            self._kinds.pop(WHY, None)
        if missing := [key for key in self._kinds if key not in found]:
            raise self._refusal(f"lacks the columns {quoted(missing)}. Add them")
        self._columns = {key: self._table.c[found[key]] for key in self._kinds}
        sent = [sql.column(found[key], self._sent_as(key)) for key in self._kinds]
        self._written = sql.table(name, *sent, schema=schema)
        self.is_of_run = [sql.column(found[key]) == value for key, value in run.items()]

    @property
    def other_columns(self) -> list[sql.Column[Any]]:
        return [column for column in self._table.c if column.name not in self._written.c]

    @property
    def is_plain(self) -> bool:
        """Whether no type or constraint of a user's tells one row from another."""
        rules = [*self._table.constraints - {self._table.primary_key}, *self._table.primary_key]
        return not (rules or any(index.unique for index in self._table.indexes)) and all(
            column.nullable and isinstance(column.type, self._kinds[key])
            for key, column in self._columns.items()
        )

    def check_columns(self, row: Mapping[str, object], ids: Container[str]) -> None:
        """The database checks its rights and a row's types even where it inserts none."""
        score = self._columns.get("score")
        if score is not None and self._dialect != "sqlite" and _is_whole(score.type):
            raise self._refusal("would round each score to 0 or 1. Make that column a float")
        required = [name for name in self._required() if fold(name) not in ids]
        if required and not self._has_triggers():
            raise self._refusal(
                f"needs values in {quoted(required)}, which fbetacut does not write. Give those "
                "columns a default"
            )
        given = {**row, **self._run}
        values = [
            sql.null() if given.get(key) is None else sql.literal(given[key], column.type)
            for key, column in zip(self._kinds, self._written.c, strict=True)
        ]
        nothing = sql.select(*values).where(sql.false())
        self._connection.execute(self._written.insert().from_select([*self._written.c], nothing))
        self._connection.execute(self._written.delete().where(sql.false()))

    def has_rows_of_run(self) -> bool:
        rows = sql.select(sql.literal(1)).select_from(self._written).where(*self.is_of_run)
        return self._connection.scalar(rows.limit(1)) is not None

    def delete(self) -> None:
        self._connection.execute(self._written.delete().where(*self.is_of_run))

    def insert(self, frame: pd.DataFrame, *, checks_ids: bool = False) -> None:
        frame = self._stamped(frame)[[*self._kinds]]
        key = frame.columns[0]  # the id, if there is one
        column, insert = self._columns[key], self._written.insert()
        if self._kinds[key] is sql.Double and isinstance(self._sent_as(key), NullType):
            frame[key] = as_ids(frame[key])  # 17, not 17.0
        cells = frame.set_axis(self._written.c.keys(), axis=1).astype(object)
        rows = cells.where(cells.notna(), None).to_dict("records")
        is_converted = not isinstance(column.type, self._kinds[key]) and key != "score"
        if not (checks_ids and is_converted and isinstance(column.type, _NUMBERS)):
            self._connection.execute(insert, rows)
            return
        stored = self._connection.scalars(insert.returning(self._written.c[column.name]), rows)
        if changed := {*map(_digits, frame[key].dropna())} - {*map(_digits, stored)}:
            raise self._refusal(
                f"would not keep ids such as {min(changed)!r} as they are, since its column "
                f"{column.name!r} holds numbers. Make that column text"
            )

    def _stamped(self, frame: pd.DataFrame) -> pd.DataFrame:
        """An id gives way to a column of ours with its name. Only PostgreSQL tells Row from row."""
        first, *rest = frame.columns
        name = first if self._dialect == "postgresql" else first.lower()
        if name in [*rest, *self._run]:
            frame = frame.rename(columns={first: f"input_{first}"})
        return frame.assign(**self._run)

    def _sent_as(self, key: str) -> Any:
        """Text goes without a type, so that the database reads it as its column's, such as uuid."""
        kind, there = self._kinds[key], self._columns[key].type
        if key == "flag" and isinstance(there, sql.Boolean):
            return sql.Boolean()
        is_float_id = kind is sql.Double and key != "score" and not isinstance(there, sql.Float)
        return NullType() if kind is sql.Text or is_float_id else kind()

    def _find(self) -> tuple[str | None, str]:
        inspector, (schema, name) = sql.inspect(self._connection), split(self._location)
        found = self._spelling(schema, inspector.has_schema) if schema else None
        return found, self._spelling(name, lambda table: inspector.has_table(table, found))

    def _spelling(self, name: Name, exists: Callable[[str], bool]) -> str:
        """Earlier versions took every name as quoted, and their tables are still found."""
        if self._dialect != "postgresql" or name.exact == name.folded:
            return name.exact
        if not exists(name.exact):
            return name.folded
        if exists(name.folded):
            raise InputError(
                f'{self._location} may mean {name.folded} or "{name.exact}", and the database has '
                "both. Write the one that you mean, in small letters or in those quotes."
            )
        return name.exact

    def _required(self) -> list[str]:
        return [
            column.name
            for column in self.other_columns
            if not (column.nullable or column.server_default is not None)
            and not (self._dialect == "sqlite" and column is self._table.autoincrement_column)
        ]

    def _has_triggers(self) -> bool:
        """One may fill a column in, which only a real row can show."""
        query = sql.text("SELECT relhastriggers FROM pg_class WHERE oid = to_regclass(:name)")
        name = self._connection.dialect.identifier_preparer.format_table(self._table)
        return self._dialect == "postgresql" and self._connection.scalar(query, {"name": name})

    def _refusal(self, fault: str) -> InputError:
        return InputError(
            f"The table {self._location} {fault}, or name a new table, which will be created."
        )


def _is_whole(kind: Any) -> bool:
    return isinstance(kind, sql.Integer) or getattr(kind, "scale", None) == 0


def _digits(value: object) -> str:
    whole, _, fraction = spell(value).partition(".")
    return f"{whole}.{fraction.rstrip('0')}".removesuffix(".")
