"""Find the sheet that holds the table, and read it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from fbetacut.core.base.findings import quote, quoted
from fbetacut.core.columns.dtypes import column_of
from fbetacut.core.columns.spelling import fold, spell
from fbetacut.stores.tables import limits
from fbetacut.stores.tables.clutter import without_clutter
from fbetacut.stores.tables.header import SAMPLE_ROWS, Header, find_header
from fbetacut.stores.tables.records import Record
from fbetacut.stores.tables.scan import Batch, Scan
from fbetacut.stores.tables.workbooks import Sheet

_BATCH_CELLS = 200_000
# A sheet of notes may name the columns too, but it is much smaller than the table.
_RIVAL_SIZE = 0.25


def read_sheets(sheets: list[Sheet], size: int, scan: Scan) -> Iterator[Batch]:
    sheets = [replace(sheet, rows=partial(_limited, sheet, size, scan)) for sheet in sheets]
    sheet = _named(sheets, scan) or _likeliest(sheets, scan)
    sample = _sample(sheet, SAMPLE_ROWS + (scan.reading.header or 0))
    filled = [i for record in sample for i, cell in enumerate(record.cells) if cell.strip()]
    if not filled:
        return
    limits.check_gap(sorted(set(filled)), scan)
    left, right = min(filled), max(filled) + 1
    padding = [""] * right
    records = [Record(r.number, [*r.cells, *padding][left:right]) for r in sample]
    if (header := find_header(records, "row", scan)) is not None:
        yield from without_clutter(_batches(sheet, header, left), header, scan)


def _limited(sheet: Sheet, size: int, scan: Scan) -> Iterator[list[Any]]:
    """A workbook stores a text once, however many cells hold it, and empty cells not at all."""
    unpacked = 0
    for row in sheet.rows():
        if row:
            unpacked += limits.CHECKED_CELL_BYTES * len(row)
            unpacked += sum(len(cell) for cell in row if type(cell) is str)
            limits.check_unpacked(unpacked, size, scan)
        yield row


def _batches(sheet: Sheet, header: Header, left: int) -> Iterator[Batch]:
    width = len(header.names)
    numbered = islice(enumerate(sheet.rows(), 1), header.start - 1, None)
    rows = ((number, row[left : left + width]) for number, row in numbered)
    filled = ((number, row) for number, row in rows if row)
    while some := list(islice(filled, max(1, _BATCH_CELLS // width))):
        numbers, cells = zip(*some, strict=True)
        columns: list[Any] = list(zip_longest(*cells))
        columns += [[None] * len(cells)] * (width - len(columns))
        yield Batch(pa.table([*map(column_of, columns)], header.names), "row", np.array(numbers))


def _sample(sheet: Sheet, rows: int) -> list[Record]:
    return [
        Record(number, ["" if cell is None else spell(cell) for cell in row])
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
    leeway = 1 if scan.known.columns and max(hits.values()) > 1 else 0
    named = [sheet for sheet in visible if hits[sheet] >= max(hits.values()) - leeway]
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
