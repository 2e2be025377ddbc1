"""Bring typed values down to the few types that the feature contract reads, losing nothing.

Files, queries and frames all come this way, so a column means the same whatever carried it.
"""

import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_scalar
from pyarrow import types

from fbetacut.core.features.spelling import spell

# Nullable integers keep long ids exact, where floats would round them.
_NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}
_NESTED = (list, tuple, set, frozenset, dict, np.ndarray)
_EXACT_IN_A_FLOAT = 2**53
# Arrow knows pandas' periods in a file only once it has met one in a frame.
_PERIOD = type(pa.array(pd.period_range("2000", periods=1)).type)


def as_frame(rows: pa.Table) -> pd.DataFrame:
    """For columns that are simplified."""
    return rows.to_pandas(types_mapper=_NULLABLE.get, date_as_object=False, use_threads=False)


def simplified_table(rows: pa.Table | pa.RecordBatch, names: Sequence[str]) -> pa.Table:
    return pa.table([simplified(column) for column in rows.columns], names)


def simplified_series(column: pd.Series) -> pd.Series:
    """A frame's column as it would come from Parquet."""
    dtype = column.dtype
    is_plain = dtype.kind in "fiubM" and not isinstance(dtype, pd.ArrowDtype | pd.SparseDtype)
    if is_plain or isinstance(dtype, pd.StringDtype):
        return column
    if isinstance(dtype, pd.CategoricalDtype):
        if isinstance(dtype.categories.dtype, pd.StringDtype | pd.IntervalDtype):
            return column
        return simplified_series(column.astype(object)).astype("category")
    if isinstance(dtype, pd.SparseDtype):
        return simplified_series(column.sparse.to_dense())
    if dtype.kind == "c" or dtype == np.dtype(object):
        gaps = column.isna().tolist()
        array = column_of([None if gap else cell for cell, gap in zip(column, gaps, strict=True)])
    else:
        array = simplified(pa.array(column))
    return as_frame(pa.table([array], [""]))[""].set_axis(column.index).rename(column.name)


def column_of(cells: Sequence[Any]) -> pa.Array:
    """Cells of mixed types become text: Arrow would turn True into 1.0, or a time into a date."""
    kinds = set(map(type, cells)) - {type(None)}
    are_numbers = all(issubclass(kind, int | float | np.number) for kind in kinds - {bool})
    is_even = len(kinds) <= 1 or (are_numbers and bool not in kinds)
    if is_even and not any(issubclass(kind, _NESTED) for kind in kinds):
        try:
            return simplified(pa.array(pd.array(cells) if pd.Period in kinds else cells))
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            pass  # such as a whole number that no float holds exactly
    return text_of(cells)


def text_of(cells: Sequence[Any]) -> pa.Array:
    spelled = [None if is_scalar(cell) and pd.isna(cell) else _text(cell) for cell in cells]
    return pa.array(spelled, pa.large_string())


def simplified(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind = column.type
    if types.is_null(kind):
        return column
    if isinstance(kind, _PERIOD):
        return pa.array(column.to_pandas().dt.to_timestamp())
    if types.is_dictionary(kind):
        is_text = types.is_string(kind.value_type) or types.is_large_string(kind.value_type)
        words = [chunk.dictionary for chunk in getattr(column, "chunks", [column])]
        # pandas takes no dictionary that has a gap or repeats a word.
        if is_text and all(pc.count_distinct(each).as_py() == len(each) for each in words):
            return column
        if is_text:
            return column.cast(pa.large_string()).dictionary_encode()
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        cells = simplified(column.dictionary).take(column.indices)
        return cells if types.is_null(cells.type) else pc.dictionary_encode(cells)
    if types.is_decimal(kind):
        return _from_decimals(column)
    if types.is_duration(kind):
        counts = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(counts, float(np.timedelta64(1, "s") / np.timedelta64(1, kind.unit)))
    if types.is_integer(kind) and kind != pa.uint64():
        return column.cast(pa.int64())
    if types.is_string(kind) or types.is_string_view(kind):
        return column.cast(pa.large_string())
    is_simple = types.is_primitive(kind) and not types.is_time(kind) and not types.is_interval(kind)
    if is_simple or types.is_large_string(kind):
        return column
    if types.is_run_end_encoded(kind):
        return simplified(pc.run_end_decode(column))
    return column_of(column.to_pylist()) if _is_wrapper(kind) else text_of(column.to_pylist())


def _is_wrapper(kind: pa.DataType) -> bool:
    """Such as Arrow's own eight-bit boolean."""
    return isinstance(kind, pa.BaseExtensionType) and types.is_primitive(kind.storage_type)


def _from_decimals(column: pa.Array) -> pa.Array:
    """By way of text, which rounds as a CSV of the same numbers does. Whole ones may be ids."""
    text = column.cast(pa.large_string())
    numbers = text.cast(pa.float64())
    if (pc.max(pc.abs(numbers)).as_py() or 0) < _EXACT_IN_A_FLOAT:
        return numbers if column.type.scale > 0 else numbers.cast(pa.int64())
    text = text_of(cells := column.to_pylist())
    if any(cell is not None and cell != cell.to_integral_value() for cell in cells):
        return numbers
    try:
        return text.cast(pa.int64())
    except pa.ArrowInvalid:
        return text


def _text(cell: Any) -> str:
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return cell.hex()
    if isinstance(cell, _NESTED):
        return json.dumps(_as_json(cell))
    if isinstance(cell, Decimal) and cell.is_finite() and cell == cell.to_integral_value():
        return f"{cell.to_integral_value():f}"
    return cell.encode(errors="replace").decode() if isinstance(cell, str) else spell(cell)


def _as_json(cell: Any) -> Any:
    if isinstance(cell, dict):
        return {str(key): _as_json(value) for key, value in cell.items()}
    if isinstance(cell, _NESTED):
        items = [*map(_as_json, cell)]
        return sorted(items, key=str) if isinstance(cell, set | frozenset) else items
    if pd.isna(cell):
        return None
    if isinstance(cell, np.number | np.bool_):
        return cell.item()
    return cell if isinstance(cell, str | int | float) else str(cell)
