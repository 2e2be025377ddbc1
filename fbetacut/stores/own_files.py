"""Tell fbetacut's own output from a user's file by what it holds, so that no marker is needed."""

import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import pyarrow as pa
import pyarrow.parquet as pq

from fbetacut.schemas.locations import is_remote
from fbetacut.schemas.scores import REJECT_COLUMNS
from fbetacut.schemas.sources import Storage
from fbetacut.stores.object_store import ObjectStore

# Nothing may follow: a column that somebody has added, such as their verdicts, is their data.
_SCORES = re.compile(r"([^\0]*\0)?score\0flag\0version(\0row)?(\0reason_\d+)*")
_HEAD_BYTES = 2**16


@dataclass(frozen=True)
class Present:
    """What lies where an output is to go. `version` is that of its scores, if it has any."""

    is_ours: bool
    version: str | None = None

    @classmethod
    def at(cls, location: str, storage: Storage) -> Self:
        """An empty file, as `mktemp` leaves one, holds nothing to lose."""
        if not (is_remote(location) or os.path.isfile(location)):  # noqa: PTH113 (a pipe would block)
            return cls(False)
        try:
            with _open(location, storage) as stream:
                if not (head := stream.read(_HEAD_BYTES)):
                    return cls(True)
                names, first = _parquet_top(stream) if head[:4] == b"PAR1" else _csv_top(head)
        except (OSError, ValueError, csv.Error, pa.ArrowException):
            return cls(False)
        if _SCORES.fullmatch("\0".join(names)):
            return cls(True, first.get("version"))
        return cls(tuple(names[: len(REJECT_COLUMNS)]) == REJECT_COLUMNS)


@contextmanager
def _open(location: str, storage: Storage) -> Iterator[IO[bytes]]:
    if is_remote(location):
        with ObjectStore(location, storage).open(location) as remote:
            yield io.BufferedReader(remote)
    else:
        with Path(location).open("rb") as stream:
            yield stream


def _csv_top(head: bytes) -> tuple[list[str], dict[str, str]]:
    text = io.StringIO(head.decode("utf-8-sig", "replace"), newline="")
    rows = csv.reader(text)
    names, first = next(rows, [""]), next(rows, [""])
    return names, dict(zip(names, first, strict=False))


def _parquet_top(stream: IO[bytes]) -> tuple[list[str], dict[str, str]]:
    file = pq.ParquetFile(stream)
    names = file.schema_arrow.names
    for batch in file.iter_batches(1, columns=["version"]) if "version" in names else ():
        return names, {"version": str(batch["version"][0])}
    return names, {}
