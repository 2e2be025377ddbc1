"""How large a table may be. Each limit is checked before the memory is spent."""

from contextlib import suppress
from pathlib import Path

import psutil

from fbetacut.errors import InputError
from fbetacut.stores.tables.scan import Scan

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 8 * 2**20
MAX_UNPACK_RATIO = 200
# Small files of repeated rows pack better than any ratio, and do no harm.
ALWAYS_UNPACKED_BYTES = 32 * 2**20
MAX_BAD_ROWS = 100_000
# The rest is for the encoded features and the model.
_MEMORY_SHARE = 0.5
# Checking a table reads each cell as a number, however few bytes it came in.
CHECKED_CELL_BYTES = 8
# What a fit takes beyond its table, with a margin over the peaks in docs/performance.md.
_FIT_ROW_BYTES, _FIT_CELL_BYTES = 1000, 80
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_columns(count: int, scan: Scan) -> None:
    if count > MAX_COLUMNS:
        raise scan.refusal(
            f"it has over {MAX_COLUMNS:,} columns, which is the limit. Check that each row is on "
            "a line of its own, or export fewer columns."
        )


def check_line(length: int, scan: Scan) -> None:
    if length > MAX_LINE_BYTES:
        raise scan.refusal(
            f"it has a line of over {MAX_LINE_BYTES // 2**20} MB, which is the limit. Check that "
            "it is a table with one row a line, or leave the longest text out of the export."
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
