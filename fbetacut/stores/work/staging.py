"""Copy a table that can only be read from start to end, such as a CSV or a query, into slices.

It is then parsed once however many passes follow, and all of them see the same rows.
"""

import json
import zlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np

from fbetacut.core.columns.table import BadRow, Stretch, Table
from fbetacut.stores.work.source import CHUNK_BYTES
from fbetacut.stores.work.workspace import Workspace, pack_rows


@dataclass(frozen=True)
class Staged:
    """The file's name holds a checksum, so that other rows are never taken for these."""

    workspace: Workspace
    file: str
    table: str
    rows: int

    def chunks(self) -> Iterator[Table]:
        rows = self.workspace.read_rows(self.file)
        stretches, bad_rows = json.loads(rows.schema.metadata[b"places"])
        yield Table(
            rows.to_pandas(use_threads=False),
            self.table,
            bad_rows=tuple(BadRow(*row) for row in bad_rows),
            stretches=tuple(Stretch(start, unit, _numbers(n)) for start, unit, n in stretches),
        )


def stage(table: Table, workspace: Workspace, name: str) -> Staged:
    stretches = [(int(s.start), s.unit, _written(s.numbers)) for s in table.stretches]
    places = json.dumps([stretches, [*map(astuple, table.bad_rows)]], default=int)
    packed = pack_rows(table.frame, {"places": places})
    if not workspace.exists(file := f"input/{name}-{zlib.crc32(packed):08x}-{len(packed)}.arrow"):
        workspace.write(file, packed)
    return Staged(workspace, file, table.name, len(table.frame) + len(table.bad_rows))


def stage_table(table: Table, workspace: Workspace, name: str) -> Iterator[Staged]:
    """For a table in memory, whose rows are then known by their position in it."""
    step = max(1, CHUNK_BYTES // (8 * table.frame.shape[1]))
    for start in range(0, len(table.frame), step):
        frame = table.frame.iloc[start : start + step]
        places = Stretch(0, f"{name} row", range(start + 1, start + 1 + len(frame)))
        yield stage(Table(frame, table.name, stretches=(places,)), workspace, f"{name}-{start}")


def _written(numbers: np.ndarray | range) -> list[int] | dict[str, int]:
    if isinstance(numbers, range):
        return {"from": numbers.start, "to": numbers.stop}
    return numbers.tolist()


def _numbers(written: list[int] | dict[str, int]) -> np.ndarray | range:
    return range(written["from"], written["to"]) if isinstance(written, dict) else np.array(written)
