"""Decide whether a batch may be flagged.

A batch differs from a pool: it may well be one region's rows, or the few dozen largest orders.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fbetacut.core.base.findings import Finding, has_errors
from fbetacut.core.judging.drift import DriftLimits, compare_with_training
from fbetacut.core.judging.profile import Column, Profile

# Fewer rows than this may be a corner of the population. No threshold is solved on so few either.
SMALL_BATCH = 200


def judge_batch(
    batch: Profile,
    training: Sequence[Profile],
    pool: Profile,
    threshold: float,
    limits: DriftLimits,
) -> tuple[list[Finding], list[str]]:
    """The findings, and the columns that prove the feed broken. `pool` is the version's own."""

    def is_broken(name: str, against: Sequence[Profile]) -> bool:
        alone = replace(batch, columns={name: batch.columns[name]}, scores=[])
        return has_errors(compare_with_training(against, alone, threshold, limits))

    def is_honest(name: str) -> bool:
        if pool.rows >= SMALL_BATCH and not is_broken(name, [pool]):  # accepted at training
            return True
        known = (each.columns[name] for each in (*training, pool) if name in each.columns)
        now = batch.columns[name]
        return batch.rows < SMALL_BATCH and any(_could_be_part(now, whole) for whole in known)

    findings = compare_with_training(training, batch, threshold, limits)
    suspects = batch.columns if has_errors(findings) else ()
    return findings, [n for n in suspects if is_broken(n, training) and not is_honest(n)]


def _could_be_part(part: Column, whole: Column) -> bool:
    """Whether the whole has any rows like most of the part's: as blank, as zero, or as large."""
    if part.gaps > 0.5:
        return whole.gaps > 0
    sizes = np.abs(whole.quantiles)
    if part.nonzero < (1 - part.gaps) / 2:
        return 1 - whole.gaps - whole.nonzero > 1e-9
    if not (part.magnitudes and sizes.any()):
        return False
    # Beside zeros or negative values, nothing is too small.
    least = max(whole.quantiles[0], 0) if whole.quantiles[-1] > 0 else sizes.min()
    return bool(part.magnitudes[0] <= sizes.max() and part.magnitudes[-1] >= least)
