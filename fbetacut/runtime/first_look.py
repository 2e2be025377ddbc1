"""Refuse a wrong path or column before Prefect is loaded, by the checks that the flow would make.

Only a header is read to see whether something seems wrong. If so, the flow's own checks decide.
What cannot be seen so cheaply, as in a query, a pipe or an object store, is left to the flow.
"""

import datetime as dt
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from fbetacut.core.base.findings import has_errors, raise_on_errors
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.spelling import match_names
from fbetacut.core.features.table import Layout
from fbetacut.decisions.output import Destination
from fbetacut.io.home import Home
from fbetacut.io.tables.label_feeds import PLAIN_LABEL
from fbetacut.labeling.sheet import Sheet
from fbetacut.partitions.heads import files_of, first_chunk, first_names, is_local, on_disk
from fbetacut.partitions.inputs import layout_of, read_input, read_inputs
from fbetacut.registry.model_files import MANIFEST
from fbetacut.runtime.importing import import_quickly
from fbetacut.schemas.settings.flows import (
    BacktestSettings,
    DataSettings,
    RethresholdSettings,
    ScoreSettings,
    TrainSettings,
)
from fbetacut.schemas.settings.job import COMMANDS_JOB
from fbetacut.schemas.settings.labels import AuditSettings, SelectSettings
from fbetacut.schemas.settings.markers import PathRole, path_settings
from fbetacut.schemas.tables.labeled import check_labeled, check_test
from fbetacut.schemas.tables.pool import check_pool_chunks, pool_findings


def refuse_slips(settings: DataSettings) -> None:
    today = settings.run_time().date()
    _check_paths(settings, today)
    if isinstance(settings, TrainSettings):
        _check_training(settings, today)
    elif isinstance(settings, BacktestSettings):
        if _lacks(settings.labeled, settings.named_columns, settings, today):
            table = read_input(settings.labeled, settings, today)
            raise_on_errors(check_labeled(table, settings).findings)
    elif _seems_not_to_suit_model(settings, today):
        import_quickly("fbetacut.runtime.model_look").check_against_model(settings, today)


def _check_paths(settings: DataSettings, today: dt.date) -> None:
    job = COMMANDS_JOB.get()
    if isinstance(settings, ScoreSettings):
        if is_local(settings.out) and is_local(settings.rejects or ""):
            # Only the model says whether a file is its training table, or a copied column its id.
            lenient = settings.model_copy(update={"overwrite": True, "copy_columns": []})
            Destination(lenient, today).check(job)
    elif isinstance(settings, SelectSettings) and is_local(settings.out):
        Sheet(settings, today).check_place(job)
    for name in path_settings(type(settings), PathRole.INPUT):
        # A job's first runs come before any verdicts.
        if name != "verdicts" and (path := getattr(settings, name)) and is_local(path):
            files_of(path, settings, today).find()


def _check_training(settings: TrainSettings, today: dt.date) -> None:
    """The labeled tables are then read whole, so that all their faults come in one message."""
    if settings.labeled is None or settings.verdicts:  # which may bring further columns
        return
    if not _lacks(settings.labeled, settings.named_columns, settings, today):
        return
    if not all(on_disk(path, settings, today) for path in (settings.pool, settings.test) if path):
        return
    table, test = read_inputs(settings, today)
    assert table is not None
    if not has_errors(findings := (labeled := check_labeled(table, settings)).findings):
        return
    if settings.pool:
        start = [first_chunk(settings.pool, settings, today, layout_of(table, settings))]
        name, tally = check_pool_chunks(start, labeled.contract, settings.weight, settings.segment)
        findings = findings + pool_findings(tally, name, settings.weight)
    raise_on_errors(findings + (check_test(test, labeled, settings)[1] if test else []))


def _seems_not_to_suit_model(settings: DataSettings, today: dt.date) -> bool:
    """Only the registry knows, but loading MLflow before the server would delay every command."""
    if isinstance(settings, SelectSettings | AuditSettings) and settings.storage.secret:
        return False  # their checks read the record, and Prefect holds its credentials
    if isinstance(settings, ScoreSettings):
        path, named = settings.file, [settings.id, *settings.copy_columns]
    elif isinstance(settings, RethresholdSettings):
        path, named = settings.pool, []
    elif isinstance(settings, SelectSettings):
        path, named = settings.table, [settings.id]
    else:
        return isinstance(settings, AuditSettings) and _feed_lacks_names(settings, today)
    if contracts := _likely_contracts(settings.model):
        return all(_lacks(path, [*named, *c.inputs], settings, today, c.layout) for c in contracts)
    if not isinstance(settings, SelectSettings) and not os.environ.get("MLFLOW_TRACKING_URI"):
        return True  # the model's name may be mistyped
    return _lacks(path, named, settings, today)


def _feed_lacks_names(settings: AuditSettings, today: dt.date) -> bool:
    """A sheet may call the label by its plain name, and a list of positives needs none."""
    lacks = partial(_lacks, settings.labels, settings=settings, today=today)
    target = None if settings.positives_only else settings.target
    return lacks([settings.id, settings.label_time]) or (lacks([target]) and lacks([PLAIN_LABEL]))


def _likely_contracts(model: str) -> list[FeatureContract]:
    """Of the newest versions in the home. A server names a model's folder by a number."""
    artifacts, contracts = Home.find().artifacts, []
    for folder in [*artifacts.glob(model)] or artifacts.glob("[0-9]*"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            files = folder.glob(f"*/artifacts/model/data/{MANIFEST}")
            newest = json.loads(max(files, key=os.path.getmtime).read_bytes())
            contracts.append(FeatureContract.from_dict(newest["contract"]))
    return contracts


def _lacks(
    path: str,
    names: Iterable[str | None],
    settings: DataSettings,
    today: dt.date,
    known: Layout | None = None,
) -> bool:
    wanted = {*filter(None, names)}
    present = first_names(path, settings, today, known) if wanted else None
    return present is not None and len(match_names(wanted, present)) < len(wanted)
