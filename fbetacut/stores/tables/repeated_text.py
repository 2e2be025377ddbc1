"""Parquet and Feather store a repeated text once, so their own sizes hide what it unpacks to."""

from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import parquet, types

# Short words repeat by nature, however small that makes the file.
_SHORT_BYTES = 100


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
