"""One reader for every command and flow.

A reader finds the rows and the columns and leaves their text as it is; what a cell means is for
the feature contract to say.
"""

import datetime as dt

from fbetacut.core.features.table import Layout, Table
from fbetacut.io.storage.files import Files
from fbetacut.io.storage.paths import short_name
from fbetacut.io.tables.files import read_files
from fbetacut.io.tables.scan import Scan, Tolerance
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
        batches = read_query(location, database or Database(), date, scan)
    else:
        batches = read_files(Files(dated, storage or Storage()), scan)
    return TableStream(short_name(dated), batches, scan)


def read_table(location: str, reading: Reading | None = None, known: Layout | None = None) -> Table:
    return open_table(location, reading, known).gather()
