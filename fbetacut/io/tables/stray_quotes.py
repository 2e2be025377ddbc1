"""Tell rows that two stray quotes have joined into one cell from a text of several lines.

Both are valid CSV. But the lines of joined rows have the table's width, and in each column they
look like the rows around them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from fbetacut.io.tables.dialect import CsvRecord, Dialect

_JUDGED_LINES = 100
# This many lines of the table's width are rows even if some columns have changed their look.
_MANY_LINES = 20
_LINE = re.compile(r"[^\r\n]+")
_DIGIT, _LETTER, _SPACE = re.compile(r"\d"), re.compile(r"[^\W\d]"), re.compile(r"\s")

_Shape = tuple[bool, bool, bool]


@dataclass(frozen=True)
class _Column:
    """`values` is empty unless the column repeats a few."""

    shapes: set[_Shape]
    values: set[str]

    @property
    def is_prose(self) -> bool:
        return any(has_space for _, _, has_space in self.shapes)

    def takes(self, cell: str, *, by_value: bool) -> bool:
        if not by_value and (not cell or self.shapes == {_shape("")}):  # blanks come and go
            return True
        return cell in self.values if by_value and self.values else _shape(cell) in self.shapes


@dataclass(frozen=True)
class UsualRows:
    """`sample` holds the first records under the header."""

    sample: list[CsvRecord]
    width: int
    dialect: Dialect

    def are_in(self, cells: Sequence[str]) -> bool:
        """Whether the cells of a record of several lines are rows of the table."""
        separator = self.dialect.separator
        if separator.join(cells).count(separator) < 2 * (self.width - 1):  # too few for two rows
            return False
        lines = self._lines(cells)
        rows = [line for line in lines if len(line) == self.width and any(line)]
        if len(rows) < 2:
            return False
        if len(cells) != self.width:  # no row as it stands, so it cannot be an honest one
            return True
        if any('"' in cell for cell in cells if _has_lines(cell)):  # its writer doubles quotes
            return False
        columns = self._columns or _describe(rows[:1])
        if self.width == 1 and columns[0].is_prose:
            return False
        # Two lines of an address may have the right shapes by chance.
        by_value = len(rows) == 2
        misfits = (
            sum(not c.takes(cell, by_value=by_value) for c, cell in zip(columns, row, strict=True))
            for row in rows
        )
        allowed = self.width // (2 if len(rows) >= _MANY_LINES and self.width > 2 else 4)
        return sum(count <= allowed for count in misfits) > len(lines) / 2

    def _lines(self, cells: Sequence[str]) -> list[list[str]]:
        """As they would be split without the quotes around line ends."""
        separator = self.dialect.separator
        text = separator.join(c if _has_lines(c) else c.replace(separator, "\0") for c in cells)
        lines = (found[0] for found in islice(_LINE.finditer(text), _JUDGED_LINES))
        if separator == " ":
            return [line.split() for line in lines]
        padding = " " if self.dialect.is_padded else ""
        return [[cell.lstrip(padding) for cell in line.split(separator)] for line in lines]

    @cached_property
    def _columns(self) -> list[_Column]:
        rows = [r.cells for r in self.sample if len(r.cells) == self.width and not r.fault]
        return _describe([row for row in rows if not any(map(_has_lines, row))])


def _describe(rows: Sequence[Sequence[str]]) -> list[_Column]:
    return [
        _Column({*map(_shape, seen)}, seen if len(seen) <= len(rows) / 10 else set())
        for seen in map(set, zip(*rows, strict=True))
    ]


def _shape(cell: str) -> _Shape:
    return bool(_DIGIT.search(cell)), bool(_LETTER.search(cell)), bool(_SPACE.search(cell))


def _has_lines(cell: str) -> bool:
    return "\n" in cell or "\r" in cell
