"""Split lines into fields one record at a time, knowing the line that each record begins on."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from fbetacut.stores.tables import limits

# The module's own limit is 128 kB. It is global, so it is only ever raised: past ours, which
# is checked between blocks and names the line.
csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_LINE_BYTES))

_WRAPPED = re.compile(r'"((?:[^"]|"")*+)"([\r\n]*)')
_UNCLOSED = "opens a quote that is not closed (read.quote)"
_PORTION_LINES = 20_000


@dataclass(frozen=True)
class Dialect:
    """`is_padded` says that a space follows each separator."""

    separator: str = ","
    quote: str | None = '"'
    escape: str | None = None
    is_padded: bool = False

    def reader(self, lines: Iterator[str], *, strict: bool) -> Any:
        if self.separator == " ":
            lines = (line.strip() + "\n" for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )


@dataclass(frozen=True)
class Record:
    """`is_cut` marks a quoted field that is still open at the end of the given lines."""

    number: int
    cells: Sequence[str]
    fault: str | None = None
    is_cut: bool = False

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip().strip("\x1a\0"))]


def split_records(
    lines: list[str],
    dialect: Dialect,
    first_number: int = 1,
    *,
    is_all: bool = True,
    holds_rows: Callable[[Sequence[str]], bool] = lambda _: False,
) -> Iterator[Record]:
    """A stray quote costs its own line, and never swallows the lines after it.

    `holds_rows` tells a record that two stray quotes have made of several rows.
    """
    position = 0
    while position < len(lines):
        start = position
        reader = dialect.reader(map(lines.__getitem__, range(start, len(lines))), strict=True)
        try:
            for cells in reader:
                number, end = first_number + position, start + reader.line_num
                if end > position + 1 and holds_rows(cells):
                    yield from _each_alone(lines[position : end - 1], dialect, number)
                    last = _forgiving(lines[end - 1], dialect, first_number + end - 1)
                    yield replace(last, fault=f"closes the stray quote of line {number}")
                else:
                    is_empty_line = len(cells) == 1 and lines[position].isspace()
                    yield Record(number, [] if is_empty_line else cells)
                position = end
        except csv.Error as error:
            if not is_all and "end of data" in str(error):
                yield Record(first_number + position, [], _UNCLOSED, is_cut=True)
                return
            # A quote opened on a line in between would run into the same fault.
            end = max(position + 1, start + reader.line_num - 1)
            yield from _each_alone(lines[position:end], dialect, first_number + position)
            position = end


def unwrapped(line: str) -> str:
    """A spreadsheet that took each line for one cell saves it in quotes."""
    wrapped = _WRAPPED.fullmatch(line)
    return wrapped[1].replace('""', '"') + wrapped[2] if wrapped else line


def lines_of(block: bytes) -> Iterator[list[str]]:
    """In even portions, since the records of a whole block of short lines would fill the memory."""
    # `str.splitlines` would also split at form feeds and other characters that cells may hold.
    lines = block.splitlines(keepends=True)
    portions = 1 + len(lines) // _PORTION_LINES
    for start, end in pairwise(len(lines) * at // portions for at in range(portions + 1)):
        yield [line.decode() for line in lines[start:end]]


def _each_alone(lines: list[str], dialect: Dialect, first_number: int) -> Iterator[Record]:
    for number, line in enumerate(lines, first_number):
        yield Record(number, []) if line.isspace() else _forgiving(line, dialect, number)


def _forgiving(line: str, dialect: Dialect, number: int) -> Record:
    """Text after a closing quote, as in "a" ,b, leaves no doubt about where the fields end."""
    try:
        cells = next(dialect.reader(iter([line]), strict=False))
    except csv.Error:
        return Record(number, [line[:100]], "has a field that is too long")
    is_open = cells[-1].endswith(("\n", "\r"))
    return Record(number, cells, _UNCLOSED if is_open else None)
