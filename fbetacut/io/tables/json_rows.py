"""Read JSON Lines, or one JSON array of objects.

Arrow's reader would turn text that looks like a date into one, round long ids that share a column
with a fraction, and stop at a column of mixed types.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import from_json

from fbetacut.core.features.dtypes import column_of
from fbetacut.core.features.table import BadRow
from fbetacut.io.tables import sizes
from fbetacut.io.tables.header import tidy_names
from fbetacut.io.tables.scan import RowBlock, Scan

MAX_ARRAY_BYTES = 256 * 2**20
_BATCH_ROWS = 50_000
# Each key inside an object repeats the object's name.
_LONGEST_PREFIX = 1000


@dataclass
class _Seen:
    """`keys` grows from batch to batch, since a writer may leave out the keys of missing values."""

    keys: dict[str, None] = field(default_factory=dict)
    rows: int = 0
    values: int = 0


def read_json_lines(blocks: Iterator[bytes], scan: Scan) -> Iterator[RowBlock]:
    seen, number = _Seen(), 1
    for block in blocks:
        lines = block.splitlines()
        items = ((at, _parse(line)) for at, line in enumerate(lines, number) if line.strip())
        yield from _batches(items, "line", seen, scan)
        number += len(lines)


def read_json_array(chunks: Iterator[bytes], scan: Scan) -> Iterator[RowBlock]:
    text = bytearray()
    for chunk in chunks:
        text += chunk
        if len(text) > MAX_ARRAY_BYTES:
            raise scan.refusal(
                f"a JSON array may take {MAX_ARRAY_BYTES // 2**20} MB. Write one object a line."
            )
    try:
        items = from_json(text)
    except ValueError as error:
        raise scan.refusal(f"it is not valid JSON: {error}. Mend it there.") from None
    yield from _batches(enumerate(items, 1), "record", _Seen(), scan)


def _parse(line: bytes) -> Any:
    try:
        return from_json(line)
    except ValueError:
        return line.decode()


def _batches(
    items: Iterator[tuple[int, Any]], unit: str, seen: _Seen, scan: Scan
) -> Iterator[RowBlock]:
    for first in items:
        yield _batch(chain([first], islice(items, _BATCH_ROWS - 1)), unit, seen, scan)


def _batch(items: Iterator[tuple[int, Any]], unit: str, seen: _Seen, scan: Scan) -> RowBlock:
    keys = seen.keys
    records: list[dict[str, Any]] = []
    numbers, bad_rows = [], []
    for number, item in items:
        if not isinstance(item, dict):
            bad_rows.append(
                BadRow(len(records), f"{unit} {number}", "is no JSON object", str(item))
            )
            continue
        records.append(record := _flat(item) if dict in map(type, item.values()) else item)
        numbers.append(number)
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
            sizes.check_columns(len(keys), scan)
    seen.rows, seen.values = seen.rows + len(records), seen.values + sum(map(len, records))
    sizes.check_sparse(seen.rows, len(keys), seen.values, scan)
    columns = [column_of([record.get(key) for record in records]) for key in keys]
    rows = pa.table(columns, tidy_names(list(keys), scan))
    return RowBlock(rows, unit, np.array(numbers, dtype=np.intp), tuple(bad_rows))


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        is_opened = isinstance(value, dict) and len(prefix) + len(key) < _LONGEST_PREFIX
        flat |= _flat(value, f"{prefix}{key}.") if is_opened else {prefix + key: value}
    return flat
