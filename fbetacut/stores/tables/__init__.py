"""One reader for every command and flow.

A reader finds the rows and the columns and leaves their text as it is; what a cell means is for
the feature contract to say.
"""

import datetime as dt

from fbetacut.core.columns.table import Layout, Table
from fbetacut.schemas.locations import fill_date, is_query
from fbetacut.schemas.reading import Reading
from fbetacut.schemas.sources import Database, Storage
from fbetacut.stores.filesystem import Files
from fbetacut.stores.paths import short_name
from fbetacut.stores.tables.files import read_files
from fbetacut.stores.tables.scan import Leeway, Scan
from fbetacut.stores.tables.stream import TableStream


def open_table(
    location: str,
    reading: Reading | None = None,
    known: Layout | None = None,
    *,
    date: dt.date | None = None,
    database: Database | None = None,
    storage: Storage | None = None,
    leeway: Leeway | None = None,
) -> TableStream:
    """A file, a folder, a pattern, an address in an object store, or a query."""
    date = date or dt.date.today()
    dated = fill_date(location, date)
    scan = Scan(reading or Reading(), known or Layout(), leeway or Leeway(), file=dated)
    if is_query(location):
        from fbetacut.stores.tables.query import read_query  # SQLAlchemy is slow to import

        scan.file = short_name(dated)
        batches = read_query(location, database or Database(), date, scan)
    else:
        batches = read_files(Files(dated, storage or Storage()), scan)
    return TableStream(short_name(dated), batches, scan)


def read_table(location: str, reading: Reading | None = None, known: Layout | None = None) -> Table:
    return open_table(location, reading, known).gather()
