"""What a study found: means and slopes of its trials, with 90% intervals from resampling."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from fbetacut.core.base.arrays import Floats
from fbetacut.core.theory.cell import Cell
from fbetacut.core.theory.trials import TrialResult

AGREEMENT = 0.15
_RESAMPLES = 2000


@dataclass(frozen=True)
class StudyEstimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Decay:
    """Mean excess by number of labels. `slope` is fitted to the sizes where it is above 0."""

    labels: list[int]
    excess: list[StudyEstimate]
    slope: StudyEstimate | None


@dataclass(frozen=True)
class Rate:
    """Questions 1 and 3: the same samples, cut at the exact root and where bisection stopped."""

    cell: Cell
    exact: Decay
    rough: Decay
    rough_over_exact: StudyEstimate | None
    bisection_steps: list[int]
    flawless_share: list[float]
    local_slopes: list[float | None]

    @property
    def agrees(self) -> bool | None:
        if self.cell.theory is None or self.exact.slope is None:
            return None
        return abs(self.exact.slope.value - self.cell.theory) <= AGREEMENT


@dataclass(frozen=True)
class CutQuality:
    excess: StudyEstimate
    threshold_error: StudyEstimate


@dataclass(frozen=True)
class PoolEffect:
    """Question 2: one η̂, cut by pools of N = ratio × n rows, at θ*, and by tuning on labels."""

    cell: Cell
    labels: int
    ratios: list[float]
    pools: list[CutQuality]
    true: CutQuality
    tuned: CutQuality

    def over_true(self, cut: CutQuality) -> float | None:
        """A cut's excess as a multiple of that at θ*, unless there is none at θ*."""
        return cut.excess.value / self.true.excess.value if self.true.excess.value else None


@dataclass(frozen=True)
class LearnerComparison:
    """Question 4: the default estimator and the local polynomial, on the same samples."""

    cell: Cell
    lightgbm: Decay
    local: Decay
    lightgbm_over_local: StudyEstimate | None


@dataclass(frozen=True)
class Answers:
    rates: list[Rate]
    pools: list[PoolEffect]
    comparisons: list[LearnerComparison]

    def metrics(self) -> dict[str, float]:
        """One headline figure for each cell and question; an undefined one is left out."""
        found: dict[str, float | StudyEstimate | None] = {}
        for rate in self.rates:
            key = rate.cell.key
            found |= {f"slope/{key}": rate.exact.slope, f"theory/{key}": rate.cell.theory}
            found[f"bisection_slope/{key}"] = rate.rough.slope
        for effect in self.pools:
            cuts = {f"pool_{r:g}n": cut for r, cut in zip(effect.ratios, effect.pools, strict=True)}
            for name, cut in (cuts | {"true": effect.true, "tuned": effect.tuned}).items():
                found[f"excess/{effect.cell.key}/n{effect.labels}/{name}"] = cut.excess
        for comparison in self.comparisons:
            found[f"lightgbm_over_local/{comparison.cell.key}"] = comparison.lightgbm_over_local
        return {
            name: figure.value if isinstance(figure, StudyEstimate) else figure
            for name, figure in found.items()
            if figure is not None
        }


