"""Read Parquet and Feather."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.ipc
import pyarrow.parquet

from fbetacut.stores.tables import limits
from fbetacut.stores.tables.cells import simplified
from fbetacut.stores.tables.names import tidy_names
from fbetacut.stores.tables.scan import Batch, Scan

BATCH_CELLS = 2_000_000
_BUFFER_BYTES = 2**18


def read_parquet(file: IO[bytes], size: int, scan: Scan) -> Iterator[Batch]:
    metadata = pyarrow.parquet.read_metadata(file)
    check_parquet(metadata, size, scan)
    yield from read_row_groups(file, metadata, range(metadata.num_row_groups), scan)


def check_parquet(metadata: pyarrow.parquet.FileMetaData, size: int, scan: Scan) -> None:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    limits.check_unpacked(sum(group.total_byte_size for group in groups), size, scan)


def read_row_groups(
    file: IO[bytes], metadata: pyarrow.parquet.FileMetaData, groups: range, scan: Scan
) -> Iterator[Batch]:
    # Without a buffer size, Arrow would hold a whole row group, however large.
    parquet = pyarrow.parquet.ParquetFile(
        file, metadata=metadata, buffer_size=_BUFFER_BYTES, pre_buffer=False
    )
    names = tidy_names(parquet.schema_arrow.names, scan)
    done = sum(metadata.row_group(earlier).num_rows for earlier in range(groups.start))
    own = [metadata.row_group(group) for group in groups]
    row_bytes = sum(g.total_byte_size for g in own) // max(1, sum(g.num_rows for g in own))
    step = max(1, BATCH_CELLS // max(1, len(names), row_bytes // 8))
    for rows in parquet.iter_batches(step, groups, use_threads=False):
        scan.progress = (done + len(rows)) / metadata.num_rows
        yield _batch(rows, names, done)
        done += len(rows)


def read_feather(file: IO[bytes], size: int, scan: Scan) -> Iterator[Batch]:
    feather = pyarrow.ipc.open_file(file)
    names, done, unpacked = tidy_names(feather.schema.names, scan), 0, 0
    for position in range(feather.num_record_batches):
        rows = feather.get_batch(position)
        limits.check_unpacked(unpacked := unpacked + rows.nbytes, size, scan)
        scan.progress = (position + 1) / feather.num_record_batches
        yield _batch(rows, names, done)
        done += len(rows)


def _batch(rows: pa.RecordBatch, names: list[str], done: int) -> Batch:
    table = pa.table([simplified(column) for column in rows.columns], names)
    return Batch(table, "row", range(done + 1, done + 1 + len(rows)))
