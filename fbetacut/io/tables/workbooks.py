"""Find the sheet of a workbook that holds the table, and read it."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache, partial
from itertools import islice, zip_longest
from typing import IO, Any

import numpy as np
import pyarrow as pa

from fbetacut.core.base.extras import require
from fbetacut.core.base.findings import quote, quoted
from fbetacut.core.features.dtypes import column_of
from fbetacut.core.features.spelling import fold, spell
from fbetacut.io.tables import sizes
from fbetacut.io.tables.dialect import CsvRecord
from fbetacut.io.tables.header import SAMPLE_ROWS, Header, find_header
from fbetacut.io.tables.non_data_rows import data_rows
from fbetacut.io.tables.scan import RowBlock, Scan

# In a number format: quoted text, an escaped sign, spacing, and a colour, condition or locale.
_LITERAL = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]')
_CODE = re.compile(r"0[0-]*0")
_BATCH_CELLS = 200_000
# A sheet of notes may name the columns too, but it is much smaller than the table.
_RIVAL_SIZE = 0.25


@dataclass(frozen=True)
class Sheet:
    """`rows` begins at the sheet's first row, so that a row's position is its number."""

    name: str
    is_hidden: bool
    rows: Callable[[], Iterator[list[Any]]]


def open_xlsx(file: IO[bytes]) -> list[Sheet]:
    """openpyxl streams the rows, and knows the formats that keep a postcode's leading zero."""
    openpyxl = require("openpyxl", "excel", "Reading a workbook")
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it drops
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    return [Sheet(s.title, s.sheet_state != "visible", partial(_rows, s)) for s in book.worksheets]


def open_other(file: IO[bytes]) -> list[Sheet]:
    """.xls, .xlsb and .ods."""
    calamine = require("python_calamine", "excel", "Reading a workbook")
    book = calamine.CalamineWorkbook.from_filelike(file)

    def rows(name: str) -> Iterator[list[Any]]:
        for row in book.get_sheet_by_name(name).iter_rows():
            yield [None if cell == "" else _whole(cell) for cell in row]

    return [
        Sheet(s.name, s.visible != calamine.SheetVisibleEnum.Visible, partial(rows, s.name))
        for s in book.sheets_metadata
    ]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some writers state a size that would cut the table short
    for row in sheet.iter_rows():
        yield [_as_shown(cell) for cell in row]


def _as_shown(cell: Any) -> Any:
    """A code or a percentage as the user sees it, which is what a CSV of the sheet would hold."""
    value = cell.value
    if type(value) not in (int, float):
        return value
    value, (code, is_percent) = _whole(value), _meaning(cell.number_format or "")
    if code and isinstance(value, int) and value >= 0:
        digits = list(str(value).zfill(code.count("0")))
        last = [digits.pop() if sign == "0" else sign for sign in reversed(code)]
        return "".join(digits + last[::-1])
    return f"{Decimal(repr(value)).scaleb(2):f}%" if is_percent else value


@lru_cache
def _meaning(number_format: str) -> tuple[str | None, bool]:
    """The pattern of a code, such as 00000-0000, and whether the number is shown times 100.

    The sections for negatives and zero only dress the same quantity differently.
    """
    signs = _LITERAL.sub(lambda found: _stand_in(found[0]), number_format)
    first = signs.partition(";")[0].strip()
    return first if _CODE.fullmatch(first) else None, "%" in signs


def _stand_in(literal: str) -> str:
    """Text that is shown counts as a letter, whatever it holds, unless it is a code's hyphen."""
    text = literal.strip('"\\ ') if literal[0] in '"\\' else ""
    return text if text in ("", "-") else "x"


def _whole(value: Any) -> Any:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return int(value) if is_whole else value


