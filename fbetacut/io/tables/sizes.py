"""How large a table may be. Each limit is checked before the memory is spent."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from fbetacut.errors import InputError
from fbetacut.io.tables.scan import Scan

MAX_COLUMNS = 20_000
MAX_EMPTY_COLUMNS = 1000
MAX_LINE_BYTES = 8 * 2**20
MAX_CELL_LINES = 100_000
MAX_STRAY_QUOTES = 5000
MAX_UNPACK_RATIO = 200
# Small files of repeated rows pack better than any ratio, and do no harm.
ALWAYS_UNPACKED_BYTES = 32 * 2**20
ALWAYS_READ_CELLS = 20_000_000
MAX_BAD_ROWS = 100_000
# The rest is for the encoded features and the model.
_MEMORY_SHARE = 0.5
# Checking a table reads each cell as a number, however few bytes it came in.
CHECKED_CELL_BYTES = 8
# What a fit takes beyond its table, with a margin over the peaks in docs/evidence/speed.md.
_FIT_ROW_BYTES, _FIT_CELL_BYTES = 1000, 80
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_columns(count: int, scan: Scan) -> None:
    if count > MAX_COLUMNS:
        raise scan.refusal(
            f"it has over {MAX_COLUMNS:,} columns, which is the limit. Check that each row is on "
            "a line of its own, or export fewer columns."
        )


def check_gap(filled: list[int], scan: Scan) -> None:
    """`filled` are the positions of a sheet's columns that hold something, in order."""
    for before, after in pairwise(filled):
        if after - before > MAX_EMPTY_COLUMNS:
            raise scan.refusal(
                f"column {after + 1:,} has a cell after over {MAX_EMPTY_COLUMNS:,} empty columns, "
                "which is the limit. Delete what stands beside the table."
            )


def check_line(length: int, scan: Scan) -> None:
    if length > MAX_LINE_BYTES:
        raise scan.refusal(
            f"it has a line of over {MAX_LINE_BYTES // 2**20} MB, which is the limit. Check that "
            "it is a table with one row a line, or leave the longest text out of the export."
        )


def check_open_quote(lines: list[str], number: int, scan: Scan) -> None:
    """`lines` begin with line `number`, and end inside a quoted field."""
    if len(lines) > MAX_CELL_LINES or sum(map(len, lines)) > MAX_LINE_BYTES:
        raise scan.refusal(
            f"line {number} opens a quote that is not closed within {MAX_CELL_LINES:,} lines or "
            f"{MAX_LINE_BYTES // 2**20} MB, which is the limit. Take the quote out, or set "
            "read.quote: none in the job file."
        )


def check_stray_quotes(numbers: list[int], scan: Scan) -> None:
    """`numbers` are the lines that have one, among some thousands in a row."""
    if len(numbers) > MAX_STRAY_QUOTES:
        raise scan.refusal(
            f"over {MAX_STRAY_QUOTES:,} of the lines {numbers[0]} to {numbers[-1]} have a stray "
            "quote, which is the limit. Mend the export, or set read.quote: none in the job file."
        )


def check_sparse(rows: int, columns: int, filled: int, scan: Scan) -> None:
    """A key that a record leaves out takes no room in the file, but a cell in the table."""
    stated = (scan.reading.max_unpacked_mb or 0) * 2**20 // CHECKED_CELL_BYTES
    if rows * columns > max(ALWAYS_READ_CELLS, MAX_UNPACK_RATIO * filled, stated):
        raise scan.refusal(
            f"its first {rows:,} records have {columns:,} different keys, and fill under one cell "
            f"in {MAX_UNPACK_RATIO}, which is the limit. Give the records the same keys, with ids "
            "and words as values. If you trust the file, set read.max_unpacked_mb in the job file."
        )


def check_unpacked(unpacked: int, packed: int, scan: Scan) -> None:
    stated = scan.reading.max_unpacked_mb
    limit = stated * 2**20 if stated else max(ALWAYS_UNPACKED_BYTES, MAX_UNPACK_RATIO * packed)
    if unpacked > limit:
        beyond = f"{stated:,} MB" if stated else f"{MAX_UNPACK_RATIO} times its size"
        raise scan.refusal(
            f"it unpacks to over {beyond}, which is the limit. If you trust the file, set "
            "read.max_unpacked_mb in the job file."
        )


def free_memory() -> float:
    """In a container, the system still reports the memory of the whole machine."""
    free = psutil.virtual_memory().available
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # without a limit, the file is absent or says "max"
            free = min(free, int(Path(file).read_text()) - psutil.Process().memory_info().rss)
    return max(free, 0)


def memory_budget() -> float:
    return _MEMORY_SHARE * free_memory()


def check_memory(held: int, progress: float | None, budget: float, name: str) -> None:
    """Judges the whole table by its start, so that the refusal comes early."""
    if (needed := held / (progress or 1)) > budget:
        raise InputError(
            f"{name} would take {needed / 2**30:,.1f} GB of memory or more, and "
            f"{budget / 2**30:,.1f} GB can be spared. Export fewer rows or columns. Rows without "
            "a label can go into --pool, which may have any size."
        )


def check_fit(rows: int, features: int, name: str) -> None:
    row_bytes, free = _FIT_ROW_BYTES + features * _FIT_CELL_BYTES, free_memory()
    if rows * row_bytes > free:
        raise InputError(
            f"{name} has {rows:,} labeled rows of {features:,} features. Training on them would "
            f"take {rows * row_bytes / 2**30:,.1f} GB of memory, and the {free / 2**30:,.1f} GB "
            f"that are free suffice for {int(free / row_bytes):,} rows. Train on a sample (keep "
            "the positives, and give the sampled negatives a --weight), or --drop columns."
        )
