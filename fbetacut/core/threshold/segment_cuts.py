"""Find a pool's segments, solve a θ̂ for each, and forecast each. A pool may have any size."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Protocol

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.scores import T
from fbetacut.core.threshold.forecast import Forecast, forecast
from fbetacut.core.threshold.limits import Limited
from fbetacut.core.threshold.segmenting import OTHERS, Segmenting, key_of, spell_segments
from fbetacut.core.threshold.solver import ratio
from fbetacut.core.threshold.summary import ScoreSummary

MOST_SEGMENTS = 100
# θ̂ rests on the rows that score high, and a segment that expects fewer positives has too few.
MIN_POSITIVES = 10
_SPELLINGS_OF_A_PART = 2000


class SegmentedScores(Protocol):
    def total_by_segment(self, measure: Callable[[Floats, Floats, pd.Series], T]) -> T:
        """The sum over all parts of `measure(log_odds, weights, the segment column's cells)`."""
        ...


@dataclass(frozen=True)
class SegmentedRows:
    log_odds: Floats
    weights: Floats
    cells: pd.Series

    def total_by_segment(self, measure: Callable[[Floats, Floats, pd.Series], T]) -> T:
        return measure(self.log_odds, self.weights, self.cells)


@dataclass(frozen=True)
class Joined:
    parts: Sequence[SegmentedScores]

    def total_by_segment(self, measure: Callable[[Floats, Floats, pd.Series], T]) -> T:
        return reduce(add, (part.total_by_segment(measure) for part in self.parts))


@dataclass(frozen=True)
class Summaries:
    """One for each segment's code."""

    each: list[ScoreSummary]

    def __add__(self, other: "Summaries") -> "Summaries":
        return Summaries([*map(add, self.each, other.each)])


def name_segments(segmenting: Segmenting, rows: SegmentedScores) -> Segmenting:
    """The largest first, each by its commonest spelling."""
    sizes, names = Counter[str](), dict[str, str]()
    for spelling, count in sorted(rows.total_by_segment(_count).items(), key=_largest_first):
        sizes[key := key_of(spelling)] += count
        names.setdefault(key, spelling)
    largest = sorted(sizes.items(), key=_largest_first)[:MOST_SEGMENTS]
    kept = {key: names[key] for key, size in largest if size >= segmenting.min_rows}
    return replace(segmenting, names=kept, thresholds={})


def solve_segments(
    segmenting: Segmenting, rows: SegmentedScores, calibrator: Sigmoid, beta: float
) -> Segmenting:
    """Newton's method for all segments at once. Each θ̂ rises until a pass drops no row."""

    def above(cuts: Floats) -> Floats:
        return rows.total_by_segment(partial(_sum_above, segmenting, calibrator, cuts))

    cuts = np.zeros(len(segmenting.names) + 1)
    sums = above(cuts)
    _, _, totals, positives = sums
    while True:
        count, weights, masses, _ = sums
        steps = [ratio(*each, beta) for each in zip(masses, weights, totals, strict=True)]
        # Without the margin, a tiny β would round θ̂ up to the top score, and flag nobody.
        cuts = np.maximum(cuts, np.array(steps) * (1 - 1e-13))
        if np.array_equal((sums := above(cuts))[0], count):
            break
    found = zip(segmenting.names, cuts, positives, totals, strict=False)
    thresholds = {key: float(cut) for key, cut, n, total in found if n >= MIN_POSITIVES and total}
    return replace(segmenting, thresholds=thresholds)


def summarise_segments(
    segmenting: Segmenting,
    rows: SegmentedScores,
    calibrator: Sigmoid,
    common: Limited,
    mean_weight: float | None,
) -> list[ScoreSummary]:
    """By code, each at the threshold that its rows get."""
    measure = partial(_summarise, segmenting, calibrator, common, mean_weight)
    return rows.total_by_segment(measure).each


def forecast_segment(
    summary: ScoreSummary, calibrator: Sigmoid, correction: Sigmoid, beta: float, seed: int
) -> Forecast:
    """η̂ is calibrated over all rows, and may need a `correction` in one segment."""
    onto = np.array([[calibrator.slope, 0], [calibrator.intercept, 1]])
    slope, intercept = onto @ [correction.slope, correction.intercept]
    covariance = onto @ correction.covariance @ onto.T
    own = Sigmoid(slope, intercept, covariance.tolist())
    mass = summary.weights * own(summary.mean(summary.weighted_log_odds))
    return forecast(own, replace(summary, mass=mass), 0.0, beta, seed)


def _largest_first(item: tuple[str, int]) -> tuple[int, str]:
    return -item[1], item[0]


def _count(log_odds: Floats, weights: Floats, cells: pd.Series) -> Counter[str]:
    """A column of ids must not fill the memory, so only a part's commonest count."""
    positions, spellings = spell_segments(cells)
    counts = Counter[str]()
    for spelling, count in zip(spellings, np.bincount(positions).tolist(), strict=True):
        counts[spelling] += count
    return Counter({name: n for name, n in counts.most_common(_SPELLINGS_OF_A_PART) if n > 1})


def _sum_above(
    segmenting: Segmenting,
    calibrator: Sigmoid,
    cuts: Floats,
    log_odds: Floats,
    weights: Floats,
    cells: pd.Series,
) -> Floats:
    """By code, of the rows above its cut: their number, weight, weighted and plain scores."""
    scores, codes = calibrator(log_odds), segmenting.codes(cells)
    flags = scores > cuts[codes]
    terms = (flags, flags * weights, flags * weights * scores, flags * scores)
    return np.array([np.bincount(codes, term, len(cuts)) for term in terms], np.float64)


def _summarise(
    segmenting: Segmenting,
    calibrator: Sigmoid,
    common: Limited,
    mean_weight: float | None,
    log_odds: Floats,
    weights: Floats,
    cells: pd.Series,
) -> Summaries:
    codes, found = segmenting.codes(cells), []
    for code, key in enumerate([*segmenting.names, OTHERS]):
        own = codes == code
        cut = common.thresholds(mean_weight * weights[own] if mean_weight else None)
        cut = segmenting.thresholds.get(key, cut)
        found.append(ScoreSummary.of(calibrator, cut, log_odds[own], weights[own]))
    return Summaries(found)
