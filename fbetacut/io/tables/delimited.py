"""Read CSV and its kin as text. The feature contract gives each column its type later.

Arrow parses blocks of lines side by side. It cannot say which line a row began on, and lets an
open quote swallow what follows, so a block whose rows are not its lines goes to `records`.
"""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fbetacut.core.base.findings import counted
from fbetacut.core.features.table import BadRow
from fbetacut.io.formulas import restore_formulas, restore_text
from fbetacut.io.tables import sizes
from fbetacut.io.tables.dialect import (
    CsvRecord,
    Dialect,
    detect_dialect,
    hinted_separator,
    lines_of,
    split_records,
    unwrapped,
)
from fbetacut.io.tables.header import SAMPLE_ROWS, find_header
from fbetacut.io.tables.non_data_rows import data_rows
from fbetacut.io.tables.scan import RowBlock, Scan
from fbetacut.io.tables.stray_quotes import UsualRows

_CONTROL = re.compile(rb"[\x00\x02-\x08\x0e-\x19]")
_SAMPLE_BYTES = 2**18
_MOST_THREADS = 8


def read_delimited(blocks: Iterator[bytes], scan: Scan) -> Iterator[RowBlock]:
    first = next(blocks, b"")
    if len(_CONTROL.findall(first[:4096])) > max(4, len(first[:4096]) / 25):
        raise scan.refusal("it is no table in a known format. Save it as CSV, Excel or Parquet.")
    raw_lines = first.splitlines(keepends=True)
    lengths = np.cumsum([len(line) for line in raw_lines[: 5 * SAMPLE_ROWS]])
    enough = max(10, scan.reading.header or 0, int(np.searchsorted(lengths, _SAMPLE_BYTES)))
    lines = [line.decode() for line in raw_lines[:enough]]
    for separator in ",;\t|":
        sizes.check_columns(min((line.count(separator) for line in lines), default=0), scan)
    if hint := hinted_separator(lines[0]) if lines else None:
        lines[0] = "\n"
    if _are_wrapped(lines[:SAMPLE_ROWS]):
        scan.note("Quotes around a whole line are not part of it.")
        lines = [*map(unwrapped, lines)]
    dialect = detect_dialect(lines[:SAMPLE_ROWS], hint, scan)
    records = split_records(lines, dialect, is_all=len(lines) == len(raw_lines))
    sample = list(islice(records, SAMPLE_ROWS + (scan.reading.header or 0)))
    if (header := find_header(sample, "line", scan)) is None:
        _refuse_stray_quote([record for record in sample if record.is_cut], scan)
        return
    usual = UsualRows([r for r in sample if r.number >= header.start], len(header.names), dialect)
    above = [record for record in sample if record.number < header.start]
    _refuse_stray_quote([record for record in above if usual.are_in(record.cells)], scan)
    parser = _Parser(dialect, [restore_text(name) for name in header.names], usual, scan)
    body = chain(filter(None, [b"".join(raw_lines[header.start - 1 :])]), blocks)
    yield from data_rows(parser.batches(body, header.start), header, scan)


def _refuse_stray_quote(records: list[CsvRecord], scan: Scan) -> None:
    """In or above the header, where no line can be set aside."""
    if records:
        raise scan.refusal(
            f"line {records[0].number} opens a stray quote, which joins the rows after it into "
            "one cell. Take the quote out, or set read.quote: none in the job file."
        )


def _are_wrapped(lines: list[str]) -> bool:
    """Whether most lines are one field, and all hold the same separator at least twice."""
    inner = [unwrapped(line) for line in lines]
    if sum(map(str.__ne__, lines, inner)) <= max(1, len(lines) / 2):
        return False
    return any(all(line.count(mark) > 1 for line in inner if line.strip()) for mark in ",;\t")


