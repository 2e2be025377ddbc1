"""Open a workbook as sheets of rows. Two libraries share the formats between them."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache, partial
from typing import IO, Any

from fbetacut.stores.extras import require

# In a number format: quoted text, an escaped sign, spacing, and a colour, condition or locale.
_LITERAL = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]')
_CODE = re.compile(r"0[0-]*0")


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
