"""Check the unlabeled rows that θ̂ is solved on, a chunk at a time."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pandera.pandas as pa

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding, has_errors
from fbetacut.core.columns import values
from fbetacut.core.columns.contract import FeatureContract
from fbetacut.core.columns.reading import ReadTable, read_features
from fbetacut.core.columns.table import Table
from fbetacut.core.judging.profile import Glimpse
from fbetacut.core.model.sample import Features
from fbetacut.schemas import checks
from fbetacut.schemas.features import feature_findings, weight_cells
from fbetacut.schemas.tally import Tally


def check_pool_rows(
    table: Table, contract: FeatureContract, weight: str | None
) -> tuple[ReadTable, Floats, Tally]:
    """The rows as read, their weights, and what was found."""
    checked = read_features(table := table.calling([weight]), contract)
    findings = [*table.findings, *feature_findings(checked)]
    if weight in table.frame:
        column = checks.column(weight_cells(checked.onward.usual("number")), purpose="the weight")
        findings += checks.run(pa.DataFrameSchema({weight: column}), table)
    weights = read_weights(table.frame, checked.onward, weight)
    total = 0 if has_errors(findings) else weights.sum()
    return checked, weights, Tally.of(checked, findings) + Tally(weight=total)


def check_pool_chunks(
    chunks: Iterable[Table], contract: FeatureContract, weight: str | None
) -> tuple[str, Tally]:
    """The table's name and its tally, for a check without a run."""
    tally, name = Tally(), ""
    for number, table in enumerate(chunks):
        checked, weights, own = check_pool_rows(table, contract, weight)
        if not has_errors(own.findings):
            own += Tally(glimpse=Glimpse.unscored(Features.of(checked), weights, number))
        tally, contract, name = tally + own, checked.onward, table.name
        if has_errors(tally.findings):
            break
    return name, tally


def pool_findings(
    tally: Tally, source: str, weight: str | None, rows: int | None = None
) -> list[Finding]:
    findings = tally.conclusions(source, rows)
    if tally.rows and not tally.weight and not has_errors(findings):
        message = f"Column {weight!r} gives every row a weight of 0. Some rows must count."
        findings.append(Finding("error", message, source))
    return findings


def read_weights(frame: pd.DataFrame, contract: FeatureContract, weight: str | None) -> Floats:
    """A row without a weight counts once."""
    if weight not in frame:
        return np.ones(len(frame))
    weights = values.as_numbers(frame[weight], contract.usual("number"))
    return np.where(np.isnan(weights), 1, weights)
