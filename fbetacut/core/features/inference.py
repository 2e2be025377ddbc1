"""Decide, once and from the training rows, what kind of thing each column holds."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fbetacut.core.base.findings import Finding, quoted
from fbetacut.core.features import values
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.dtypes import simplified_series
from fbetacut.core.features.evidence import ColumnEvidence
from fbetacut.core.features.kinds import KINDS
from fbetacut.core.features.kinds.category import CategoryColumn
from fbetacut.core.features.kinds.column import Column, IgnoredColumn, left_out
from fbetacut.core.features.settings import ColumnReading
from fbetacut.core.features.table import UNNAMED_INDEX

_UNNAMED_FIRST = re.compile(r"Unnamed: 0(\.\d+)?")
_RESET_INDEX = re.compile(r"index|level_0")


def infer_contract(
    frame: pd.DataFrame, stated: ColumnReading | None = None, index: Collection[str] = ()
) -> tuple[FeatureContract, list[Finding]]:
    """The contract, a warning for each column that it leaves out, and a note for each guess.

    `index` names the columns that were a frame's index, and so no features of it.
    """
    stated = stated or ColumnReading()
    frame = pd.DataFrame({n: simplified_series(c).array for n, c in frame.items()}, copy=False)
    columns, findings = [], []
    for name, cells in frame.items():
        evidence = ColumnEvidence(name, cells, tuple(stated.missing))
        column, remarks = _infer_column(evidence, stated.columns.get(name), name in index)
        columns.append(column)
        findings += remarks
    contract, remarks = _settle_notations(FeatureContract(tuple(columns)), frame, stated.notations)
    return contract, findings + remarks


def without_texts(contract: FeatureContract, learner: str) -> tuple[FeatureContract, list[Finding]]:
    """For a learner that sees the matrix alone."""
    names, reason = [column.name for column in contract.texts], f"{learner} cannot learn from text"
    return contract.without(names), [each for name in names for each in left_out(name, reason)]


def _infer_column(
    evidence: ColumnEvidence, stated_kind: str | None, is_index: bool
) -> tuple[Column, list[Finding]]:
    name, cells, missing = evidence.name, evidence.cells, evidence.missing
    if stated_kind:
        return KINDS[stated_kind](name, missing).learn(cells, is_stated=True)
    if evidence.is_empty:
        return IgnoredColumn(name, missing), left_out(name, "it is empty")
    if is_index or _looks_like_an_index(name, cells):
        return IgnoredColumn(name, missing), left_out(name, "it is a saved index (read.columns)")
    detected = filter(None, (kind.detect(evidence) for kind in KINDS.values()))
    return next(detected, CategoryColumn(name, missing)).learn(cells, is_stated=False)


def _looks_like_an_index(name: str, cells: pd.Series) -> bool:
    """Frames that were joined or sampled before they were saved repeat their row numbers."""
    if UNNAMED_INDEX.fullmatch(name):
        return True
    if _UNNAMED_FIRST.fullmatch(name):
        return cells.is_unique or not (values.as_numbers(cells) % 1).any()
    is_reset = _RESET_INDEX.fullmatch(name) is not None
    return is_reset and np.sum(np.diff(values.as_numbers(cells)) == 1) > len(cells) / 2


def _settle_notations(
    contract: FeatureContract, frame: pd.DataFrame, stated: Mapping[str, bool]
) -> tuple[FeatureContract, list[Finding]]:
    """Columns of one kind are evidence for each other, so this waits until all are known."""
    contract = contract.stated(stated)
    readings = {c.name: c.read(frame[c.name]) for c in contract.columns if c.notations}
    notations = contract.notations(readings)
    columns, findings = [], []
    for column in contract.columns:
        if (name := column.name) in readings:
            column = replace(column, notation=notations[name])
            column, remarks = column.learn_notated(frame[name], readings[name])
            findings += remarks
            if column.kind in stated and column.notation is None:
                column = replace(column, notation=stated[column.kind])
        columns.append(column)

    guessed = [
        c
        for c in columns
        if c.notations and c.features and c.kind not in stated and not readings[c.name].is_customary
    ]
    return replace(contract, columns=tuple(columns)), [*findings, *_notation_notes(guessed)]


def _notation_notes(guessed: Sequence[Column]) -> Iterator[Finding]:
    for kind in KINDS.values():
        if (notations := kind.notations) is None:
            continue
        for notation, how in notations.names.items():
            if names := [c.name for c in guessed if type(c) is kind and c.notation == notation]:
                yield Finding("note", f"Read with {how} ({notations.setting}): {quoted(names)}.")
