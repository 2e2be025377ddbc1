"""Slice Parquet where it lies, by its row groups, so that each worker reads only its own."""

import hashlib
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from fbetacut.core.features.table import Table
from fbetacut.errors import InputError
from fbetacut.io.storage.files import Files, Part, Plain
from fbetacut.io.storage.paths import short_name
from fbetacut.io.tables.columnar import check_parquet, parquet_index, read_row_groups
from fbetacut.io.tables.formats import refusing_damage
from fbetacut.io.tables.parts import note_parts, with_partitions
from fbetacut.io.tables.scan import Scan
from fbetacut.io.tables.stream import TableStream
from fbetacut.partitions.source import CHUNK_BYTES, Partition
from fbetacut.schemas.settings.reading import Reading


@dataclass(frozen=True)
class RowGroups:
    files: Files
    part: Part
    groups: range
    rows: int
    reading: Reading
    is_alone: bool
    footer: str

    def chunks(self) -> Iterator[Table]:
        with self._open() as (file, footer, scan):
            name, unit = self.part.name, "row" if self.is_alone else f"{self.part.name} row"
            batches = read_row_groups(file, footer, self.groups, scan)
            named = (replace(b, rows=with_partitions(b.rows, name), unit=unit) for b in batches)
            stream = TableStream(short_name(self.files.location), named, scan)
            yield from stream.chunks(self.rows, CHUNK_BYTES // 2)

    def digests(self) -> Iterator[bytes]:
        """One for each row group, so that the table's fingerprint is the same however it is cut."""
        with self._open() as (file, footer, _):
            names = f"{posixpath.dirname(self.part.name)} {footer.schema.to_arrow_schema()}"
            names += "".join(f"{n}{r}" for n, r in parquet_index(footer).items() if r is not None)
            for group in map(footer.row_group, self.groups):
                digest = hashlib.sha256(names.encode(errors="replace"))
                for column in map(group.column, range(group.num_columns)):
                    file.seek(column.dictionary_page_offset or column.data_page_offset)
                    for done in range(0, size := column.total_compressed_size, CHUNK_BYTES):
                        digest.update(file.read(min(CHUNK_BYTES, size - done)))
                yield digest.digest()

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], pyarrow.parquet.FileMetaData, Scan]]:
        scan = Scan(self.reading, file=self.part.location)
        with self.files.open(self.part) as file, refusing_damage(scan):
            if _checksum(footer := pyarrow.parquet.read_metadata(file)) != self.footer:
                raise InputError(f"{scan.file} changed in mid-run. Run the job again.")
            yield file, footer, scan


def digest_partition(partition: Partition) -> bytes:
    own = (each for each in partition.slices if isinstance(each, RowGroups))
    return b"".join(digest for each in own for digest in each.digests())


def slice_parquet(files: Files, found: Plain, scan: Scan, rows: int) -> list[RowGroups] | None:
    """None unless every part is Parquet with the same columns. The reader sees to all else."""
    parts, member = found.parts, found.member
    slices, shapes, reading = [], set(), scan.reading
    for part in parts:
        if member or not part.size:
            return None
        if (footer := _footer(files, part)) is None:
            return None
        if not footer.num_rows:  # Spark and Dask write such parts
            continue
        check_parquet(footer, part.size, Scan(reading, file=part.location))
        columns = with_partitions(footer.schema.to_arrow_schema().empty_table(), part.name)
        shapes.add(tuple(columns.column_names))
        counts = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
        is_alone, checksum = len(parts) == 1, _checksum(footer)
        for groups, held in runs_of(counts, rows):
            slices.append(RowGroups(files, part, groups, held, reading, is_alone, checksum))
    if len(shapes) > 1:
        return None
    note_parts([part.name for part in parts], scan)
    return slices


def runs_of(counts: Sequence[int], rows: int) -> Iterator[tuple[range, int]]:
    """Consecutive row groups of at least this many rows, but for the last, and their rows."""
    first = held = 0
    for end, count in enumerate(counts, 1):
        held += count
        if held >= rows or (held and end == len(counts)):
            yield range(first, end), held
            first, held = end, 0


def _footer(files: Files, part: Part) -> pyarrow.parquet.FileMetaData | None:
    with files.open(part) as file:
        try:
            return pyarrow.parquet.read_metadata(file) if file.read(4) == b"PAR1" else None
        except (pa.ArrowException, OSError):
            return None


def _checksum(footer: pyarrow.parquet.FileMetaData) -> str:
    footer.write_metadata_file(sink := pa.BufferOutputStream())
    return hashlib.sha256(sink.getvalue()).hexdigest()
