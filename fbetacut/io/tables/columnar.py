"""Read Parquet and Feather."""

import base64
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.ipc
from numpy.typing import NDArray
from pyarrow import dataset, parquet, types

from fbetacut.core.features.dtypes import simplified_table
from fbetacut.io.tables import sizes
from fbetacut.io.tables.header import tidy_names
from fbetacut.io.tables.scan import RowBlock, Scan

# Short words repeat by nature, however small that makes the file.
_SHORT_BYTES = 100
_BATCH_CELLS = 2_000_000
_BUFFER_BYTES = 2**18


def longest_row(file: IO[bytes], metadata: parquet.FileMetaData, groups: range) -> int:
    """The most bytes that one row may take from the dictionaries, found without unpacking any."""
    longest = 0
    for group in groups:
        chunks = map(metadata.row_group(group).column, range(metadata.num_columns))
        texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
        # This encoding repeats a text's beginning. Writers keep no extremes of very long ones.
        row = sum(
            chunk.total_uncompressed_size
            for chunk in texts
            if "DELTA_BYTE_ARRAY" in chunk.encodings
            and chunk.is_stats_set
            and not chunk.statistics.has_min_max
        )
        if paths := [
            chunk.path_in_schema
            for chunk in texts
            if chunk.has_dictionary_page and chunk.total_uncompressed_size > _SHORT_BYTES
        ]:
            reader = parquet.ParquetFile(
                file, metadata=metadata, read_dictionary=paths, buffer_size=2**18, pre_buffer=False
            )
            first = next(reader.iter_batches(1, [group], paths, use_threads=False), None)
            row += sum(_longest_entries(column) for column in (first.columns if first else []))
        longest = max(longest, row)
    return longest


def long_text_bytes(rows: pa.RecordBatch) -> int:
    """What the cells' texts take beyond a short word each, with every repeat counted."""
    leaves = (leaf for column in rows.columns for leaf in _leaves(column))
    return sum(int((_lengths(leaf) - _SHORT_BYTES).clip(0).sum()) for leaf in leaves)


def _longest_entries(column: pa.Array) -> int:
    dictionaries = (leaf for leaf in _leaves(column) if types.is_dictionary(leaf.type))
    return sum(int(_lengths(leaf.dictionary).max(initial=0)) for leaf in dictionaries)


def _leaves(column: pa.Array) -> list[pa.Array]:
    if types.is_struct(column.type):
        return [leaf for field in column.flatten() for leaf in _leaves(field)]
    if isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _leaves(column.values)
    return [column]


def _lengths(cells: pa.Array) -> NDArray[np.int64]:
    """Empty for a column that holds no text."""
    kind = cells.type
    if types.is_dictionary(kind):
        lengths = _lengths(cells.dictionary)
        return lengths[cells.indices.drop_null().to_numpy()] if len(lengths) else lengths
    if types.is_run_end_encoded(kind):
        lengths = _lengths(cells.values)
        return lengths * np.diff(cells.run_ends, prepend=0) if len(lengths) else lengths
    if types.is_string_view(kind) or types.is_binary_view(kind):
        # Arrow's format: a view is four numbers, of which the first is the length.
        views = np.frombuffer(cells.buffers()[1] or b"", np.int32)
        return views[4 * cells.offset :: 4][: len(cells)].astype(np.int64)
    if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return pc.binary_length(cells).fill_null(0).to_numpy().astype(np.int64)
    return np.empty(0, np.int64)


def read_parquet(file: IO[bytes], size: int, scan: Scan) -> Iterator[RowBlock]:
    metadata = parquet.read_metadata(file)
    check_parquet(metadata, size, scan)
    yield from read_row_groups(file, metadata, range(metadata.num_row_groups), scan)


def check_parquet(metadata: parquet.FileMetaData, size: int, scan: Scan) -> None:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    sizes.check_unpacked(sum(group.total_byte_size for group in groups), size, scan)


def read_row_groups(
    file: IO[bytes], metadata: parquet.FileMetaData, groups: range, scan: Scan
) -> Iterator[RowBlock]:
    index, categories = parquet_index(metadata), _categories(metadata)
    names = _names(metadata.schema.to_arrow_schema(), index, scan)
    for done, rows in parquet_rows(file, metadata, groups, scan):
        for position in categories:
            rows = rows.set_column(position, names[position], rows[position].dictionary_encode())
        yield as_batch(_with_ranges(rows, index, done), names, done)


