"""One draw of labels, and what each way of flagging loses on it."""

import math
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.estimator import FScoreClassifier
from fbetacut.core.folds import FOLDS
from fbetacut.core.learners.local.smoother import Box, Smoother, theory_bandwidth
from fbetacut.core.theory.cell import Cell
from fbetacut.core.theory.distribution import Distribution, excess_of_flags
from fbetacut.core.theory.families import make_bumps, make_distribution
from fbetacut.core.threshold.solver import optimal_threshold, tuned_threshold
from fbetacut.errors import InputError

_QUADRATURE_POINTS = 2**14
_POOL_BLOCK = 2**15


def bisect_threshold(scores: Floats, beta: float, tolerance: float) -> tuple[float, int]:
    """The middle of the first bracket no wider than `tolerance`, and the halvings that it took."""
    low, high = 0.0, 1 / (1 + beta**2)
    recall_term = beta**2 * scores.sum()
    steps = max(math.ceil(math.log2(high / tolerance)), 0)
    for _ in range(steps):
        middle = (low + high) / 2
        if recall_term * middle < np.maximum(scores - middle, 0).sum():
            low = middle
        else:
            high = middle
    return (low + high) / 2, steps


class TrialResult(NamedTuple):
    """`pool_ratio` is N / n, and 0 for a method that uses no pool."""

    cell: str
    labels: int
    repeat: int
    method: str
    pool_ratio: float
    excess: float
    threshold_error: float
    bisection_steps: int


class Trial:
    """Its random numbers depend on its arguments alone, not on what else a study runs, or when."""

    def __init__(self, cell: Cell, beta: float, labels: int, repeat: int, seed: int) -> None:
        self.cell, self.beta, self.labels, self.repeat, self.seed = cell, beta, labels, repeat, seed
        self.distribution = self._draw_distribution()
        self.sample = self._draw_sample()
        self.eta_hat = self._fit(*self.sample)
        self._points = self.distribution.quadrature(_QUADRATURE_POINTS, self._random("quadrature"))
        self._eta = self.distribution.eta(self._points)
        self._scores = self.eta_hat(self._points)

    def exact_and_rough(self) -> list[TrialResult]:
        """The paper's procedure with N = n, solved exactly and only as far as its rate needs."""
        pool = self._pool_scores(self.labels)
        tolerance = self.labels**-self.cell.estimation_exponent
        rough, steps = bisect_threshold(pool, self.beta, tolerance)
        return [
            self._cut_at(optimal_threshold(pool, self.beta), "exact", 1),
            self._cut_at(rough, "bisection", 1)._replace(bisection_steps=steps),
        ]

    def pools(self, ratios: Sequence[float]) -> list[TrialResult]:
        """One η̂ under every cut. Each pool is the start of the next, and none is topped up."""
        sizes = [max(round(ratio * self.labels), 1) for ratio in ratios]
        pool = self._pool_scores(max(sizes))
        solved = [
            self._cut_at(optimal_threshold(pool[:size], self.beta), "pool", ratio)
            for ratio, size in zip(ratios, sizes, strict=True)
        ]
        true = self._cut_at(self.distribution.threshold, "true", 0)
        return [*solved, true, self._cut_at(self._tuned_threshold(), "tuned", 0)]

    def lightgbm(self) -> list[TrialResult]:
        """The default estimator, and the paper's on the same labels and pool."""
        pool = self.distribution.sample_unlabeled(self.labels, self._random("pool"))
        model = FScoreClassifier(beta=self.beta, n_jobs=1, random_state=self.seed + self.repeat)
        model.fit(*self.sample, X_unlabeled=pool)
        local = optimal_threshold(self.eta_hat(pool), self.beta)
        return [
            self._outcome(model.predict(self._points), model.threshold_, "lightgbm", 1),
            self._cut_at(local, "local", 1),
        ]

    def _draw_distribution(self) -> Distribution:
        numbers = self.cell.margin, self.cell.smoothness, self.cell.dimension
        if not self.cell.hard:
            return make_distribution(*numbers, beta=self.beta)
        signs = self._random("signs")
        return make_bumps(*numbers, labels=self.labels, beta=self.beta, random_state=signs)

    def _draw_sample(self) -> tuple[Floats, Flags]:
        points, labels = self.distribution.sample(self.labels, self._random("labels"))
        if (rarer := min(labels.sum(), (~labels).sum())) < FOLDS:
            raise InputError(
                f"{self.cell}: a sample of {self.labels} labels has only {rarer} of one class. "
                "Start from more labels, or bring beta nearer to 1."
            )
        return points, labels

    def _fit(self, points: Floats, labels: Flags) -> Callable[[Floats], Floats]:
        """`LocalPolynomialClassifier` without its input checks, which outlast a small fit."""
        (rows, dimension), box = points.shape, Box.around(points)
        smoother = Smoother.of(self.cell.smoothness, None, "theory", dimension)
        bandwidth = theory_bandwidth(rows, self.cell.smoothness, dimension)
        surface = smoother.fit(box(points), labels.astype(float), np.ones(rows), bandwidth)
        return lambda queries: surface(box(queries)).clip(0, 1)

    def _pool_scores(self, rows: int) -> Floats:
        random, scores = self._random("pool"), np.empty(rows)
        for start in range(0, rows, _POOL_BLOCK):
            block = self.distribution.sample_unlabeled(min(_POOL_BLOCK, rows - start), random)
            scores[start : start + len(block)] = self.eta_hat(block)
        return scores

    def _tuned_threshold(self) -> float:
        points, labels = self.sample
        # Dealt in turn from each class, so that every fold sees both.
        folds = np.argsort(np.argsort(labels, kind="stable")) % FOLDS
        held_out = np.empty(self.labels)
        for test in (folds == fold for fold in range(FOLDS)):
            held_out[test] = self._fit(points[~test], labels[~test])(points[test])
        return tuned_threshold(held_out, labels, np.ones(self.labels), self.beta)

    def _cut_at(self, threshold: float, method: str, pool_ratio: float) -> TrialResult:
        return self._outcome(self._scores > threshold, threshold, method, pool_ratio)

    def _outcome(
        self, flags: Flags, threshold: float, method: str, pool_ratio: float
    ) -> TrialResult:
        excess = excess_of_flags(self.distribution, self._eta, flags)
        error = abs(threshold - self.distribution.threshold)
        trial = self.cell.key, self.labels, self.repeat
        return TrialResult(*trial, method, float(pool_ratio), excess, error, 0)

    def _random(self, purpose: str) -> np.random.Generator:
        stream = zlib.crc32(f"{self.cell} {purpose}".encode())
        return np.random.default_rng([self.seed, stream, self.labels, self.repeat])
