"""Write a table as a workbook, in which text stays text."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fbetacut.core.base.extras import require
from fbetacut.core.features.spelling import spell

# A spreadsheet keeps 15 digits of a number, and XML has no place for most control characters.
_LARGEST_WHOLE = 10**15
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_WIDTHS = (10, 40)


def save_workbook(frame: pd.DataFrame, draft: Path) -> None:
    """The header and the first column stay in view."""
    openpyxl = require("openpyxl", "excel", "Writing a workbook")
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet("To label")
    sheet.freeze_panes = "B2"
    for number, (name, cells) in enumerate(frame.items(), 1):
        longest = max(len(str(each)) for each in (name, *cells.head(100).dropna()))
        letter = openpyxl.utils.get_column_letter(number)
        sheet.column_dimensions[letter].width = int(np.clip(longest + 2, *_WIDTHS))

    def cell(value: Any) -> Any:
        made = openpyxl.cell.WriteOnlyCell(sheet, plain := _plain(value))
        if isinstance(plain, str):
            made.data_type, made.number_format = "s", "@"  # or a leading = would make a formula
        return made

    for row in (frame.columns, *frame.astype(object).itertuples(index=False)):
        sheet.append([*map(cell, row)])
    book.save(draft)


def _plain(value: Any) -> Any:
    if pd.isna(value):
        return None
    if isinstance(value, int | float) and abs(value) < _LARGEST_WHOLE:
        return value
    if isinstance(value, pd.Timestamp) and value.tz is None:
        return value.to_pydatetime(warn=False)
    return _CONTROL.sub("\ufffd", value if isinstance(value, str) else spell(value))