@dataclass(frozen=True)
class _Parser:
    dialect: Dialect
    names: list[str]
    usual: UsualRows
    scan: Scan

    def batches(self, blocks: Iterator[bytes], number: int) -> Iterator[RowBlock]:
        """A block that ends inside a quoted field hands that record on to the next block."""
        unfinished: list[str] = []
        split = partial(split_records, dialect=self.dialect, holds_rows=self.usual.are_in)
        for block, rows in self._parsed_ahead(blocks):
            if rows is not None and not unfinished:
                yield RowBlock(rows, "line", range(number, number + len(rows)))
                number += len(rows)
                continue
            for portion in lines_of(block):
                lines = unfinished + portion
                records = list(split(lines, first_number=number, is_all=False))
                done = records.pop().number - number if records[-1].is_cut else len(lines)
                unfinished, number = lines[done:], number + done
                sizes.check_open_quote(unfinished, number, self.scan)
                sizes.check_stray_quotes([r.number for r in records if r.fault], self.scan)
                yield self._batch(records)
        if unfinished:
            yield self._batch(list(split(unfinished, first_number=number)))

    def _parsed_ahead(self, blocks: Iterator[bytes]) -> Iterator[tuple[bytes, pa.Table | None]]:
        threads = min(pa.cpu_count(), _MOST_THREADS)
        waiting: deque[tuple[bytes, Future[pa.Table | None]]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for block in blocks:
                waiting.append((block, pool.submit(self._parse_regular, block)))
                if len(waiting) > 2 * threads:
                    block, parsing = waiting.popleft()
                    yield block, parsing.result()
            yield from ((block, parsing.result()) for block, parsing in waiting)

    def _parse_regular(self, block: bytes) -> pa.Table | None:
        """The block's rows if each line is one row of the right width, else None."""
        separator, quote = self.dialect.separator, self.dialect.quote
        has_quotes = quote is not None and quote.encode() in block
        if separator == " " or len(self.names) == 1 or (has_quotes and self._pads_quotes(block)):
            return None
        try:
            rows = pyarrow.csv.read_csv(
                pa.py_buffer(block),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(block) + 1, column_names=self.names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    quote_char=quote or False,
                    escape_char=self.dialect.escape or False,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(self.names, pa.large_string())
                ),
            )
        except pa.ArrowInvalid:
            return None
        if has_quotes or self.dialect.escape:
            last_cell = rows.column(rows.num_columns - 1)[-1].as_py()
            if len(rows) != _count_lines(block) or last_cell.endswith(("\n", "\r")):
                return None
        if self.dialect.is_padded:
            rows = pa.table([pc.ascii_ltrim(column, " ") for column in rows.columns], self.names)
        return restore_formulas(rows) if b"'" in block else rows

    def _pads_quotes(self, block: bytes) -> bool:
        """After a space, Arrow takes a quote for part of the text."""
        text = np.frombuffer(block, np.uint8)
        before = np.flatnonzero(text[1:] == ord(self.dialect.quote or "\0"))
        spaces = before[text[before] == ord(" ")]
        return bool(np.isin(text[spaces - 1], list(f"{self.dialect.separator} \n".encode())).any())

    def _batch(self, records: list[CsvRecord]) -> RowBlock:
        width, skip = len(self.names), self.scan.skip
        good: list[CsvRecord] = []
        bad_rows = []
        for record in records:
            if len(record.cells) == 1 and width > 2 and not record.fault:  # perhaps a wrapped line
                [inner] = split_records([f"{record.cells[0]}\n"], self.dialect, record.number)
                record = inner if len(inner.cells) == width and not inner.fault else record
            if len(record.cells) == width and not record.fault:
                good.append(record)
            elif record.filled and record.filled[0].lower() not in skip:
                reason = record.fault or f"has {counted(len(record.cells), 'field')}, not {width}"
                text = self.dialect.separator.join(record.cells).rstrip()
                place = f"line {record.number}"
                bad_rows.append(BadRow(len(good), place, reason, text, record.number))
        columns = list(zip(*(record.cells for record in good), strict=True)) or [()] * width
        rows = pa.table([pa.array(column, pa.large_string()) for column in columns], self.names)
        numbers = np.array([record.number for record in good], dtype=np.intp)
        return RowBlock(restore_formulas(rows), "line", numbers, tuple(bad_rows))


def _count_lines(block: bytes) -> int:
    text = np.frombuffer(block, np.uint8)
    feeds = text == ord("\n")
    if b"\r" not in block:
        return int(np.count_nonzero(feeds))
    returns = text == ord("\r")
    return int(np.count_nonzero(feeds | returns) - np.count_nonzero(returns[:-1] & feeds[1:]))
