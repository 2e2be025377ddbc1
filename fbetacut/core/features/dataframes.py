"""Frames of Polars, Arrow and other libraries, as frames of pandas."""

from typing import Any

import pandas as pd
import pyarrow as pa

from fbetacut.core.base.findings import quoted
from fbetacut.core.features.dtypes import as_frame, column_of, simplified_table
from fbetacut.errors import InputError


def is_frame(rows: Any) -> bool:
    """Of pandas, Polars, Arrow, or any other library that hands out Arrow's tables."""
    return hasattr(type(rows), "__arrow_c_stream__") and hasattr(rows, "columns")


def to_pandas(rows: Any) -> pd.DataFrame:
    """With text for names. Polars' own conversion would round long ids that have gaps."""
    if not isinstance(rows, pd.DataFrame):
        try:
            table = _to_arrow(rows)
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise InputError(
                f"Arrow cannot read this frame ({error}). Cast that column to a number or to text."
            ) from None
        rows = as_frame(simplified_table(table, table.column_names))
        levels = (table.schema.pandas_metadata or {}).get("index_columns", [])
        rows = rows.set_index(index) if (index := [n for n in rows if n in levels]) else rows
    frame = rows if rows.columns.inferred_type == "string" else rows.rename(columns=str)
    if len({*frame.columns.tolist()}) < frame.shape[1]:  # `has_duplicates` is slow for one row
        twice = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"Column names must be unique, but {quoted(twice)} repeat.")
    return frame


def _to_arrow(rows: Any) -> pa.Table:
    """Polars would hand over its objects as addresses, and Arrow has no such long integers."""
    dtypes = dict(zip(rows.columns, getattr(rows, "dtypes", ()), strict=False))
    odd = [name for name, kind in dtypes.items() if str(kind) in ("Object", "Int128", "UInt128")]
    if not odd:
        return pa.table(rows)
    table = pa.table(rows.drop(odd))
    return pa.table({n: column_of(rows[n].to_list()) if n in odd else table[n] for n in dtypes})
