"""Decide whether θ̂ may be solved on this pool."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fbetacut.core.base.findings import Finding, counted, raise_on_errors
from fbetacut.core.judging.drift import DriftLimits, compare_profiles, compare_with_training
from fbetacut.core.judging.profile import Profile
from fbetacut.errors import InputError
from fbetacut.schemas.guards import PoolCheck
from fbetacut.schemas.settings import RethresholdSettings

_REMEDY = "Mend the feed or, if this is expected, list the column under pool_check.ignore."


def find_drift(
    pool: Profile,
    training: Sequence[Profile],
    previous: Profile | None,
    threshold: float,
    check: PoolCheck,
) -> list[Finding]:
    """Only the training data can prove a feed broken: a pool that matches it suits the model."""
    limits = DriftLimits(**check.model_dump())
    findings = [
        replace(found, message=f"{found.message} {_REMEDY}") if found.severity == "error" else found
        for found in compare_with_training(training, pool, threshold, limits)
    ]
    if previous is not None:
        since = compare_profiles(previous, pool, "the previous pool", threshold, limits)
        findings += [replace(found, severity="warning") for found in since]
    return [replace(found, source="Pool check") for found in findings]


def check_drift(
    pool: Profile,
    training: Sequence[Profile],
    previous: Profile | None,
    threshold: float,
    check: PoolCheck,
) -> list[Finding]:
    raise_on_errors(findings := find_drift(pool, training, previous, threshold, check))
    return findings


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
