"""Cut a table into partitions. One that can only be read from start to end is copied first.

It is then parsed once however many passes follow, and all of them see the same rows.
"""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from fbetacut.core.base.findings import Finding
from fbetacut.core.features.table import BadRow, Stretch, Table
from fbetacut.io.storage.files import Files, InDelta
from fbetacut.io.storage.store import Store
from fbetacut.io.tables.stream import TableStream
from fbetacut.partitions.delta_groups import slice_delta
from fbetacut.partitions.row_groups import digest_partition, slice_parquet
from fbetacut.partitions.source import CHUNK_BYTES, Slice, Source
from fbetacut.partitions.work import Mapper
from fbetacut.partitions.workspace import Workspace, pack_rows

_MOST_NOTES = 50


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


def split_in_place(
    stream: TableStream,
    files: Files,
    rows: int,
    mapper: Mapper,
    check_reach: Callable[[Store, str], None] = lambda *_: None,
) -> Source | None:
    """For Parquet and Delta, which only the workers need to read. The stream is left unread."""
    slices: Sequence[Slice] | None
    if isinstance(found := files.find(), InDelta):
        slices = slice_delta(files, found, stream.scan, rows)
    else:
        slices = slice_parquet(files, found, stream.scan, rows)
    if not slices:
        return None
    check_reach(files.store, found.folder if isinstance(found, InDelta) else found.parts[0].path)
    notes = tuple(replace(note, source=stream.name) for note in stream.scan.notes.values())
    source, digest = Source(stream.name, notes=notes).followed_by(slices, rows), stream.scan.digest
    for digests in mapper(digest_partition, source.partitions):
        digest.update(digests)
    return replace(source, fingerprint=digest.hexdigest())


def split_by_staging(
    stream: TableStream,
    workspace: Workspace,
    rows: int,
    on_read: Callable[[int, float | None], None],
) -> Source:
    slices, notes = [], dict[Finding, None]()
    for number, table in enumerate(stream.chunks(rows, CHUNK_BYTES)):
        slices.append(stage(table, workspace, str(number)))
        notes |= dict.fromkeys(table.notes)
        on_read(slices[-1].rows, stream.scan.overall_progress)
    source = Source(stream.name, stream.scan.digest.hexdigest(), notes=(*notes,)[:_MOST_NOTES])
    return source.followed_by(slices, rows)
