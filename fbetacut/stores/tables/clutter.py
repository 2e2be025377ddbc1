"""Take out of a CSV or a sheet the rows that are no data: empty ones, headers and totals."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fbetacut.core.arrays import Flags
from fbetacut.core.findings import counted, listed
from fbetacut.core.spelling import fold
from fbetacut.core.table import BadRow
from fbetacut.stores.tables.header import Header
from fbetacut.stores.tables.scan import Batch, Scan

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt(summe|ergebnis)?:?|totale:?")
_NO_TEXT = pa.scalar(None, pa.large_string())


def without_clutter(batches: Iterator[Batch], header: Header, scan: Scan) -> Iterator[Batch]:
    dropped: dict[str, list[int]] = {}
    held, unit = None, ""
    for batch in batches:
        for why, rows in _clutter(batch, scan).items():
            dropped.setdefault(why, []).extend(np.asarray(batch.numbers)[rows].tolist())
        numbers = [number for found in dropped.values() for number in found]
        if numbers and (is_dropped := np.isin(batch.numbers, numbers)).any():
            batch = batch.without(is_dropped)
        if header.second is not None and header.second in batch.numbers:
            batch = _set_aside(batch, list(batch.numbers).index(header.second), "a second header")
        if len(batch.rows) or batch.bad_rows:
            if held is not None:
                yield held
            held, unit = batch, batch.unit
    if held is None:
        return
    last = held.numbers[-1] if len(held.numbers) else 0
    yield _set_aside(held, len(held.rows) - 1, "a row of totals") if _ends_in_total(held) else held
    for why, numbers in dropped.items():
        if numbers := [number for number in numbers if why != "empty" or number < last]:
            scan.note(f"Left out as {why}: {counted(len(numbers), unit)} ({listed(numbers, 3)}).")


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
        found["a repeat of the header"] = repeats & scan.found.has_header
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


def _ends_in_total(batch: Batch) -> bool:
    """A word such as Total that leads no other row, in a last row that has gaps."""
    if len(batch.rows) < 3:
        return False
    last = batch.rows.slice(len(batch.rows) - 1)
    word = _first_filled(last)[0].as_py() or ""
    has_gaps = any(column[0].as_py() in (None, "") for column in last.itercolumns())
    is_total = bool(_TOTAL.fullmatch(word)) and has_gaps
    return is_total and _is_in(_first_filled(batch.rows), {word}).sum() == 1


def _set_aside(batch: Batch, row: int, what: str) -> Batch:
    cells = [column[row].as_py() for column in batch.rows.itercolumns()]
    cells = ["" if cell is None else str(cell).strip() for cell in cells]
    reason = f"looks like {what}, which read.skip: {next(filter(None, cells))!r} would leave out"
    bad = BadRow(row, f"{batch.unit} {batch.numbers[row]}", reason, ",".join(cells))
    bad_rows = tuple(sorted([*batch.bad_rows, bad], key=lambda found: found.before))
    return replace(batch, bad_rows=bad_rows).without(np.arange(len(batch.rows)) == row)
