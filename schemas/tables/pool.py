"""Check the unlabeled rows, a chunk at a time, and decide whether θ̂ may be solved on them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandera.pandas as pa

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding, counted, has_errors, raise_on_errors
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.reading import ReadTable, read_features
from fbetacut.core.features.table import Table
from fbetacut.core.monitoring.drift import compare_profiles, compare_with_training
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.settings import PoolCheck
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import RethresholdSettings
from fbetacut.schemas.tables import checks
from fbetacut.schemas.tables.features import feature_findings
from fbetacut.schemas.tables.roles import read_weights, weight_cells
from fbetacut.schemas.tables.tally import Tally

_NAME = "Pool check"
_REMEDY = "Mend the feed or, if this is expected, list the column under pool_check.ignore."


def check_pool_rows(
    table: Table, contract: FeatureContract, weight: str | None, segment: str | None = None
) -> tuple[ReadTable, Floats, Tally]:
    """The rows as read, their weights, and what was found."""
    read = read_features(table := table.calling([weight, segment]), contract)
    findings = [*table.findings, *feature_findings(read)]
    if segment is not None and segment not in (*table.frame, *contract.inputs):
        message = checks.missing_column(segment, "the segment", table)
        findings.append(Finding("error", message, table.name))
    if weight in table.frame:
        column = checks.column(weight_cells(read.onward.usual("number")), purpose="the weight")
        findings += checks.run(pa.DataFrameSchema({weight: column}), table)
    weights = read_weights(table.frame, read.onward, weight)
    total = 0 if has_errors(findings) else weights.sum()
    return read, weights, Tally.of(read, findings) + Tally(weight=total)


def check_pool_chunks(
    chunks: Iterable[Table], contract: FeatureContract, weight: str | None, segment: str | None
) -> tuple[str, Tally]:
    """The table's name and its tally, for a check without a run."""
    tally, name = Tally(), ""
    for number, table in enumerate(chunks):
        read, weights, own = check_pool_rows(table, contract, weight, segment)
        if not has_errors(own.findings):
            own += Tally(subsample=Subsample.unscored(Features.of(read), weights, number))
        tally, contract, name = tally + own, read.onward, table.name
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


def check_drift(
    pool: Profile,
    training: Sequence[Profile],
    previous: Profile | None,
    threshold: float,
    limits: PoolCheck,
) -> list[Finding]:
    """Only the training data can prove a feed broken: a pool that matches it suits the model."""
    findings = compare_with_training(training, pool, threshold, limits)
    if previous is not None:
        since = compare_profiles(previous, pool, "the previous pool", threshold, limits)
        findings += [replace(found, severity="warning") for found in since]
    raise_on_errors(findings := with_remedy(findings))
    return findings


def with_remedy(findings: list[Finding]) -> list[Finding]:
    return [
        Finding(f.severity, f"{f.message} {_REMEDY}" if f.severity == "error" else f.message, _NAME)
        for f in findings
    ]


def check_size(rows: int, pool: Profile, settings: RethresholdSettings) -> None:
    """θ̂ rests on the rows that score high, so a rare class needs a larger pool."""
    needed = settings.min_pool_rows
    if rows >= needed:
        needed = math.ceil(settings.min_pool_positives / max(pool.mean_score, 1e-9))
    if rows < needed:
        raise InputError(
            f"The pool has {counted(rows, 'row')}, too few to fix a threshold: it needs at least "
            f"{needed:,}, for min_pool_rows and min_pool_positives. Gather more rows; "
            "`fbetacut score` flags a small batch at the champion's threshold."
        )
