"""Read CSV and Parquet files. Text stays text here; the feature contract gives it a type."""

import csv
import hashlib
import io
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from fbetacut.core.findings import quoted
from fbetacut.core.table import Table
from fbetacut.errors import InputError
from fbetacut.schemas.reading import Reading
from fbetacut.stores.paths import matching_files

_SEPARATORS = ",;\t|"


def read_table(path: str, reading: Reading) -> Table:
    """The rows of every file that `path` matches, in the order of their names."""
    digest = hashlib.sha256()
    frames: list[pd.DataFrame] = []
    for file in matching_files(path):
        try:
            # Read once, so that the fingerprint is of the very bytes that were parsed.
            with pa.input_stream(file) as stream:
                content = stream.read()
            frame = _parse(content, reading)
        except (OSError, ValueError, csv.Error, pa.ArrowException) as error:
            raise InputError(
                f"{file} cannot be read: {error}. Save it as UTF-8 CSV or Parquet."
            ) from None
        if frames and set(frame.columns) != set(frames[0].columns):
            differing = sorted(set(frame.columns) ^ set(frames[0].columns))
            raise InputError(
                f"{file} and the files before it differ in columns {quoted(differing)}."
            )
        digest.update(content)
        frames.append(frame)
    frame = pd.concat(frames, ignore_index=True)
    if frame.empty:
        raise InputError(f"{path} has no rows. Check the export that wrote it.")
    return Table(frame, Path(path).name, digest.hexdigest())


def _parse(content: bytes, reading: Reading) -> pd.DataFrame:
    if content.startswith(b"PAR1"):
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read()
    else:
        table = _parse_csv(content, reading.separator)
    names = pd.Index([name.strip() for name in table.column_names])
    if names.has_duplicates:
        raise ValueError(f"the column name {quoted(names[names.duplicated()])} is used twice")
    # Nullable integers keep long ids exact, where floats would round them.
    whole = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return table.rename_columns(list(names)).to_pandas(ignore_metadata=True, types_mapper=whole.get)


def _parse_csv(content: bytes, separator: str | None) -> pa.Table:
    start = content[: 2**20].decode("utf-8-sig", errors="replace")
    headers = {
        candidate: next(csv.reader(io.StringIO(start, newline=""), delimiter=candidate), [])
        for candidate in separator or _SEPARATORS
    }
    separator = max(headers, key=lambda candidate: len(headers[candidate]))
    return pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(headers[separator], pa.string())),
    )
