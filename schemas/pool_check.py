"""Decide whether θ̂ may be solved on this pool."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fbetacut.core.base.findings import Finding, counted, raise_on_errors
from fbetacut.core.judging.drift import DriftLimits, compare_profiles, compare_with_training
from fbetacut.core.judging.profile import Profile
from fbetacut.errors import InputError
from fbetacut.schemas.settings import RethresholdSettings

_NAME = "Pool check"
_REMEDY = "Mend the feed or, if this is expected, list the column under pool_check.ignore."


def check_drift(
    pool: Profile,
    training: Sequence[Profile],
    previous: Profile | None,
    threshold: float,
    limits: DriftLimits,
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
