"""The column names: found among the first rows of a CSV or a sheet, and made unique."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from fbetacut.core.base.findings import counted, quote
from fbetacut.core.features import values
from fbetacut.core.features.spelling import fold
from fbetacut.io.tables import sizes
from fbetacut.io.tables.dialect import CsvRecord
from fbetacut.io.tables.scan import Scan

SAMPLE_ROWS = 200
# The line that database shells and Markdown draw under the names.
RULE = re.compile(r"(?=.*[-=]{2})[-=+:|, ]+")
_MOST_TITLE_ROWS = 50
_JUDGED_COLUMNS = 200
_MIN_NUMBERED_ROWS = 5
# Roughly a number, an amount, a date or a time: what a column's name hardly ever is.
_MEASURE = re.compile(r"\W{0,3}\d[\d\W]*(e[-+]?\d+|t[\d:.+-]+z?|[ap]m)?|\d\d?\W?[a-z]{3}\W?\d+")
UNNAMED = "Unnamed: "


@dataclass(frozen=True)
class Header:
    """`start` is the number of the first line of data, and `second` that of a second header."""

    names: list[str]
    start: int
    second: int | None = None


def find_header(sample: list[CsvRecord], unit: str, scan: Scan) -> Header | None:
    """None where the sample holds nothing at all."""
    skip = scan.skip
    records = [r for r in sample if r.filled and r.filled[0].lower() not in skip]
    if not records:
        return None
    sizes.check_columns(max(len(record.cells) for record in records), scan)
    position, has_names = _locate(records, unit, scan)
    first, below = records[position], records[position + 1 :]
    if position and scan.reading.header != first.number:
        scan.note(
            f"The table begins on {unit} {first.number}, after {counted(position, unit)} such as "
            f"{records[0].filled[0][:40]!r} (read.header).",
            "note" if has_names else "warning",
        )
    scan.learn(has_header=has_names)
    if not has_names:
        if scan.reading.header is None and not scan.is_later_part:
            scan.note("There is no header, so the columns are numbered from 0 (read.header).")
        return Header(positional_names(_usual_width(records[position:]), scan), first.number)

    end = first
    if below and all(map(RULE.fullmatch, below[0].filled)):
        end, *below = below
    is_second = len(below) > 2 and _is_second_header(below[0], below[1:], scan)
    following = next((r.number for r in sample if r.number > end.number), None)
    breaks = sum(len(re.findall(r"\r\n|\r|\n", cell)) for cell in end.cells)
    return Header(
        tidy_names(_fitted(first, below, scan), scan),
        following or end.number + 1 + breaks,
        below[0].number if is_second else None,
    )


def _locate(records: list[CsvRecord], unit: str, scan: Scan) -> tuple[int, bool]:
    """The record that the table begins with, and whether it holds names."""
    stated, wanted = scan.reading.header, scan.wanted
    filled = median(len(record.filled) for record in records[len(records) // 2 :])
    candidates = records[:_MOST_TITLE_ROWS]
    hits = [len(wanted.intersection(map(fold, record.cells))) for record in candidates]
    # Training's names settle it: the stated line may be meant for another file of the job.
    if scan.known.columns and max(hits) > len(wanted) / 2:
        return hits.index(max(hits)), True
    if stated:
        if stated not in (numbers := [record.number for record in records]):
            raise scan.refusal(f"read.header names {unit} {stated}, which holds no names.")
        return numbers.index(stated), True

    def is_title(record: CsvRecord) -> bool:
        return len(record.filled) < filled and len(record.filled) <= max(2, filled / 2)

    if stated is None:
        named = [0 if is_title(r) else hit for r, hit in zip(candidates, hits, strict=True)]
        if max(named):
            return named.index(max(named)), True
        body = next((i for i, record in enumerate(candidates) if not is_title(record)), 0)
        if _holds_names(records[body], records[body + 1 :], scan):
            return body, True
    # What looked like a title may be a row with many gaps; only a short line is surely none.
    width = _usual_width(records)
    body = next((i for i, r in enumerate(candidates) if len(r.cells) > width / 2), 0)
    return body, stated is None and _holds_names(records[body], records[body + 1 :], scan)


def _holds_names(record: CsvRecord, below: list[CsvRecord], scan: Scan) -> bool:
    cells = [cell.strip() for cell in record.cells]
    counting = [str(position) for position in range(len(cells))]
    if len(cells) > 2 and cells in (counting, ["", *counting[:-1]]):
        return True  # as pandas saves a table without names
    if all(other.cells == record.cells for other in below):
        return scan.known.has_header and not any(_MEASURE.fullmatch(fold(c)) for c in cells)
    words, measures, recurring = _compare(record, below, scan)
    if words or measures:
        return words > measures
    return scan.known.has_header and not recurring


def _is_second_header(record: CsvRecord, below: list[CsvRecord], scan: Scan) -> bool:
    words, measures, recurring = _compare(record, below, scan)
    return words > 0 and not measures and not recurring


def _compare(record: CsvRecord, below: list[CsvRecord], scan: Scan) -> tuple[int, int, int]:
    """Counts the record's words above measures, its measures above measures, and its cells that
    come again further down."""
    blanks = values.MEASURE_BLANKS | set(map(fold, scan.reading.missing))
    rows = [r.cells for r in below[:60] if r.cells != record.cells]
    words = measures = recurring = 0
    for position, cell in enumerate(map(fold, record.cells[:_JUDGED_COLUMNS])):
        column = [fold(row[position]) for row in rows if position < len(row)]
        column = [text for text in column if text not in blanks]
        if cell in blanks or not column:
            continue
        recurring += cell in column
        if sum(map(_is_measure, column)) >= 0.9 * len(column):
            # A column of yes and no may well be called y.
            is_measure = _is_measure(cell) and (len(cell) > 1 or cell.isdigit() or cell in column)
            measures, words = measures + is_measure, words + (not is_measure)
    return words, measures, recurring


def _is_measure(text: str) -> bool:
    return text in values.YES or text in values.NO or bool(_MEASURE.fullmatch(text))


def _usual_width(records: list[CsvRecord]) -> int:
    widths = Counter(len(record.cells) for record in records)
    return max(widths, key=lambda width: (widths[width], width))


def _fitted(header: CsvRecord, below: list[CsvRecord], scan: Scan) -> list[str]:
    """The names, where the header or else every row has a field that the other lacks."""
    names = list(header.cells)
    if fold(bare := names[0].lstrip("# ")) in scan.wanted:  # numpy writes it as a comment
        names[0] = bare
    width = _usual_width(below) if below else len(names)
    if width < len(names) and not "".join(names[width:]).strip():
        return names[:width]
    if width > len(names) and not any("".join(r.cells[len(names) :]).strip() for r in below):
        return names + [""] * (width - len(names))
    firsts = {r.cells[0] for r in below if len(r.cells) == len(names) + 1}
    if len(firsts) == len(below) >= _MIN_NUMBERED_ROWS and all(map(str.isdigit, firsts)):
        message = "The header is one name short, so the first column is taken for row numbers."
        scan.note(message, "warning")
        return ["", *names]
    return names


def tidy_names(written: Sequence[str], scan: Scan) -> list[str]:
    sizes.check_columns(len(written), scan)
    names, uses, wanted = [], Counter[str](), scan.wanted
    for position, text in enumerate(written):
        words = unicodedata.normalize("NFC", text).replace("\ufeff", "")
        name = " ".join(words.strip().splitlines()) or f"{UNNAMED}{position}"
        uses[name] += 1
        if uses[name] > 1:
            numbered = f"{name} ({uses[name]})"
            if numbered in written or (fold(name) in wanted and fold(numbered) not in wanted):
                raise scan.refusal(f"two columns are called {quote(name)}. Rename or remove one.")
            message = f"A further column called {quote(name)} is read as {quote(numbered)}."
            scan.note(message, "warning")
            name = numbered
        names.append(name)
    scan.learn(columns=tuple(names))
    return names


def positional_names(width: int, scan: Scan) -> list[str]:
    """Without the label's column the later ones move up, yet keep the numbers of training."""
    known = scan.known
    # Training's names are given by position only where the user has said that there are none.
    if not known.columns or (known.has_header and scan.reading.header != 0):
        return [str(position) for position in range(width)]
    if width == len(known.columns):
        return list(known.columns)
    if width == len(known.columns) - 1:
        scan.note(f"With one column fewer than in training, column {known.target} must be absent.")
        return [name for name in known.columns if name != known.target]
    raise scan.refusal(
        f"it has no header and {width} columns, but training had {len(known.columns)}. Give the "
        "same columns in the same order, with or without the label."
    )