@dataclass(frozen=True)
class Means:
    """The mean over repeats at each size: as observed in row 0, then once for each resample."""

    labels: list[int]
    repeats: int
    draws: Floats

    @classmethod
    def of(cls, outcomes: pd.DataFrame, column: str = "excess") -> Self:
        values = outcomes.pivot(index="labels", columns="repeat", values=column)
        sizes, repeats = values.shape
        # A fixed seed resamples two methods' repeats alike, which keeps their ratio paired.
        random = np.random.default_rng(0)
        counts = random.multinomial(repeats, np.full(repeats, 1 / repeats), (_RESAMPLES + 1, sizes))
        counts[0] = 1
        return cls(values.index.tolist(), repeats, (counts * values.to_numpy()).mean(axis=2))

    def estimates(self) -> list[StudyEstimate]:
        return [self._estimate(column) for column in self.draws.T]

    def decay(self) -> Decay:
        return Decay(self.labels, self.estimates(), self._slope())

    def over(self, other: Self) -> StudyEstimate | None:
        """The geometric mean over sizes of the ratio to the other's means.

        None where a mean is 0: leaving that size out would hide the clearest win or loss.
        """
        if not (self.draws[0].all() and other.draws[0].all()):
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._estimate(np.exp(np.log(self.draws / other.draws).mean(axis=1)))

    def _slope(self) -> StudyEstimate | None:
        if (kept := self.draws[0] > 0).sum() < 2:
            return None
        centred = np.log(self.labels)[kept] - np.log(self.labels)[kept].mean()
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._estimate(np.log(self.draws[:, kept]) @ centred / (centred @ centred))

    def _estimate(self, draws: Floats) -> StudyEstimate:
        """A resample in which some mean is 0 has no logarithm, and is passed over."""
        # Plain percentiles are too narrow for few repeats; these match Student's interval.
        spare = self.repeats - 1
        tail = special.ndtr(special.stdtrit(spare, 0.05) * math.sqrt(self.repeats / spare))
        low, high = np.quantile(draws[np.isfinite(draws)], [tail, 1 - tail])
        return StudyEstimate(float(draws[0]), float(low), float(high))


def as_table(outcomes: Iterable[TrialResult]) -> pd.DataFrame:
    return pd.DataFrame(list(outcomes), columns=TrialResult._fields)


def summarise(outcomes: pd.DataFrame, cells: Sequence[Cell]) -> Answers:
    rates, pools, comparisons = [], [], []
    for cell in cells:
        own = outcomes[outcomes["cell"] == cell.key]
        methods = dict(list(own.groupby("method")))
        if "exact" in methods:
            rates.append(_rate(cell, methods["exact"], methods["bisection"]))
        if "pool" in methods:
            pools += _pool_effects(cell, methods["pool"], methods["true"], methods["tuned"])
        if "lightgbm" in methods:
            lightgbm, local = Means.of(methods["lightgbm"]), Means.of(methods["local"])
            ratio = lightgbm.over(local)
            comparisons.append(LearnerComparison(cell, lightgbm.decay(), local.decay(), ratio))
    return Answers(rates, pools, comparisons)


def _rate(cell: Cell, exact_rows: pd.DataFrame, rough_rows: pd.DataFrame) -> Rate:
    exact, rough = Means.of(exact_rows), Means.of(rough_rows)
    local_slopes = [
        math.log(after / before) / math.log(more / fewer) if before > 0 and after > 0 else None
        for (fewer, before), (more, after) in pairwise(
            zip(exact.labels, exact.draws[0], strict=True)
        )
    ]
    return Rate(
        cell,
        exact.decay(),
        rough.decay(),
        rough.over(exact),
        bisection_steps=rough_rows.groupby("labels")["bisection_steps"].max().tolist(),
        flawless_share=(exact_rows["excess"] == 0).groupby(exact_rows["labels"]).mean().tolist(),
        local_slopes=local_slopes,
    )


def _pool_effects(
    cell: Cell, pool: pd.DataFrame, true: pd.DataFrame, tuned: pd.DataFrame
) -> list[PoolEffect]:
    ratios = sorted(set(pool["pool_ratio"]))
    by_ratio = [_qualities(pool[pool["pool_ratio"] == ratio]) for ratio in ratios]
    by_size = zip(
        sorted(set(pool["labels"])), _qualities(true), _qualities(tuned), *by_ratio, strict=True
    )
    return [
        PoolEffect(cell, labels, ratios, pools, at_true, at_tuned)
        for labels, at_true, at_tuned, *pools in by_size
    ]


def _qualities(outcomes: pd.DataFrame) -> list[CutQuality]:
    columns = (Means.of(outcomes, name).estimates() for name in ("excess", "threshold_error"))
    return [CutQuality(*pair) for pair in zip(*columns, strict=True)]
