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


def read_parquet(file: IO[bytes], size: int, scan: Scan) -> Iterator[Batch]:
    parquet = pyarrow.parquet.ParquetFile(file)
    metadata = parquet.metadata
    names = tidy_names(parquet.schema_arrow.names, scan)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    limits.check_unpacked(sum(group.total_byte_size for group in groups), size, scan)
    done = 0
    for rows in parquet.iter_batches(max(1, BATCH_CELLS // max(1, len(names)))):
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
