"""Read an audit's labels, which gather over time: none at first, and corrections later."""

import datetime as dt

from fbetacut.core.features.table import Layout, Table
from fbetacut.io.tables import open_table
from fbetacut.io.tables.scan import Tolerance
from fbetacut.schemas.settings.flows import AuditSettings
from fbetacut.schemas.tables.late_labels import Expected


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
        tolerance=Tolerance(may_be_empty=settings.positives_only, shared_columns=shared),
    ).gather()
