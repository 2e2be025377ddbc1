"""Find the separator and the quotes of a CSV, and split its lines into fields by them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from fbetacut.core.features.spelling import fold
from fbetacut.io.tables import sizes
from fbetacut.io.tables.scan import Scan

_USUAL = ",;\t|"
# These also occur in ordinary text, so they count only where every line agrees.
_UNUSUAL = " :~^\x01\x1f"
_HINT = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE | re.DOTALL)
_WITH_COMMA = re.compile(r"\W*\d[\d.,\s]*\W*")
_JUDGED_CELLS = 40


# The module's own limit is 128 kB. It is global, so it is only ever raised: past ours, which
# is checked between blocks and names the line.
csv.field_size_limit(max(csv.field_size_limit(), 2 * sizes.MAX_LINE_BYTES))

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
class CsvRecord:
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
) -> Iterator[CsvRecord]:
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
                    yield CsvRecord(number, [] if is_empty_line else cells)
                position = end
        except csv.Error as error:
            if not is_all and "end of data" in str(error):
                yield CsvRecord(first_number + position, [], _UNCLOSED, is_cut=True)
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


def _each_alone(lines: list[str], dialect: Dialect, first_number: int) -> Iterator[CsvRecord]:
    for number, line in enumerate(lines, first_number):
        yield CsvRecord(number, []) if line.isspace() else _forgiving(line, dialect, number)


def _forgiving(line: str, dialect: Dialect, number: int) -> CsvRecord:
    """Text after a closing quote, as in "a" ,b, leaves no doubt about where the fields end."""
    try:
        cells = next(dialect.reader(iter([line]), strict=False))
    except csv.Error:
        return CsvRecord(number, [line[:100]], "has a field that is too long")
    is_open = cells[-1].endswith(("\n", "\r"))
    return CsvRecord(number, cells, _UNCLOSED if is_open else None)


def hinted_separator(line: str) -> str | None:
    """From the line that some exports put first for Excel's sake."""
    hint = _HINT.fullmatch(line.rstrip("\r\n"))
    return hint[1] if hint and hint[1].isascii() and hint[1] != '"' else None


def detect_dialect(lines: list[str], hint: str | None, scan: Scan) -> Dialect:
    sample, stated = "".join(lines), scan.reading.separator
    # A job's settings cover all its files, and one of them may not have this separator at all.
    separators = hint or (stated if stated and stated in sample else _USUAL + _UNUSUAL)
    candidates = [
        _with_quoting(Dialect(separator), lines, sample, scan)
        for separator in separators
        if separator in sample
    ]
    fits = {dialect: _fit(dialect, lines, scan) for dialect in candidates}
    if len(separators) > 1:
        fits = {dialect: fit for dialect, fit in fits.items() if fit}
    dialect = max(fits, key=fits.__getitem__, default=Dialect(stated or ","))
    if dialect.separator not in (",", stated):
        scan.note(f"The fields are separated by {dialect.separator!r} (read.separator).")
    if dialect.quote == "'" and scan.reading.quote is None:
        scan.note("Single quotes around a field are not part of it (read.quote).")
    if dialect.quote is None and scan.reading.quote is None:
        scan.note("Quotes are read as part of the text (read.quote).")
    is_padded = sample.count(f"{dialect.separator} ") > 0.8 * sample.count(dialect.separator)
    return replace(dialect, is_padded=is_padded)


def _with_quoting(dialect: Dialect, lines: list[str], sample: str, scan: Scan) -> Dialect:
    if stated := scan.reading.quote:
        dialect = replace(dialect, quote=None if stated == "none" else stated)
    elif '"' not in sample and "'" in sample:
        edge = re.escape(dialect.separator) + r"\r\n"
        opening = rf"(?<![^{edge}]) *'"
        closed = re.findall(rf"{opening}(?:[^'\r\n]|''|\\')*' *(?=[{edge}])", sample)
        if closed and len(closed) >= 0.95 * len(re.findall(opening, sample)):
            dialect = replace(dialect, quote="'")
    elif dialect.separator == "\t" and '"' in sample:  # many writers of TSV never quote
        bare = replace(dialect, quote=None)
        if any(
            record.fault
            for record in split_records(lines, dialect, is_all=False)
            if not record.is_cut
        ):
            dialect = min(dialect, bare, key=lambda candidate: _misfits(candidate, lines))
    if dialect.quote and f"\\{dialect.quote}" in sample:
        escaping = replace(dialect, escape="\\")
        return min(dialect, escaping, key=lambda candidate: _misfits(candidate, lines))
    return dialect


def _misfits(dialect: Dialect, lines: list[str]) -> int:
    """Faults, and backslashes that a wrong reading of escaped quotes leaves behind."""
    records = [record for record in split_records(lines, dialect) if record.filled]
    widths = Counter(len(record.cells) for record in records if not record.fault)
    left_behind = sum(f"\\{dialect.quote}" in cell for record in records for cell in record.cells)
    return len(records) - max(widths.values(), default=0) + left_behind


def _fit(dialect: Dialect, lines: list[str], scan: Scan) -> float:
    """The right separator gives rows of one width, whose cells hold no other separator."""
    records = [r for r in split_records(lines, dialect, is_all=False) if r.filled]
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    if not widths:
        return 0
    [(width, count)] = widths.most_common(1)
    evenness, is_usual = count / len(records), dialect.separator in _USUAL
    if not is_usual and (evenness < 0.9 or len(records[0].cells) not in (width, width - 1 or 2)):
        return 0
    cells = [cell for r in records if len(r.cells) == width for cell in r.cells[:_JUDGED_CELLS]]
    others = set(_USUAL + '"') - {dialect.separator}
    whole = sum(
        others.isdisjoint(cell.strip()) or bool(_WITH_COMMA.fullmatch(cell)) for cell in cells
    )
    wanted = scan.wanted
    has_names = any(not wanted.isdisjoint(map(fold, r.cells)) for r in records[:10])
    return evenness * (0.05 + whole / len(cells)) * (1 + has_names) * (1 if is_usual else 0.5)
