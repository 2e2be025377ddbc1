"""Take out of a CSV or a sheet the rows that are no data: empty ones, headers and footers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fbetacut.core.base.arrays import Flags
from fbetacut.core.base.findings import counted, listed, quote
from fbetacut.core.columns.table import BadRow
from fbetacut.stores.tables.footer import without_footer
from fbetacut.stores.tables.header import Header
from fbetacut.stores.tables.names import UNNAMED
from fbetacut.stores.tables.scan import Batch, Scan

_NO_TEXT = pa.scalar(None, pa.large_string())


def without_clutter(batches: Iterator[Batch], header: Header, scan: Scan) -> Iterator[Batch]:
    dropped: dict[str, list[int]] = {}
    held: list[Batch] = []  # the last two, since a footer may begin in one and end in the next
    for batch in batches:
        clutter = _clutter(batch, scan)
        for why, rows in clutter.items():
            dropped.setdefault(why, []).extend(np.asarray(batch.numbers)[rows].tolist())
        if clutter:
            batch = batch.without(np.any([*clutter.values()], axis=0))
        if header.second is not None and header.second in batch.numbers:
            batch = _set_aside(batch, list(batch.numbers).index(header.second), "a second header")
        if len(batch.rows) or batch.bad_rows:
            held.append(batch)
            if len(held) > 2:
                yield held.pop(0)
    if not (held := without_footer(held, scan)):
        return
    unit = held[0].unit
    last = max((batch.numbers[-1] for batch in held if len(batch.rows)), default=0)
    for why, numbers in dropped.items():
        if numbers := [number for number in numbers if why != "empty" or number < last]:
            scan.note(f"Left out as {why}: {counted(len(numbers), unit)} ({listed(numbers, 3)}).")
    yield from held


def _clutter(batch: Batch, scan: Scan) -> dict[str, Flags]:
    rows, leading = batch.rows, _first_filled(batch.rows)
    found = {"read.skip asks": _is_in(leading, scan.skip)}
    if rows.num_columns > 1:  # with one column, an empty cell is a row's missing value
        found["empty"] = leading.is_null().to_numpy(zero_copy_only=False)
    if rows.num_columns > 1 and scan.found.has_header:
        found["a repeat of the header"] = repeats = _repeats_header(rows, leading)
        found["a title"] = _are_titles(rows, np.append(repeats[1:], False)[: len(rows)])
    return {why: flags for why, flags in found.items() if flags.any()}


def _repeats_header(rows: pa.Table, leading: pa.ChunkedArray) -> Flags:
    first, *others = [name for name in rows.column_names if not name.startswith(UNNAMED)] or [""]
    repeats = _is_in(leading, {first.lower(), f"\ufeff{first.lower()}"})
    for name in others:
        if not repeats.any():
            break
        repeats &= _is_in(_first_filled(rows.select([name])), {name.lower()})
    return repeats


def _are_titles(rows: pa.Table, above_header: Flags) -> Flags:
    """A few words alone in the first column, where one table is stacked on another."""
    if not above_header.any():
        return above_header
    words = pc.fill_null(pc.match_substring(_first_filled(rows.select([0])), " "), False)
    return above_header & np.array(words) & np.array(_first_filled(rows.remove_column(0)).is_null())


def _first_filled(rows: pa.Table) -> pa.ChunkedArray:
    leading = pa.chunked_array([pa.nulls(len(rows), pa.large_string())])
    for column in rows.itercolumns():
        text = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
        leading = pc.coalesce(
            leading, pc.if_else(pc.equal(pc.binary_length(text), 0), _NO_TEXT, text)
        )
        if not leading.null_count:
            break
    return pc.utf8_lower(leading)


def _is_in(text: pa.ChunkedArray, words: set[str]) -> Flags:
    return np.array(pc.is_in(text, pa.array(words, pa.large_string())), dtype=bool)


def _set_aside(batch: Batch, row: int, what: str) -> Batch:
    cells = [column[row].as_py() for column in batch.rows.itercolumns()]
    cells = ["" if cell is None else str(cell).strip() for cell in cells]
    word = quote(next(filter(None, cells)))
    reason = f"looks like {what}, which read.skip: {word} would leave out"
    number = int(batch.numbers[row])
    bad = BadRow(row, f"{batch.unit} {number}", reason, ",".join(cells), number)
    bad_rows = tuple(sorted([*batch.bad_rows, bad], key=lambda found: found.before))
    return replace(batch, bad_rows=bad_rows).without(np.arange(len(batch.rows)) == row)
