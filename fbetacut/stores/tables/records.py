"""Split lines into fields one record at a time, knowing the line that each record begins on."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fbetacut.stores.tables import limits

# The module's own limit is 128 kB. It is global, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))

_WRAPPED = re.compile(r'"((?:[^"]|"")*+)"([\r\n]*)')
_UNCLOSED = "opens a quote that is not closed (read.quote)"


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
    lines: list[str], dialect: Dialect, first_number: int = 1, *, is_all: bool = True
) -> Iterator[Record]:
    """A stray quote costs its own line, and never swallows the lines after it."""
    position = 0
    while position < len(lines):
        start = position
        reader = dialect.reader(map(lines.__getitem__, range(start, len(lines))), strict=True)
        try:
            for cells in reader:
                is_empty_line = len(cells) == 1 and lines[position].isspace()
                yield Record(first_number + position, [] if is_empty_line else cells)
                position = start + reader.line_num
        except csv.Error as error:
            if not is_all and "end of data" in str(error):
                yield Record(first_number + position, [], _UNCLOSED, is_cut=True)
                return
            yield _forgiving(lines[position], dialect, first_number + position)
            position += 1


def unwrapped(line: str) -> str:
    """A spreadsheet that took each line for one cell saves it in quotes."""
    wrapped = _WRAPPED.fullmatch(line)
    return wrapped[1].replace('""', '"') + wrapped[2] if wrapped else line


def lines_of(block: bytes) -> list[str]:
    """`str.splitlines` would also split at form feeds and other characters that cells may hold."""
    return [line.decode() for line in block.splitlines(keepends=True)]


def _forgiving(line: str, dialect: Dialect, number: int) -> Record:
    """Text after a closing quote, as in "a" ,b, leaves no doubt about where the fields end."""
    try:
        cells = next(dialect.reader(iter([line]), strict=False))
    except csv.Error:
        return Record(number, [line[:100]], "has a field that is too long")
    is_open = cells[-1].endswith(("\n", "\r"))
    return Record(number, cells, _UNCLOSED if is_open else None)
