"""How large a table may be. Each limit is checked before the memory is spent."""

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


def memory_budget() -> float:
    return _MEMORY_SHARE * psutil.virtual_memory().available


def check_memory(held: int, progress: float | None, budget: float, name: str) -> None:
    """Judges the whole table by its start, so that the refusal comes early."""
    if (needed := held / (progress or 1)) > budget:
        raise InputError(
            f"{name} would take {needed / 2**30:,.1f} GB of memory or more, and "
            f"{budget / 2**30:,.1f} GB can be spared. Export fewer rows or columns."
        )
