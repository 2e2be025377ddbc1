"""A table as a stream of batches, and the gathering of batches into one table."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from fbetacut.core.base.findings import Finding, counted, listed
from fbetacut.core.features.dtypes import as_frame, text_of
from fbetacut.core.features.table import BadRow, Stretch, Table, describe_bad_rows
from fbetacut.errors import InputError
from fbetacut.io.tables import sizes
from fbetacut.io.tables.header import UNNAMED
from fbetacut.io.tables.scan import RowBlock, Scan

_SHORT_BATCH = 2000
# Each column of a chunk has a fixed cost, so wider tables must not get ever more chunks.
_LEAST_COLUMN_BYTES = 32 * 2**10


@dataclass(frozen=True)
class TableStream:
    """Can be read once, and holds only a few batches at a time.

    `scan.overall_progress` follows the reading. Notes and fingerprint are complete at its end.
    """

    name: str
    batches: Iterator[RowBlock]
    scan: Scan

    def chunks(self, rows: int, size: float = math.inf) -> Iterator[Table]:
        """Tables of at least this many rows or bytes, but for the last.

        Each knows its rows' lines, and has a readable row to take its columns from.
        """
        held, good, bad, used = list[RowBlock](), 0, 0, 0
        for batch in self.batches:
            most = max(size, _LEAST_COLUMN_BYTES * batch.rows.num_columns)
            if good and len(batch.rows) and (good + bad >= rows or used >= most):
                yield self._table(held)
                held, good, bad, used = [], 0, 0, 0
            held.append(batch)
            good, bad = good + len(batch.rows), bad + len(batch.bad_rows)
            used += batch.rows.nbytes
            self._limit_bad_rows(held, bad)
        yield self._filled(self._table(held))

    def gather(self) -> Table:
        held, size, bad, budget = [], 0, 0, sizes.memory_budget()
        for batch in self.batches:
            held.append(batch)
            cells, bad = len(batch.rows) * batch.rows.num_columns, bad + len(batch.bad_rows)
            size += batch.rows.get_total_buffer_size() + cells * sizes.CHECKED_CELL_BYTES
            sizes.check_memory(
                size, self.scan.overall_progress if len(held) > 20 else 1, budget, self.name
            )
            self._limit_bad_rows(held, bad)
        return self._filled(self._table(held))

    def _limit_bad_rows(self, held: list[RowBlock], bad: int) -> None:
        if bad > sizes.MAX_BAD_ROWS:
            first = next(each.bad_rows[0] for each in held if each.bad_rows)
            raise self.scan.refusal(
                f"over {sizes.MAX_BAD_ROWS:,} rows cannot be read; {first.place} "
                f"{first.reason}. Check read.separator and read.header, or mend the export."
            )

    def _filled(self, table: Table) -> Table:
        if not table.frame.empty:
            return table
        # A header shows that the export ran. A file without even that may have been cut off.
        names = self.scan.found.columns
        if self.scan.tolerance.may_be_empty and names and not table.bad_rows:
            return replace(table, frame=pd.DataFrame(columns=[*names], dtype="str"), stretches=())
        remedy = "Check the export that wrote it."
        cause = describe_bad_rows(table.bad_rows, remedy) if table.bad_rows else remedy
        raise InputError(f"{self.scan.file} has no rows. {cause}")

    def _table(self, batches: list[RowBlock]) -> Table:
        stretches, bad_rows, start = [], list[BadRow](), 0
        for batch in batches:
            stretches.append(Stretch(start, batch.unit, batch.numbers))
            bad_rows += [replace(row, before=start + row.before) for row in batch.bad_rows]
            start += len(batch.rows)
        notes = list(self.scan.notes.values())
        if bad_rows and self.scan.reading.bad_lines == "skip" and start:
            notes.append(_skipped(bad_rows))
            bad_rows = []
        rows = _concatenate([batch.rows for batch in batches if len(batch.rows)])
        skip = tuple(self.scan.reading.skip)
        return Table(
            as_frame(rows),
            self.name,
            self.scan.digest.hexdigest(),
            tuple(replace(note, source=self.name) for note in notes),
            tuple(bad_rows),
            tuple(stretches),
            replace(self.scan.found, columns=tuple(rows.column_names), skip=skip),
        )


def _skipped(rows: list[BadRow]) -> Finding:
    places = listed((row.place for row in rows), 5)
    return Finding("warning", f"Left out as unreadable: {counted(len(rows), 'row')} ({places}).")


def _concatenate(tables: list[pa.Table]) -> pa.Table:
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table.column_names):
        parts = [
            table[name] if table.schema.get_field_index(name) >= 0 else pa.nulls(len(table))
            for table in tables
        ]
        column = _one_column(parts, {part.type for part in parts} - {pa.null()})
        if not (name.startswith(UNNAMED) and _is_empty(column)):
            columns[name] = column
    return pa.table(columns)


def _one_column(parts: list[pa.ChunkedArray], kinds: set[pa.DataType]) -> pa.ChunkedArray:
    """In one type if that loses nothing, else as text."""
    if len(kinds) > 1 and all(types.is_integer(k) or types.is_floating(k) for k in kinds):
        kinds = {pa.float64()}
    if len(kinds) <= 1:
        kind = kinds.pop() if kinds else pa.large_string()
        try:
            return _chained(part if part.type == kind else part.cast(kind) for part in parts)
        except pa.ArrowInvalid:
            pass
    text = pa.large_string()
    return _chained(part if part.type == text else text_of(part.to_pylist()) for part in parts)


def _chained(parts: Iterable[pa.Array | pa.ChunkedArray]) -> pa.ChunkedArray:
    """A wide table comes in short batches, and every later step would pay for each of them."""
    column = pa.chunked_array(
        [chunk for part in parts for chunk in getattr(part, "chunks", [part])]
    )
    is_short = len(column) < _SHORT_BATCH * column.num_chunks and column.type == pa.large_string()
    return pa.chunked_array([column.combine_chunks()]) if is_short else column


def _is_empty(column: pa.ChunkedArray) -> bool:
    if column.type != pa.large_string():
        return bool(column.null_count == len(column))
    return not pc.max(pc.binary_length(pc.utf8_trim_whitespace(column))).as_py()
