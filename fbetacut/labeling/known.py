"""What `select` must know first: the model to choose by, and the rows that are taken."""

import datetime as dt
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fbetacut.core import procedure
from fbetacut.core.base.findings import Finding, raise_on_errors
from fbetacut.core.base.hashing import Hashes, HashSet, hash_text
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.labels import read_labels
from fbetacut.core.features.reading import read_features
from fbetacut.core.features.spelling import match_names
from fbetacut.core.features.table import Table
from fbetacut.core.settings import Learning
from fbetacut.core.threshold.rule import DecisionRule
from fbetacut.core.threshold.solver import optimal_threshold
from fbetacut.errors import InputError
from fbetacut.io.sql import names
from fbetacut.io.tables.label_feeds import PLAIN_ID, PLAIN_LABEL
from fbetacut.labeling.feed import no_verdicts, reviewed_ids
from fbetacut.labeling.shortlist import Taken, contents_of, training_keys
from fbetacut.labeling.sources import still_wanted
from fbetacut.labeling.verdicts import FindInPool, join_verdicts
from fbetacut.partitions.inputs import read_inputs, read_labeled
from fbetacut.registry.history import read_history
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.versions import Registry, Version
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.settings.labels import SelectSettings
from fbetacut.schemas.settings.locations import SQL
from fbetacut.schemas.tables.labeled import check_labeled
from fbetacut.schemas.tables.selection import MADE_ID, Chosen, Naming

# Calibration needs two rows of each class. Even such a model finds more of the rare one.
_FEWEST_OF_A_CLASS = 2
_MISLEADING = ("leak", "older", "incomparable")


def choosing_version(settings: SelectSettings) -> Version | None:
    """To learn, the latest knows the most labels, whether or not the gate has passed it."""
    registry = Registry(settings.model)
    if settings.version is not None or settings.purpose == "measure":
        return registry.resolve(settings.version)
    if registry.read() is None:
        return None
    history = read_history(registry).history
    for version in reversed(registry.versions()):
        is_usable = version.is_ours and history.state(version.number) != "rolled back"
        if is_usable and version.run().read()[1].get("verdict") not in _MISLEADING:
            return version
    return None


def find_naming(
    settings: SelectSettings, model: SavedModel | None, earlier: Sequence[Chosen], head: Table
) -> Naming:
    """What the settings leave open stays as it was in training, or in the last selection."""
    roles = model.roles if model else {}
    last = earlier[-1].selection.naming if earlier else None
    target = settings.target or roles.get("target") or (last.target if last else PLAIN_LABEL)
    if id_column := settings.id or roles.get("id"):
        naming = Naming(id_column, target)
    elif last:
        naming = replace(last, target=target)
    elif found := match_names([PLAIN_ID], head.frame.columns):
        naming = Naming(found[PLAIN_ID], target)
    else:
        naming = Naming(MADE_ID, target, makes_ids=True)
    if naming.id == naming.target:
        raise InputError(f"Column {target!r} cannot be both the id and the label. Name another.")
    return naming


