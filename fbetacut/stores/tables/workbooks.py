"""Open a workbook as sheets of rows. Two libraries share the formats between them."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import IO, Any

from fbetacut.stores.extras import require

_PADDED = re.compile(r"00+")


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
        for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False):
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
    value, shown = _whole(value), cell.number_format or ""
    if isinstance(value, int) and _PADDED.fullmatch(shown):
        return str(value).zfill(len(shown))
    if shown.endswith("%") and not shown.endswith("\\%"):
        return f"{Decimal(repr(value)).scaleb(2):f}%"
    return value


def _whole(value: Any) -> Any:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return int(value) if is_whole else value
