"""Find the separator and the quotes of a CSV from its first lines."""

import re
from collections import Counter
from dataclasses import replace

from fbetacut.core.columns.spelling import fold
from fbetacut.stores.tables.records import Dialect, split_records
from fbetacut.stores.tables.scan import Scan

_USUAL = ",;\t|"
# These also occur in ordinary text, so they count only where every line agrees.
_UNUSUAL = " :~^\x01\x1f"
_HINT = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE | re.DOTALL)
_WITH_COMMA = re.compile(r"\W*\d[\d.,\s]*\W*")
_JUDGED_CELLS = 40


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
