"""Slice a Delta table where it lies. A slice holds all that it needs of the log's one version."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from fbetacut.core.features.table import Table
from fbetacut.io.storage.files import Files, InDelta
from fbetacut.io.storage.paths import short_name
from fbetacut.io.tables.delta import live_counts, open_delta, read_live_rows
from fbetacut.io.tables.delta_log import LiveFile
from fbetacut.io.tables.scan import Scan
from fbetacut.io.tables.stream import TableStream
from fbetacut.partitions.row_groups import runs_of
from fbetacut.partitions.source import CHUNK_BYTES
from fbetacut.schemas.settings.reading import Reading


@dataclass(frozen=True)
class DeltaGroups:
    """What its `repr` leaves out follows from the version, which its source's fingerprint holds."""

    files: Files
    groups: range
    rows: int
    reading: Reading
    live: LiveFile = field(repr=False)
    schema: pa.Schema = field(repr=False)
    is_mapped: bool

    def chunks(self) -> Iterator[Table]:
        scan = Scan(self.reading, file=self.live.part.location)
        rows = read_live_rows(self.files, self.live, self.schema, self.is_mapped, self.groups, scan)
        stream = TableStream(short_name(self.files.location), rows, scan)
        yield from stream.chunks(self.rows, CHUNK_BYTES // 2)


def slice_delta(files: Files, place: InDelta, scan: Scan, rows: int) -> list[DeltaGroups]:
    table = open_delta(files, place, scan)
    return [
        DeltaGroups(files, groups, held, scan.reading, live, table.schema, table.is_mapped)
        for live in table.files
        for groups, held in runs_of(live_counts(files, live, scan), rows)
    ]
