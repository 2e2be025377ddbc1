"""Bring typed values down to the few types that the feature contract reads, losing nothing."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from fbetacut.core.columns.spelling import spell


def column_of(cells: Sequence[Any]) -> pa.Array:
    """Cells of mixed types become text: Arrow would turn True into 1.0, or a time into a date."""
    kinds = set(map(type, cells)) - {type(None)}
    if (len(kinds) <= 1 or kinds == {int, float}) and kinds.isdisjoint({list, dict}):
        try:
            return simplified(pa.array(cells))
        except (pa.ArrowException, OverflowError):
            pass  # such as a whole number that no float holds exactly
    return text_of(cells)


def text_of(cells: Sequence[Any]) -> pa.Array:
    return pa.array([None if c is None or c != c else _text(c) for c in cells], pa.large_string())


def simplified(column: pa.Array) -> pa.Array:
    kind = column.type
    if types.is_null(kind):
        return column
    if types.is_decimal(kind):
        # By way of text, which rounds as a CSV of the same numbers does. Whole ones may be ids.
        text = column.cast(pa.large_string())
        try:
            return text.cast(pa.float64() if kind.scale > 0 else pa.int64())
        except pa.ArrowInvalid:
            return text
    if types.is_duration(kind):
        return pc.divide(column.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
    if types.is_integer(kind) and kind != pa.uint64():
        return column.cast(pa.int64())
    if types.is_string(kind) or types.is_string_view(kind):
        return column.cast(pa.large_string())
    is_simple = types.is_primitive(kind) and not types.is_time(kind) and not types.is_interval(kind)
    if is_simple or types.is_large_string(kind) or types.is_dictionary(kind):
        return column
    return text_of(column.to_pylist())


def _text(cell: Any) -> str:
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return cell.hex()
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=str)
    return cell.encode(errors="replace").decode() if isinstance(cell, str) else spell(cell)
