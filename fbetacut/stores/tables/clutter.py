"""Take out of a CSV or a sheet the rows that are no data: empty ones, headers and footers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fbetacut.core.arrays import Flags
from fbetacut.core.findings import counted, listed
from fbetacut.core.spelling import fold
from fbetacut.core.table import BadRow
from fbetacut.stores.tables.footer import without_footer
from fbetacut.stores.tables.header import Header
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
        names = [name for name in rows.column_names if not name.startswith("Unnamed: ")]
        repeats = _is_in(
            leading, {names[0].lower(), f"\ufeff{names[0].lower()}"} if names else set()
        )
        for row in np.flatnonzero(repeats if scan.found.has_header else []):
            repeats[row] = all(fold(str(rows[name][row])) == fold(name) for name in names[1:])
        found["a repeat of the header"] = repeats = repeats & scan.found.has_header
        found["a title"] = titles = np.append(repeats[1:], False)[: len(rows)] & ~found["empty"]
        for row in np.flatnonzero(titles):
            first, *others = (column[row].as_py() for column in rows.itercolumns())
            is_alone = all(cell in (None, "") for cell in others)
            titles[row] = is_alone and " " in str(first).strip()
    return {why: flags for why, flags in found.items() if flags.any()}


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
    reason = f"looks like {what}, which read.skip: {next(filter(None, cells))!r} would leave out"
    number = int(batch.numbers[row])
    bad = BadRow(row, f"{batch.unit} {number}", reason, ",".join(cells), number)
    bad_rows = tuple(sorted([*batch.bad_rows, bad], key=lambda found: found.before))
    return replace(batch, bad_rows=bad_rows).without(np.arange(len(batch.rows)) == row)
