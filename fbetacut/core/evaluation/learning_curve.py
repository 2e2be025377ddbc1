"""Would more labels help? The whole procedure, run again on a part of the labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fbetacut.core.base.arrays import Flags, Indices
from fbetacut.core.folds import Fold, has_both_classes
from fbetacut.core.probability.eta import FittedEta
from fbetacut.core.sample import Sample
from fbetacut.core.threshold.intervals import Interval, bootstrap, interval
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.solver import optimal_threshold
from fbetacut.errors import InputError

_SHARES = (1, 1 / 2, 1 / 4, 1 / 8)
_MIN_ROWS_OF_A_CLASS = 3


@dataclass(frozen=True)
class Point:
    """`labels` is the mean number of rows that the folds' models learned from."""

    labels: int
    fscore: float
    interval: Interval


@dataclass(frozen=True)
class LearningCurve:
    """`gain` is what the last doubling of labels added. Intervals are at 90%."""

    points: list[Point]
    gain: float
    gain_interval: Interval


def trace_learning_curve(
    fitted: FittedEta, refit: Callable[[Sample], FittedEta], beta: float, seed: int
) -> LearningCurve | None:
    """None where even half of the labels are too few to learn from.

    Trees, calibrator and cut see only the part. Every size is measured on the same held-out rows.
    """
    sample, folds = fitted.out_of_fold.sample, fitted.out_of_fold.folds
    as_pool = fitted.out_of_fold.as_pool
    by_fold = [(f, _halve(sample, f, as_pool.take(f.test), refit, beta, seed)) for f in folds]
    by_fold = [(fold, steps) for fold, steps in by_fold if len(steps) >= 2]
    if not by_fold:
        return None
    rows = np.concatenate([fold.test for fold, _ in by_fold])
    labels, weights = sample.labels[rows], as_pool.weights[rows]
    if not has_both_classes(labels[weights > 0]):
        return None

    # The zip ends at the smallest share that every fold could learn from.
    by_share: list[Sequence[tuple[int, Flags]]] = [*zip(*(s for _, s in by_fold), strict=False)]
    rules = [np.concatenate([flags for _, flags in steps]) for steps in by_share]
    groups = sample.groups_of(rows)
    draws = [ratios["fscore"] for ratios in bootstrap(rules, labels, weights, groups, beta)]
    points = [
        Point(
            round(np.mean([size for size, _ in steps])),
            measure(flags, labels, weights, beta).fscore or 0.0,
            interval(fscores) or (0.0, 0.0),
        )
        for steps, flags, fscores in zip(by_share, rules, draws, strict=True)
    ]
    gain = points[0].fscore - points[1].fscore
    return LearningCurve(points[::-1], gain, interval(draws[0] - draws[1]) or (0.0, 0.0))


def _halve(
    sample: Sample,
    fold: Fold,
    test: Sample,
    refit: Callable[[Sample], FittedEta],
    beta: float,
    seed: int,
) -> list[tuple[int, Flags]]:
    """The number of labels and the flags on the fold's test rows, for ever smaller parts."""
    order = fold.train[_shuffled(sample, fold.train, seed)]
    steps = []
    for share in _SHARES:
        rows = np.sort(order[: round(share * len(order))])
        counted = sample.labels[rows][sample.weights[rows] > 0]
        if min(counted.sum(), (~counted).sum()) < _MIN_ROWS_OF_A_CLASS:
            break
        try:
            eta = refit(sample.take(rows)).eta
        except InputError:  # too few periods or groups are left to calibrate on
            break
        scores = eta.predict(test.features)
        steps.append((len(rows), scores > optimal_threshold(scores, beta, test.weights)))
    return steps


def _shuffled(sample: Sample, rows: Indices, seed: int) -> Indices:
    """An order whose every beginning keeps groups together, or else keeps the class rate."""
    random = np.random.default_rng(seed)
    if sample.groups is not None:
        return np.argsort(random.permutation(sample.groups.max() + 1)[sample.groups[rows]])
    position = np.empty(len(rows))
    for in_class in (sample.labels[rows], ~sample.labels[rows]):
        position[in_class] = (random.permutation(in_class.sum()) + 0.5) / in_class.sum()
    return np.argsort(position, kind="stable")