def parquet_rows(
    file: IO[bytes], metadata: parquet.FileMetaData, groups: range, scan: Scan
) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Batches of bounded size, each after the number of the file's rows before it."""
    # Without a buffer size, Arrow would hold a whole row group, however large. Spark's timestamps
    # reach the year 9999, which nanoseconds do not.
    reader = parquet.ParquetFile(
        file,
        metadata=metadata,
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
    )
    done = sum(metadata.row_group(earlier).num_rows for earlier in range(groups.start))
    own = [metadata.row_group(group) for group in groups]
    packed = sum(g.column(c).total_compressed_size for g in own for c in range(g.num_columns))
    row_bytes = sum(g.total_byte_size for g in own) // max(1, sum(g.num_rows for g in own))
    row_bytes = max(row_bytes, longest_row(file, metadata, groups) // 4)
    step, unpacked = max(1, _BATCH_CELLS // max(1, metadata.num_columns, row_bytes // 8)), 0
    for rows in reader.iter_batches(step, groups, use_threads=False):
        sizes.check_unpacked(unpacked := unpacked + long_text_bytes(rows), packed, scan)
        scan.progress = (done + len(rows)) / metadata.num_rows
        yield done, rows
        done += len(rows)


def read_feather(file: IO[bytes], size: int, scan: Scan) -> Iterator[RowBlock]:
    feather = pyarrow.ipc.open_file(file)
    index = _saved_index(feather.schema, dataset.IpcFileFormat().make_fragment(file).count_rows())
    names, done, unpacked = _names(feather.schema, index, scan), 0, 0
    for position in range(feather.num_record_batches):
        rows = feather.get_batch(position)
        unpacked += max(rows.get_total_buffer_size(), long_text_bytes(rows))
        sizes.check_unpacked(unpacked, size, scan)
        scan.progress = (position + 1) / feather.num_record_batches
        yield as_batch(_with_ranges(rows, index, done), names, done)
        done += len(rows)


def as_batch(rows: pa.RecordBatch, names: list[str], done: int) -> RowBlock:
    return RowBlock(simplified_table(rows, names), "row", range(done + 1, done + 1 + len(rows)))


def parquet_index(metadata: parquet.FileMetaData) -> dict[str, range | None]:
    schema = metadata.schema.to_arrow_schema().with_metadata(metadata.metadata)
    return _saved_index(schema, metadata.num_rows)


def _saved_index(schema: pa.Schema, rows: int) -> dict[str, range | None]:
    """The levels of a pandas index. One that counts evenly is no column, but a note of its range.

    A program that filters the rows passes that note on, and it is then false.
    """
    index: dict[str, range | None] = {}
    for level in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(level, str):
            index |= {level: None} if level in schema.names else {}
        elif level["name"] is not None and str(level["name"]) not in schema.names:
            counted = range(level["start"], level["stop"], level["step"])
            index |= {str(level["name"]): counted} if rows == len(counted) else {}
    return index


def _names(schema: pa.Schema, index: dict[str, range | None], scan: Scan) -> list[str]:
    written = [*schema.names, *(name for name, counted in index.items() if counted is not None)]
    names = tidy_names(written, scan)
    scan.learn(index=tuple(tidy for tidy, w in zip(names, written, strict=True) if w in index))
    return names


def _with_ranges(rows: pa.RecordBatch, index: dict[str, range | None], done: int) -> pa.RecordBatch:
    for name, counted in index.items():
        if counted is not None:
            numbers = counted.start + counted.step * np.arange(done, done + len(rows))
            rows = rows.append_column(name, pa.array(numbers))
    return rows


def _categories(metadata: parquet.FileMetaData) -> list[int]:
    """Columns that were written as categories. By itself, Arrow restores only those of text."""
    if not (stored := (metadata.metadata or {}).get(b"ARROW:schema")):
        return []
    written = pyarrow.ipc.read_schema(pa.py_buffer(base64.b64decode(stored)))
    if written.names != metadata.schema.to_arrow_schema().names:
        return []
    return [
        position
        for position, kind in enumerate(written.types)
        if types.is_dictionary(kind) and types.is_primitive(kind.value_type)
    ]
