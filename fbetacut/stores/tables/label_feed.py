"""Read an audit's labels, which gather over time: none at first, and corrections later."""

import datetime as dt

from fbetacut.core.columns.table import Layout, Table
from fbetacut.schemas.late_labels import Expected
from fbetacut.schemas.settings import AuditSettings
from fbetacut.stores.tables import open_table
from fbetacut.stores.tables.scan import Leeway


def read_label_feed(expected: Expected, settings: AuditSettings, today: dt.date) -> Table:
    id_and_target = expected.id_and_target(settings)
    shared = (*id_and_target, settings.label_time) if settings.label_time else id_and_target
    return open_table(
        settings.labels,
        settings.read,
        Layout(id_and_target),
        date=today,
        database=settings.database,
        storage=settings.storage,
        leeway=Leeway(may_be_empty=settings.positives_only, shared_columns=shared),
    ).gather()
