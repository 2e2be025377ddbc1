"""Find the totals and remarks that reports and database shells put under a table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

from fbetacut.core.base.findings import listed
from fbetacut.stores.tables.header import RULE
from fbetacut.stores.tables.scan import Batch, Scan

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


def without_footer(batches: list[Batch], scan: Scan) -> list[Batch]:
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


def _backwards(batches: list[Batch]) -> Iterator[_Line]:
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
