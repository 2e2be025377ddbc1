"""Read the files that a path stands for, one after another."""

from collections.abc import Iterator

from fbetacut.stores.filesystem import Files, InDelta
from fbetacut.stores.tables.content import Content
from fbetacut.stores.tables.delta import read_delta
from fbetacut.stores.tables.formats import read_content
from fbetacut.stores.tables.parts import Parts
from fbetacut.stores.tables.scan import Batch, Scan


def read_files(files: Files, scan: Scan) -> Iterator[Batch]:
    if isinstance(place := files.find(), InDelta):
        yield from read_delta(files, place, scan)
        return
    found, member = place.parts, place.member
    parts = Parts([part.name for part in found], scan)
    total, done = sum(part.size for part in found), 0
    for part in found:
        scan.file, scan.member = part.location, member
        scan.span = (done / total, (done + part.size) / total) if total else (0, 1)
        done += part.size

        def advance(position: int, size: int = part.size) -> None:
            scan.progress = min(1, position / size) if size else None

        with files.open(part) as stream:
            content = Content(stream, part.name, advance, on_disk=part.is_on_disk)
            yield from parts.join(part.name, read_content(content, scan))
