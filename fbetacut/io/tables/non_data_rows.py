"""Take out of a CSV or a sheet the rows that are no data: empty ones, headers, totals, remarks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fbetacut.core.base.arrays import Flags
from fbetacut.core.base.findings import counted, listed, quote
from fbetacut.core.features.table import BadRow
from fbetacut.io.tables.header import RULE, UNNAMED, Header
from fbetacut.io.tables.scan import RowBlock, Scan

_MOST_ROWS = 12
# Among so many rows above, a category called Total would have shown up.
_WITNESSES = 20
_SUMMARY = re.compile(
    r"(?i)((grand |sub)?total(s|e| general| général)?|sum(me)?|gesamt(summe|ergebnis)?|average|avg"
    r"|mean|count|mittelwert)( ?\(.*\))?:?"
)
_REMARK = re.compile(
    r"(?i)\(?\d+ (rows?|records?)\b|[#*]+ |```|©|confidential$|end of |page \d"
    r"|(sources?|notes?|quelle|stand|completion time|(applied )?filters?):"
    r"|(report )?(generated|exported|printed|downloaded|copyright)\b"
)
_WORD = re.compile(r"[^\W\d]{4}")
_NO_TEXT = pa.scalar(None, pa.large_string())


@dataclass(frozen=True)
class _Line:
    """`width` is 0 for a line that could not be split into the columns."""

    number: int
    filled: list[str]
    width: int

    @property
    def is_sparse(self) -> bool:
        return not self.width or len(self.filled) <= min(2, self.width // 3)

    @property
    def is_remark(self) -> bool:
        text = self.filled[0]
        return bool((self.is_sparse and _REMARK.match(text)) or RULE.fullmatch(text))


def without_footer(batches: list[RowBlock], scan: Scan) -> list[RowBlock]:
    """`batches` are the last of a table, and hold no empty rows."""
    if not batches or not scan.reading.footer or batches[0].rows.num_columns < 2:
        return batches
    lines = list(islice(_backwards(batches), _MOST_ROWS + _WITNESSES))
    if not (footer := lines[: _length(lines)][::-1]):
        return batches
    unit, start = batches[-1].unit, footer[0].number
    shown = listed((f"{unit} {line.number} ({line.filled[0][:30]!r})" for line in footer), 3)
    scan.note(f"Left out as a footer (read.footer): {shown}.", "warning")
    return [
        replace(batch, bad_rows=tuple(row for row in batch.bad_rows if row.number < start)).without(
            np.asarray(batch.numbers) >= start
        )
        for batch in batches
    ]


def _length(lines: list[_Line]) -> int:
    """How many of the lines, which run upward from the last, are no data."""
    leading = Counter(line.filled[0].lower() for line in lines)
    steps = [line.number - above.number for line, above in pairwise(lines)]
    length = 0
    for position, line in enumerate(lines[: min(_MOST_ROWS, len(lines) - 1)]):
        first, *others = line.filled
        if _SUMMARY.fullmatch(first) and leading[first.lower()] == 1:
            is_plain = len(line.filled) != line.width or len(lines) > _WITNESSES
            is_footer = is_plain and len(lines) > 3 and not _WORD.search(" ".join(others))
        else:
            is_footer = line.is_remark and (line.is_sparse or all(map(RULE.fullmatch, others)))
        if not is_footer and not line.is_sparse:
            break
        # Any text is a remark after an empty line, unless the rows above stand apart too.
        stands_apart = steps[position] > 1 and steps[position + 1 : position + 2] == [1]
        if (is_footer and length == position) or (stands_apart and (is_footer or " " in first)):
            length = position + 1
    return length


def _backwards(batches: list[RowBlock]) -> Iterator[_Line]:
    for batch in reversed(batches):
        start = max(0, len(batch.rows) - _MOST_ROWS - _WITNESSES)
        rows = zip(*(column[start:].to_pylist() for column in batch.rows.columns), strict=True)
        lines = [
            _Line(int(number), _filled(cells), len(cells))
            for number, cells in zip(batch.numbers[start:], rows, strict=True)
        ]
        lines += [
            _Line(r.number, _filled((r.text,)), 0) for r in batch.bad_rows if r.before >= start
        ]
        yield from sorted(lines, key=lambda line: -line.number)


def _filled(cells: tuple[object, ...]) -> list[str]:
    return [text for cell in cells if cell is not None and (text := str(cell).strip())] or [""]


def data_rows(batches: Iterator[RowBlock], header: Header, scan: Scan) -> Iterator[RowBlock]:
    dropped: dict[str, list[int]] = {}
    held: list[RowBlock] = []  # the last two, since a footer may begin in one and end in the next
    for batch in batches:
        non_data = _non_data(batch, scan)
        for why, rows in non_data.items():
            dropped.setdefault(why, []).extend(np.asarray(batch.numbers)[rows].tolist())
        if non_data:
            batch = batch.without(np.any([*non_data.values()], axis=0))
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


def _non_data(batch: RowBlock, scan: Scan) -> dict[str, Flags]:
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


def _set_aside(batch: RowBlock, row: int, what: str) -> RowBlock:
    cells = [column[row].as_py() for column in batch.rows.itercolumns()]
    cells = ["" if cell is None else str(cell).strip() for cell in cells]
    word = quote(next(filter(None, cells)))
    reason = f"looks like {what}, which read.skip: {word} would leave out"
    number = int(batch.numbers[row])
    bad = BadRow(row, f"{batch.unit} {number}", reason, ",".join(cells), number)
    bad_rows = tuple(sorted([*batch.bad_rows, bad], key=lambda found: found.before))
    return replace(batch, bad_rows=bad_rows).without(np.arange(len(batch.rows)) == row)
