"""Split labeled rows so that each is predicted by a model that could not have seen it."""

from typing import NamedTuple

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.sample import Sample
from fbetacut.errors import InputError

FOLDS = 5
# A model that has seen this many rows of the rarer class stands in well for the final one.
_AMPLE_ROWS = 25_000


class Fold(NamedTuple):
    train: Indices
    test: Indices


def make_folds(sample: Sample, seed: int, count: int = FOLDS) -> list[Fold]:
    """Stratified, keeping groups whole, and forward in time where the sample runs forward."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    rarer = int(min(sample.labels.sum(), (~sample.labels).sum()))
    if rarer < 2:
        raise InputError(
            f"The rarer class has {rarer} sample; calibration needs at least 2 of each class."
        )
    if sample.groups is not None and sample.groups.max() == 0:
        raise InputError("Every row is in the same group; holding groups out needs at least 2.")

    if sample.times is not None and sample.runs_forward:
        folds = _forward_folds(sample.times, sample.groups, seed, count)
    elif sample.groups is not None:
        count = min(count, rarer, int(sample.groups.max()) + 1)
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        folds = [Fold(*f) for f in splitter.split(sample.labels, sample.labels, sample.groups)]
    else:
        count = next((k for k in range(2, count) if rarer * (k - 1) / k >= _AMPLE_ROWS), count)
        splitter = StratifiedKFold(min(count, rarer), shuffle=True, random_state=seed)
        folds = [Fold(*f) for f in splitter.split(sample.labels, sample.labels)]

    def weighs_both_classes(rows: Indices) -> bool:
        return has_both_classes(sample.labels[rows][sample.weights[rows] > 0])

    folds = [f for f in folds if len(f.test) and weighs_both_classes(f.train)]
    if not folds or not weighs_both_classes(np.concatenate([f.test for f in folds])):
        raise InputError(
            "The rows cannot be split so that both classes are on both sides: one class, or all "
            "its weight, lies within a single period or group. Add labels, or leave out the time "
            "or group column."
        )
    return folds


def has_both_classes(labels: Flags) -> bool:
    return bool(labels.any() and not labels.all())


def _forward_folds(times: Floats, groups: Indices | None, seed: int, count: int) -> list[Fold]:
    """Each block of time is predicted from all earlier ones. Equal times share a block."""
    distinct = np.unique(times)
    if len(distinct) < 3:
        raise InputError(
            f"The time column has {len(distinct)} distinct values; testing forward in time needs "
            "at least 3. Add periods, or leave out the time column."
        )
    starts = np.quantile(times, np.arange(1, count + 1) / (count + 1), method="higher")
    starts = np.unique(starts[starts > distinct[0]])
    if len(starts) < 2:  # one period holds nearly every row
        starts = distinct[-2:]
    blocks = np.searchsorted(starts, times, side="right")

    folds = []
    for block in range(1, len(starts) + 1):
        earlier, current = blocks < block, blocks == block
        if groups is None:
            folds.append(Fold(np.flatnonzero(earlier), np.flatnonzero(current)))
            continue
        # Groups may recur in every period, so test half of them at a time on the others' past.
        halves = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % 2
        for half in (0, 1):
            test = current & (halves == half)
            train = earlier & ~np.isin(groups, groups[test])
            folds.append(Fold(np.flatnonzero(train), np.flatnonzero(test)))
    return folds