@dataclass(frozen=True)
class Known:
    """`reviewed` are the ids that have a label. `labeled` and `tested` are the rows that have one
    in the labeled table and in the test set.

    `elsewhere` are the ids of the verdicts on rows that no selection holds. `verdicts` are all of
    them, as `Feed.wanted` gives them.
    """

    naming: Naming
    reviewed: HashSet
    elsewhere: HashSet
    labeled: pd.DataFrame | None
    tested: pd.DataFrame | None
    findings: list[Finding]
    verdicts: pd.DataFrame

    @classmethod
    def read(
        cls, settings: SelectSettings, naming: Naming, earlier: Sequence[Chosen], today: dt.date
    ) -> "Known":
        try:
            verdicts, findings = reviewed_ids(settings, naming, earlier, today)
        except InputError as error:
            if earlier or not _is_about_new_table(error, settings.out):
                raise
            verdicts, findings = no_verdicts(), []
        reviewed, left = HashSet.of(verdicts["key"].to_numpy()), verdicts
        for each in earlier:
            left = still_wanted(left, each.draws["id"])
        elsewhere = HashSet.of(left["key"].to_numpy())
        labeled, tested = (
            None if table is None else _with_labels(table, naming, settings.read.missing)
            for table in read_inputs(_as_training(settings, naming), today)
        )
        reviewed = HashSet.of(reviewed.hashes, *_keys(labeled, naming))
        return cls(naming, reviewed, elsewhere, labeled, tested, findings, verdicts)

    def keys_among(self, wanted: HashSet, find: FindInPool) -> Iterator[Hashes]:
        """The ids of the labeled table and the test set, then those that `find` comes up with."""
        yield from (*_keys(self.labeled, self.naming), *_keys(self.tested, self.naming))
        yield from map(self.naming.keys, find(self.naming, wanted))

    def taken(
        self,
        earlier: Sequence[Chosen],
        others: Sequence[pd.DataFrame],
        trained_on: HashSet,
        contract: FeatureContract,
        missing: Sequence[str],
    ) -> Taken:
        """`others` are further rows that have a label."""
        frames = [*(each.rows for each in earlier), *others]
        frames += [each for each in (self.labeled, self.tested) if each is not None]
        contents = (training_keys(contents_of(each, contract, self.naming)) for each in frames)
        waiting = (hash_text(each.draws["id"]) for each in earlier)
        ids = HashSet.of(self.reviewed.hashes, *_keys(self.tested, self.naming), *waiting)
        return Taken(self.naming, ids, HashSet.of(trained_on.hashes, *contents), tuple(missing))


def _with_labels(table: Table, naming: Naming, missing: Sequence[str]) -> pd.DataFrame:
    raise_on_errors(table.findings)
    if naming.target not in (rows := table.calling([naming.id]).frame):
        return rows
    return rows[read_labels(rows[naming.target], missing).is_filled]


def _keys(rows: pd.DataFrame | None, naming: Naming) -> list[Hashes]:
    return [naming.keys(rows)] if rows is not None and naming.id in rows else []


def request_of(settings: SelectSettings, out: str, *facts: object) -> str:
    """The date has no say, so a retry after midnight is still a retry."""
    said = repr([settings.purpose, settings.count, settings.seed, out, *facts])
    return hashlib.sha256(said.encode(errors="replace")).hexdigest()[:16]


def provisional_rule(
    settings: SelectSettings, naming: Naming, head: Table, today: dt.date, find: FindInPool
) -> tuple[DecisionRule | None, str]:
    """From labels that are too few for `train`. Without it, the reason.

    A class of 2% would otherwise take 500 random labels before the first could be chosen.
    """
    training = _as_training(settings, naming)
    try:
        table = read_labeled(training, today)
        if settings.verdicts:
            table = join_verdicts(table, training, today, find, naming).table
        assert table is not None
        raise_on_errors((checked := check_labeled(table, training)).findings)
        assert checked.sample is not None
        sample = replace(checked.sample, rows=replace(checked.sample.rows, times=None))
        fitted = procedure.fit(sample, Learning(), settings.seed)
    except InputError as error:
        return None, str(error)
    scores = fitted.held_out_scores[fitted.out_of_fold.rows]
    read = read_features(head, fitted.eta.contract)
    with suppress(KeyError):  # a column that the table lacks is reported when it is scored
        scores = fitted.eta.predict(Features.of(read))
    return DecisionRule(
        fitted.eta, optimal_threshold(np.asarray(scores), settings.beta), settings.beta
    ), ""


def _is_about_new_table(error: InputError, out: str) -> bool:
    """The verdicts may be a query of the very table that the first selection is to create."""
    said = str(error).partition("It said:")[2].lower()
    return out.startswith(SQL) and names.split(out)[1].exact.lower() in said


def _as_training(settings: SelectSettings, naming: Naming) -> TrainSettings:
    shared = {name: value for name, value in settings if name in TrainSettings.model_fields}
    own: dict[str, Any] = {"target": naming.target, "min_class_rows": _FEWEST_OF_A_CLASS}
    return TrainSettings.model_construct(**(shared | own))
