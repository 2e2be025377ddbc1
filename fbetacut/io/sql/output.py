"""Write one run's rows into a database table, whole or not at all, and try that out beforehand."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pandas as pd
import sqlalchemy as sql

from fbetacut.core.features.spelling import fold
from fbetacut.io.sql.connection import connected
from fbetacut.io.sql.names import split
from fbetacut.io.sql.table import SqlTable
from fbetacut.schemas.settings.sources import Database
from fbetacut.schemas.tables.scores import WHY

_CHUNK_ROWS = 20_000
# Others may not undo all that a trial write does: MySQL commits a CREATE at once.
_ROLL_BACK = ("postgresql", "sqlite")
_REMEDY = "Mend the table or the right to write it, or name another."


@dataclass(frozen=True)
class SqlOutput:
    """Rows carry the columns of `run`, and take the place of those that an equal run has left."""

    location: str
    database: Database
    run: Mapping[str, object]

    def check(self, row: Mapping[str, object], id_column: str | None) -> list[str]:
        """Refuse a table that can take no row like this one, whose unknown values are None.

        Returns the columns that somebody has filled in, in the rows that this run would replace.
        """
        ids = [fold(id_column), fold(f"input_{id_column}")] if id_column else []
        with self._transaction() as connection:
            if not (rolls_back := connection.dialect.name in _ROLL_BACK):
                schema, name = split(self.location)
                if not sql.inspect(connection).has_table(
                    name.exact, schema.exact if schema else None
                ):
                    return []
            table = SqlTable(connection, self.location, pd.DataFrame([row]), self.run)
            if rolls_back:
                table.check_columns(row, ids)

            def is_filled(column: Any) -> bool:
                default = column.server_default
                differs = column.is_not(None) if default is None else column != default.arg
                rows = sql.select(column).where(differs, *table.is_of_run)
                return bool(connection.scalar(sql.select(rows.exists())))

            has_reasons = any(fold(column.name) == "reason_1" for column in table.other_columns)
            others = [
                c for c in table.other_columns if _is_for_people(c, ids + [WHY] * has_reasons)
            ]
            return [column.name for column in others if is_filled(column)]

    def try_out(self, frames: Iterable[pd.DataFrame]) -> None:
        """Only the rows themselves can show that one breaks a constraint. Nothing is committed."""
        with self._transaction() as connection:
            if connection.dialect.name not in _ROLL_BACK:
                return
            table, chunks = self._emptied(connection, frames)
            for chunk in islice(chunks, 1 if table.is_plain else None):
                table.insert(chunk, checks_ids=True)
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql("SET CONSTRAINTS ALL IMMEDIATE")

    def write(self, frames: Iterable[pd.DataFrame]) -> None:
        with self._transaction() as connection:
            table, chunks = self._emptied(connection, frames)
            for chunk in chunks:
                table.insert(chunk)
            connection.commit()

    def write_once(self, frame: pd.DataFrame) -> None:
        """Rows that an equal run has left stay as they are, with all that people have added."""
        with self._transaction() as connection:
            table = SqlTable(connection, self.location, frame, self.run)
            if not table.has_rows_of_run():
                table.insert(frame)
                connection.commit()

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        """Two equal runs must not both add their rows, or both create the table."""
        key = f"fbetacut sql:{split(self.location)[1].exact.lower()}"
        with connected(self.database, self.location, _REMEDY) as connection:
            if connection.dialect.name == "postgresql":
                lock = sql.func.pg_advisory_xact_lock(sql.func.hashtext(key))
                connection.execute(sql.select(lock))
            elif connection.dialect.name == "sqlite":  # whose driver commits a CREATE by itself
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _emptied(
        self, connection: sql.Connection, frames: Iterable[pd.DataFrame]
    ) -> tuple[SqlTable, Iterator[pd.DataFrame]]:
        first = next(rest := iter(frames))
        (table := SqlTable(connection, self.location, first, self.run)).delete()
        return table, (
            frame.iloc[start : start + _CHUNK_ROWS]
            for frame in chain([first], rest)
            for start in range(0, len(frame), _CHUNK_ROWS)
        )


def _is_for_people(column: Any, ours: list[str]) -> bool:
    """Not one that another run may have written, or that the database fills in by itself."""
    name = fold(column.name)
    if name in ours or re.fullmatch(r"reason_\d+", name) or column.primary_key:
        return False
    return column.server_default is None or _is_constant(column.server_default)


def _is_constant(default: Any) -> bool:
    """Such as 'open' or false: not now() or a generated value, nor JSON, which has no equality."""
    written = str(getattr(default, "arg", ""))
    return re.match(r"(?i)\(?('|-?\d|true|false)", written) is not None and "::json" not in written
