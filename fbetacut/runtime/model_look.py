"""Hold the start of a table to the model in the registry, as the flow would, but without a run."""

import datetime as dt

from fbetacut.core.base.findings import raise_on_errors
from fbetacut.core.base.hashing import HashSet
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.table import Table
from fbetacut.decisions.audit_trail import read_trail
from fbetacut.labeling.known import choosing_version, find_naming
from fbetacut.labeling.late import open_late_labels
from fbetacut.labeling.selections import Selections
from fbetacut.labeling.shortlist import Taken
from fbetacut.partitions.heads import first_chunk, on_disk
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.versions import Registry
from fbetacut.schemas.settings.flows import (
    DataSettings,
    PartitionSettings,
    RethresholdSettings,
    ScoreSettings,
)
from fbetacut.schemas.settings.labels import AuditSettings, SelectSettings
from fbetacut.schemas.tables.late_labels import check_late_labels
from fbetacut.schemas.tables.pool import check_pool_rows
from fbetacut.schemas.tables.scores import check_rows


def check_against_model(settings: DataSettings, today: dt.date) -> None:
    if isinstance(settings, ScoreSettings):
        _check_batch(settings, today)
    elif isinstance(settings, RethresholdSettings):
        _check_pool(settings, today)
    elif isinstance(settings, SelectSettings):
        _check_choice(settings, today)
    elif isinstance(settings, AuditSettings):
        table, expected = open_late_labels(read_trail(settings, today), settings, today)
        check_late_labels(table, expected, settings, today)


def _check_batch(settings: ScoreSettings, today: dt.date) -> None:
    model = Registry(settings.model).resolve(settings.version).load()
    if on_disk(settings.file, settings, today):
        table, contract = _start(settings.file, model, settings, today)
        id_column = settings.id or model.roles.get("id")
        needs_id = settings.id is not None and settings.record.enabled
        tally = check_rows(table, contract, id_column, 0, needs_id, settings.copy_columns).tally
        if not tally.rejected:  # else the message tells their share of the whole table
            raise_on_errors(tally.findings)


def _check_pool(settings: RethresholdSettings, today: dt.date) -> None:
    model = Registry(settings.model).resolve().load()
    if on_disk(settings.pool, settings, today):
        table, contract = _start(settings.pool, model, settings, today)
        *_, tally = check_pool_rows(table, contract, *map(model.roles.get, ("weight", "segment")))
        raise_on_errors(tally.findings)


def _check_choice(settings: SelectSettings, today: dt.date) -> None:
    model = version.load() if (version := choosing_version(settings)) else None
    table, contract = _start(settings.table, model, settings, today)
    naming = find_naming(settings, model, Selections.of(settings).read(), table)
    table, is_scored = naming.named(table, 0), settings.purpose == "learn"
    on_rows = check_rows(table, contract, None).tally.findings if is_scored else []
    raise_on_errors(on_rows + Taken(naming, HashSet.of(), HashSet.of()).check(table))


def _start(
    path: str, model: SavedModel | None, settings: PartitionSettings, today: dt.date
) -> tuple[Table, FeatureContract]:
    contract, read = model.rule.eta.contract if model else FeatureContract(()), settings.read
    stated = contract.stated(read.notations, read.missing) if model else contract
    return first_chunk(path, settings, today, contract.layout), stated
