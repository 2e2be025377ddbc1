"""The start of a table on this machine, at a cost that does not grow with the table."""

import datetime as dt
from contextlib import suppress

import pyarrow as pa
from pyarrow import parquet

from fbetacut.core.features.table import Layout, Table
from fbetacut.errors import InputError
from fbetacut.io.storage.files import Files, Plain
from fbetacut.partitions.inputs import open_input
from fbetacut.partitions.row_groups import slice_parquet
from fbetacut.partitions.source import CHUNK_BYTES
from fbetacut.schemas.settings.flows import DataSettings, PartitionSettings
from fbetacut.schemas.settings.locations import fill_date, is_query, is_remote

_READ_IN_ORDER = (".csv", ".tsv", ".txt", ".jsonl", ".csv.gz", ".tsv.gz", ".jsonl.gz")
_SMALL_BYTES = 2**18


def is_local(path: str) -> bool:
    return not (is_query(path) or is_remote(path))


def files_of(path: str, settings: DataSettings, date: dt.date) -> Files:
    return Files(fill_date(path, date), settings.storage)


def on_disk(path: str, settings: DataSettings, date: dt.date) -> Plain | None:
    """Files that can be read twice. A pipe cannot, nor on some systems any standard input."""
    if not is_local(path) or path.startswith(("/dev/stdin", "/dev/fd/")):
        return None
    found = files_of(path, settings, date).find()
    return found if isinstance(found, Plain) and all(p.is_on_disk for p in found.parts) else None


def first_names(
    path: str, settings: DataSettings, date: dt.date, known: Layout | None = None
) -> list[str] | None:
    """The columns of its first rows, though later ones may add some. None if they cost much."""
    if (found := on_disk(path, settings, date)) is None:
        return None
    first = found.parts[0]
    with suppress(InputError, OSError, pa.ArrowException):  # for whoever reads it all to report
        if first.name.lower().endswith(".parquet"):
            return parquet.read_schema(first.path).names
        if first.name.lower().endswith(_READ_IN_ORDER) or first.size <= _SMALL_BYTES:
            blocks = open_input(path, settings, date, known).batches
            return next((block.rows.column_names for block in blocks), None)
    return None


def first_chunk(path: str, settings: PartitionSettings, date: dt.date, known: Layout) -> Table:
    """The rows that a run checks first, of a table that is `on_disk`."""
    stream, files = open_input(path, settings, date, known), files_of(path, settings, date)
    found = files.find()
    assert isinstance(found, Plain)
    if slices := slice_parquet(files, found, stream.scan, settings.partition_rows):
        return next(slices[0].chunks())
    return next(stream.chunks(settings.partition_rows, CHUNK_BYTES))
