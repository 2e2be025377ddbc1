"""Frames that Python hands over, read and checked as the commands read and check a file."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fbetacut.core.base.findings import Finding
from fbetacut.core.features.contract import FeatureContract, refuse_missing, refuse_unreadable
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.reading import read_features
from fbetacut.core.features.table import Table
from fbetacut.core.monitoring.drift import MIN_VALUES, judge_batch
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.screening.neighbours import some_of
from fbetacut.core.settings import PoolCheck
from fbetacut.core.threshold.rule import DecisionRule

# Enough to see a broken column, and few enough to cost little beside the scoring.
_COMPARED_ROWS = 1000


@dataclass(frozen=True)
class Reference:
    """The views of a model's training data and its pool, which later rows are compared with."""

    training: list[Profile]
    pool: Profile
    ignored: list[str]

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        training = [*map(Profile.from_dict, stored["training"])]
        return cls(training, Profile.from_dict(stored["pool"]), stored["ignored"])


def read_frame(
    frame: pd.DataFrame, contract: FeatureContract, name: str
) -> tuple[Features, list[Finding]]:
    """Refuses what a command would, and gives what it would remark on."""
    if len(frame) == 1:
        cells = contract.read_row(frame)
        if len(cells) == len(contract.inputs):
            return Features.encoded(frame, contract, contract.arrange(cells, 1)), []
    for level in frame.index.names:
        if level in contract.inputs and level not in frame:
            frame = frame.assign(**{level: frame.index.get_level_values(level)})
    read = read_features(Table(frame, name), contract)
    refuse_missing([column for column in contract.inputs if column not in read.read])
    for fault in read.faults:
        refuse_unreadable(contract.inputs[fault.column], read.table.frame[fault.column], fault.rows)
    return Features.of(read), [*read.remarks, *read.unseen_remarks()]


def decide_frame(
    rule: DecisionRule, frame: pd.DataFrame, reference: Reference | None
) -> tuple[pd.DataFrame, list[Finding]]:
    """Rows that look broken get a warning: a row's answer must not depend on the others."""
    features, findings = read_frame(frame, rule.eta.contract, "")
    decisions = rule.decide(features)
    if reference is None or len(frame) < MIN_VALUES:
        return decisions, findings
    rows = some_of(len(frame), _COMPARED_ROWS)
    scores, limits = decisions["score"].to_numpy()[rows], PoolCheck(ignore=reference.ignored)
    batch = Profile.of(
        Subsample.of(features.take(rows), scores, np.ones(len(rows))), features.contract
    )
    found, _ = judge_batch(batch, reference.training, reference.pool, rule.threshold, limits)
    return decisions, findings + [replace(each, severity="warning") for each in found]
