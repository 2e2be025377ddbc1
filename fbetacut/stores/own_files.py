"""Tell fbetacut's own output from a user's file by what it holds, so that no marker is needed."""

import csv
import io
import os
import re

import pyarrow as pa
import pyarrow.parquet as pq

from fbetacut.schemas.scores import REJECT_COLUMNS
from fbetacut.schemas.sources import Storage
from fbetacut.stores.store import store_at

# Nothing may follow: a column that somebody has added, such as their verdicts, is their data.
_SCORES = re.compile(r"([^\0]*\0)?score\0flag\0version(\0row)?(\0reason_\d+)*")
_HEAD_BYTES = 2**16


def is_own_output(location: str, storage: Storage) -> bool:
    """An empty file, as `mktemp` leaves one, holds nothing to lose."""
    store = store_at(location, storage)
    if store.is_local and not os.path.isfile(store.path):  # noqa: PTH113 (a pipe would block)
        return False
    try:
        with store.open(store.path) as stream:
            if not (head := stream.read(_HEAD_BYTES)):
                return True
            names = pq.read_schema(stream).names if head[:4] == b"PAR1" else _csv_names(head)
    except (OSError, ValueError, csv.Error, pa.ArrowException):
        return False
    is_rejects = tuple(names[: len(REJECT_COLUMNS)]) == REJECT_COLUMNS
    return is_rejects or _SCORES.fullmatch("\0".join(names)) is not None


def _csv_names(head: bytes) -> list[str]:
    text = io.StringIO(head.decode("utf-8-sig", "replace"), newline="")
    return next(csv.reader(text), [""])
