"""Read JSON Lines, or one JSON array of objects.

Arrow's reader would turn text that looks like a date into one, round long ids that share a column
with a fraction, and stop at a column of mixed types.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import from_json

from fbetacut.core.columns.table import BadRow
from fbetacut.stores.tables import limits
from fbetacut.stores.tables.cells import column_of
from fbetacut.stores.tables.names import tidy_names
from fbetacut.stores.tables.scan import Batch, Scan

MAX_ARRAY_BYTES = 256 * 2**20


def read_json_lines(blocks: Iterator[bytes], scan: Scan) -> Iterator[Batch]:
    keys: dict[str, None] = {}
    number = 1
    for block in blocks:
        lines = block.splitlines()
        items = ((at, _parse(line)) for at, line in enumerate(lines, number) if line.strip())
        yield _batch(items, "line", keys, scan)
        number += len(lines)


def read_json_array(chunks: Iterator[bytes], scan: Scan) -> Iterator[Batch]:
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
    yield _batch(enumerate(items, 1), "record", {}, scan)


def _parse(line: bytes) -> Any:
    try:
        return from_json(line)
    except ValueError:
        return line.decode()


def _batch(items: Iterable[tuple[int, Any]], unit: str, keys: dict[str, None], scan: Scan) -> Batch:
    """`keys` grows from batch to batch, since a writer may leave out the keys of missing values."""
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
            limits.check_columns(len(keys), scan)
    columns = [column_of([record.get(key) for record in records]) for key in keys]
    rows = pa.table(columns, tidy_names(list(keys), scan))
    return Batch(rows, unit, np.array(numbers, dtype=np.intp), tuple(bad_rows))


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
