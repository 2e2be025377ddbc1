"""Read the files that a path stands for, one after another."""

from collections.abc import Iterator

from fbetacut.io.storage.files import Files, InDelta
from fbetacut.io.tables.content import Content
from fbetacut.io.tables.delta import read_delta
from fbetacut.io.tables.formats import read_content
from fbetacut.io.tables.parts import Parts
from fbetacut.io.tables.scan import RowBlock, Scan


def read_files(files: Files, scan: Scan) -> Iterator[RowBlock]:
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
