"""Read the live rows of a Delta table's files, each with the columns of the whole table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fbetacut.core.features.table import UNNAMED_INDEX
from fbetacut.errors import InputError
from fbetacut.io.storage.files import Files, InDelta, Part
from fbetacut.io.tables.columnar import as_batch, check_parquet, parquet_rows
from fbetacut.io.tables.delta_log import LiveFile, Snapshot, read_snapshot
from fbetacut.io.tables.formats import refusing_damage
from fbetacut.io.tables.header import tidy_names
from fbetacut.io.tables.scan import RowBlock, Scan


def read_delta(files: Files, place: InDelta, scan: Scan) -> Iterator[RowBlock]:
    snapshot = open_delta(files, place, scan)
    total, done = sum(each.part.size for each in snapshot.files) or 1, 0
    for live in snapshot.files:
        scan.span = (done / total, (done := done + live.part.size) / total)
        yield from read_live_rows(files, live, snapshot.schema, snapshot.is_mapped, None, scan)


def open_delta(files: Files, place: InDelta, scan: Scan) -> Snapshot:
    snapshot = read_snapshot(files, place)
    # pandas' unnamed index, which Delta stores as any other column.
    own = [field for field in snapshot.schema if not UNNAMED_INDEX.fullmatch(field.name)]
    tidy_names([field.name for field in own], scan)  # an empty table has columns too
    scan.digest.update(snapshot.identity.encode())
    scan.note(f"Read version {snapshot.version} of the Delta table.")
    return replace(snapshot, schema=pa.schema(own))


def read_live_rows(
    files: Files,
    live: LiveFile,
    schema: pa.Schema,
    is_mapped: bool,
    groups: range | None,
    scan: Scan,
) -> Iterator[RowBlock]:
    names = tidy_names(schema.names, scan)
    stored = [_as_stored(field) if is_mapped else field for field in schema]
    with _open_parquet(files, live.part, scan) as (file, footer):
        groups = groups or range(footer.num_row_groups)
        is_deleted = live.is_deleted(footer.num_rows) if live.deleted else None
        for done, rows in parquet_rows(file, footer, groups, scan):
            columns = [_column(rows, live, *each) for each in zip(schema, stored, strict=True)]
            batch = as_batch(pa.record_batch(columns, names), names, done)
            batch = replace(batch, unit=f"{live.part.name} row")
            yield batch if is_deleted is None else batch.without(is_deleted[done:][: len(rows)])


@contextmanager
def _open_parquet(
    files: Files, part: Part, scan: Scan
) -> Iterator[tuple[IO[bytes], pq.FileMetaData]]:
    own = replace(scan, file=part.location)
    with _open_live(files, part) as file, refusing_damage(own):
        check_parquet(footer := pq.read_metadata(file), part.size, own)
        yield file, footer


def live_counts(files: Files, live: LiveFile, scan: Scan) -> list[int]:
    """The live rows in each row group."""
    with _open_parquet(files, live.part, scan) as (_, footer):
        sizes = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
    if not live.deleted:
        return sizes
    groups = np.split(live.is_deleted(footer.num_rows), np.cumsum(sizes)[:-1])
    return [int(np.sum(~is_deleted)) for is_deleted in groups]


@contextmanager
def _open_live(files: Files, part: Part) -> Iterator[IO[bytes]]:
    if (entry := files.store.entry(part.path)) is None:
        raise InputError(
            f"{part.location} is missing, though the Delta log lists it. If the table was "
            "vacuumed just now, run this again. Otherwise restore the file."
        )
    with files.open(replace(part, size=entry.size)) as file:
        yield file


def _column(rows: pa.RecordBatch, live: LiveFile, field: pa.Field, stored: pa.Field) -> pa.Array:
    """An older file lacks the columns that were added since, and may have narrower types."""
    if field.name in live.constants or stored.name not in rows.column_names:
        return pa.repeat(pa.scalar(live.constants.get(field.name), field.type), len(rows))
    column = rows[stored.name]
    # Delta's times end at microseconds, where a converted file's may not.
    column = column.cast(stored.type, safe=not pa.types.is_timestamp(stored.type))
    return column if stored.type == field.type else column.view(field.type)


def _as_stored(field: pa.Field) -> pa.Field:
    kind: Any = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct(map(_as_stored, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(_as_stored(kind.key_field), _as_stored(kind.item_field))
    elif pa.types.is_list(kind):
        kind = pa.list_(_as_stored(kind.value_field))
    name = (field.metadata or {}).get(b"delta.columnMapping.physicalName", field.name.encode())
    return pa.field(name.decode(), kind, field.nullable)
