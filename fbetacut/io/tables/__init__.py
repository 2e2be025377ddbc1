"""One reader for every command and flow.

A reader finds the rows and the columns and leaves their text as it is; what a cell means is for
the feature contract to say.
"""

import datetime as dt
from collections.abc import Iterator

from fbetacut.core.base.findings import quoted
from fbetacut.core.features.table import Layout, Table
from fbetacut.io.storage.files import Files, InDelta, Part, Plain
from fbetacut.io.storage.paths import in_order, short_name
from fbetacut.io.tables.content import Content
from fbetacut.io.tables.delta import read_delta
from fbetacut.io.tables.formats import read_content
from fbetacut.io.tables.label_feeds import looks_like_feed
from fbetacut.io.tables.parts import Parts
from fbetacut.io.tables.scan import RowBlock, Scan, Tolerance
from fbetacut.io.tables.stream import TableStream
from fbetacut.schemas.settings.locations import fill_date, is_query
from fbetacut.schemas.settings.reading import Reading
from fbetacut.schemas.settings.sources import Database, Storage


def open_table(
    location: str,
    reading: Reading | None = None,
    known: Layout | None = None,
    *,
    date: dt.date | None = None,
    database: Database | None = None,
    storage: Storage | None = None,
    tolerance: Tolerance | None = None,
) -> TableStream:
    """A file, a folder, a pattern, an address in an object store, or a query."""
    date = date or dt.date.today()
    dated = fill_date(location, date)
    scan = Scan(reading or Reading(), known or Layout(), tolerance or Tolerance(), file=dated)
    if is_query(location):
        from fbetacut.io.tables.query import read_query  # SQLAlchemy is slow to import

        scan.file = short_name(dated)
        batches = _adapted(read_query(location, database or Database(), date, scan), scan)
    else:
        batches = _read_files(Files(dated, storage or Storage()), scan)
    return TableStream(short_name(dated), batches, scan)


def read_table(location: str, reading: Reading | None = None, known: Layout | None = None) -> Table:
    return open_table(location, reading, known).gather()


def _read_files(files: Files, scan: Scan) -> Iterator[RowBlock]:
    """All that a path stands for, one after another."""
    if isinstance(place := files.find(), InDelta):
        yield from read_delta(files, place, scan)
        return
    found, member = _chosen_parts(files, place, scan), place.member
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
            yield from parts.join(part.name, _adapted(read_content(content, scan), scan))


def _chosen_parts(files: Files, place: Plain, scan: Scan) -> list[Part]:
    """People save sheets as they like, so a text file with a feed's columns is a part of it."""
    chosen = {part.name: part for part in place.parts}
    if columns := scan.tolerance.shared_columns:
        for part in place.doubtful:
            with files.open(part) as stream:
                if looks_like_feed(stream, columns):
                    chosen[part.name] = part
    if others := [part.name for part in place.doubtful if part.name not in chosen]:
        message = f"Not read: {quoted(others, 3)}. If that is a part of the table, name it .csv."
        scan.note(message, "warning")
    return [chosen[name] for name in in_order(chosen)]


def _adapted(batches: Iterator[RowBlock], scan: Scan) -> Iterator[RowBlock]:
    return (scan.tolerance.adapt(batch, scan) for batch in batches)
