"""Cut a table into partitions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from fbetacut.core.base.findings import Finding
from fbetacut.stores.filesystem import Files, InDelta
from fbetacut.stores.tables.stream import TableStream
from fbetacut.stores.work.delta_groups import slice_delta
from fbetacut.stores.work.row_groups import digest_partition, slice_parquet
from fbetacut.stores.work.source import CHUNK_BYTES, Partition, Slice, Source
from fbetacut.stores.work.staging import stage
from fbetacut.stores.work.workspace import Workspace

Mapper = Callable[[Callable[[Partition], bytes], Sequence[Partition]], Iterable[bytes]]

_MOST_NOTES = 50


def split_in_place(stream: TableStream, files: Files, rows: int, mapper: Mapper) -> Source | None:
    """For Parquet and Delta, which only the workers need to read. The stream is left unread."""
    slices: Sequence[Slice] | None
    if isinstance(found := files.find(), InDelta):
        slices = slice_delta(files, found, stream.scan, rows)
    else:
        slices = slice_parquet(files, found, stream.scan, rows)
    if not slices:
        return None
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
