"""The caller's frames as Arrow files, and the rows that come back as frames like them."""

from io import BytesIO
from json import dumps
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from fbetacut.api.messages import Rows
from fbetacut.core.base.findings import quote
from fbetacut.core.features.dataframes import to_pandas
from fbetacut.core.features.dtypes import as_frame, simplified_series
from fbetacut.errors import InputError

_BATCH_CELLS = 2_000_000


def collected(value: Any) -> Any:
    return value.collect() if _is_polars(value) and hasattr(value, "collect") else value


def pack(rows: Any, setting: str) -> bytes:
    """Equal frames give equal bytes, by which a run knows that nothing has changed."""
    try:
        table = _to_arrow(to_pandas(rows))
    except InputError as error:
        raise InputError(f"{setting}: {error}") from None
    step = max(1, _BATCH_CELLS // table.num_columns)
    with pa.ipc.new_file(sink := BytesIO(), table.schema) as writer:
        for start in range(0, max(1, len(table)), step):
            # A copy has none of the bytes that lie under a gap, or next to a slice.
            part = table.slice(start, step)
            writer.write_table(part.take(np.arange(len(part))).combine_chunks())
    return sink.getvalue()


def unpack(rows: Rows, given: Any) -> Any:
    """Rows of a pandas frame keep their index, so that they can be joined to it."""
    frame = as_frame(parquet.read_table(BytesIO(rows.parquet)).replace_schema_metadata())
    whole = [name for name, kind in frame.dtypes.items() if kind == "Int64"]
    frame = frame.astype({name: "int64" for name in whole if not frame[name].hasnans})
    if isinstance(given, pd.DataFrame) and rows.positions is not None:
        in_index = [name for name in given.index.names if name in frame and name not in given]
        frame = frame.drop(columns=in_index).set_axis(given.index[rows.positions])
    return like(given, frame)


def like(given: Any, frame: pd.DataFrame) -> Any:
    if not _is_polars(given):
        return frame
    import polars

    return polars.from_pandas(frame)


def _is_polars(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "polars"


def _to_arrow(frame: pd.DataFrame) -> pa.Table:
    """An index with a name can be the id or have another role, and is no feature."""
    if frame.columns.nlevels > 1:
        raise InputError("Its columns have several levels. Give each column one name.")
    levels = {
        str(name): frame.index.get_level_values(at).to_series()
        for at, name in enumerate(frame.index.names)
        if name is not None and str(name) not in frame
    }
    if not (columns := levels | dict(frame.items())):
        raise InputError("It has no columns. Check how the frame was made.")
    arrays = {name: _array(name, column) for name, column in columns.items()}
    return pa.table(arrays, metadata={"pandas": dumps({"index_columns": [*levels]})})


def _array(name: str, column: pd.Series) -> pa.Array | pa.ChunkedArray:
    try:
        return _in_order(pa.array(simplified_series(_spelled_bins(column))))
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"Column {quote(name)} cannot be read ({error}). Cast it to a number or to text."
        ) from None


def _spelled_bins(column: pd.Series) -> pd.Series:
    """Arrow would spell what `pd.cut` makes otherwise than a loaded model does."""
    categories = getattr(column.dtype, "categories", None)
    return column.cat.rename_categories(str) if isinstance(categories, pd.IntervalIndex) else column


def _in_order(array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Categories in the order of their rows, without those that no row has."""
    if not pa.types.is_dictionary(array.type):
        return array
    return pc.dictionary_encode(array.cast(array.type.value_type))