def read_sheets(sheets: list[Sheet], size: int, scan: Scan) -> Iterator[RowBlock]:
    sheets = [replace(sheet, rows=partial(_limited, sheet, size, scan)) for sheet in sheets]
    sheet = _named(sheets, scan) or _likeliest(sheets, scan)
    sample = _sample(sheet, SAMPLE_ROWS + (scan.reading.header or 0))
    filled = [i for record in sample for i, cell in enumerate(record.cells) if cell.strip()]
    if not filled:
        return
    sizes.check_gap(sorted(set(filled)), scan)
    left, right = min(filled), max(filled) + 1
    padding = [""] * right
    records = [CsvRecord(r.number, [*r.cells, *padding][left:right]) for r in sample]
    if (header := find_header(records, "row", scan)) is not None:
        yield from data_rows(_batches(sheet, header, left), header, scan)


def _limited(sheet: Sheet, size: int, scan: Scan) -> Iterator[list[Any]]:
    """A workbook stores a text once, however many cells hold it, and empty cells not at all."""
    unpacked = 0
    for row in sheet.rows():
        if row:
            unpacked += sizes.CHECKED_CELL_BYTES * len(row)
            unpacked += sum(len(cell) for cell in row if type(cell) is str)
            sizes.check_unpacked(unpacked, size, scan)
        yield row


def _batches(sheet: Sheet, header: Header, left: int) -> Iterator[RowBlock]:
    width = len(header.names)
    numbered = islice(enumerate(sheet.rows(), 1), header.start - 1, None)
    rows = ((number, row[left : left + width]) for number, row in numbered)
    filled = ((number, row) for number, row in rows if row)
    while some := list(islice(filled, max(1, _BATCH_CELLS // width))):
        numbers, cells = zip(*some, strict=True)
        columns: list[Any] = list(zip_longest(*cells))
        columns += [[None] * len(cells)] * (width - len(columns))
        yield RowBlock(pa.table([*map(column_of, columns)], header.names), "row", np.array(numbers))


def _sample(sheet: Sheet, rows: int) -> list[CsvRecord]:
    return [
        CsvRecord(number, ["" if cell is None else spell(cell) for cell in row])
        for number, row in enumerate(islice(sheet.rows(), rows), 1)
    ]


def _named(sheets: list[Sheet], scan: Scan) -> Sheet | None:
    name = scan.member or scan.reading.sheet
    if name is None:
        return None
    found = next((sheet for sheet in sheets if fold(sheet.name) == fold(name)), None)
    if found is not None and not scan.member:
        scan.learn(sheet=found.name)
    # The job's sheet may be meant for its labeled table only.
    if found is None and (scan.member or not scan.known.columns):
        names = quoted((sheet.name for sheet in sheets), 20)
        raise scan.refusal(f"there is no sheet {quote(name)}. Choose one of {names}.")
    return found


def _likeliest(sheets: list[Sheet], scan: Scan) -> Sheet:
    """The largest of the sheets that name most of the wanted columns."""
    visible = [sheet for sheet in sheets if not sheet.is_hidden] or sheets
    if len(visible) == 1:
        return visible[0]
    wanted, hits, sizes = scan.wanted, {}, {}
    for sheet in visible:
        sample = _sample(sheet, SAMPLE_ROWS)
        hits[sheet] = max((len(wanted.intersection(map(fold, r.cells))) for r in sample), default=0)
        sizes[sheet] = sum(len(record.filled) for record in sample)
    # One sheet may have the label's column and its twin not, and either may be the one meant.
    tolerance = 1 if scan.known.columns and max(hits.values()) > 1 else 0
    named = [sheet for sheet in visible if hits[sheet] >= max(hits.values()) - tolerance]
    largest = max(sizes[sheet] for sheet in named)
    rivals = [sheet for sheet in named if sizes[sheet] >= _RIVAL_SIZE * largest]
    rivals = [sheet for sheet in rivals if sheet.name == scan.known.sheet] or rivals
    if len(rivals) > 1 and largest:
        raise scan.refusal(
            f"the sheets {quoted(sheet.name for sheet in rivals)} could each be the table. Name "
            f"one after a #, as in book.xlsx#{rivals[0].name}, or with read.sheet in the job file."
        )
    scan.note(f"The table is on the sheet {quote(rivals[0].name)} (read.sheet).")
    return rivals[0]
