"""Read an audit's labels by the names and classes of the model that made the decisions."""

import datetime as dt

from fbetacut.core.features.table import Table
from fbetacut.decisions.audit_trail import Trail
from fbetacut.errors import InputError
from fbetacut.labeling.feed import with_lost_zeros
from fbetacut.labeling.selections import Selections
from fbetacut.partitions.inputs import read_label_feed
from fbetacut.registry.versions import Registry
from fbetacut.schemas.settings.labels import AuditSettings
from fbetacut.schemas.tables.late_labels import Expected


def open_late_labels(
    trail: Trail, settings: AuditSettings, today: dt.date
) -> tuple[Table, Expected]:
    latest, registry = trail.batches[-1], Registry(settings.model)
    try:
        model = registry.version(latest.version).load()
    except InputError:  # deleted, as after a rollback; only its roles and classes are needed
        model = registry.resolve().load()
    keys = trail.decisions["key"].to_numpy()
    expected = Expected(latest.id_column, model.roles, model.classes, keys)
    id_column, target = expected.id_and_target(settings)
    table = read_label_feed(id_column, target, settings, today).calling([id_column])
    return with_lost_zeros(table, id_column, Selections.of(settings).read()), expected
