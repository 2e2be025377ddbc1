"""What a study found. Every interval is at 90%, from resampling the repeats."""

from dataclasses import dataclass

from fbetacut.core.theory.cell import Cell

AGREEMENT = 0.15


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Decay:
    """Mean excess by number of labels. `slope` is fitted to the sizes where it is above 0."""

    labels: list[int]
    excess: list[Estimate]
    slope: Estimate | None


@dataclass(frozen=True)
class Rate:
    """Questions 1 and 3: the same samples, cut at the exact root and where bisection stopped."""

    cell: Cell
    exact: Decay
    rough: Decay
    rough_over_exact: Estimate | None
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
    excess: Estimate
    threshold_error: Estimate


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
class Comparison:
    """Question 4: the default estimator and the local polynomial, on the same samples."""

    cell: Cell
    lightgbm: Decay
    local: Decay
    lightgbm_over_local: Estimate | None


@dataclass(frozen=True)
class Answers:
    rates: list[Rate]
    pools: list[PoolEffect]
    comparisons: list[Comparison]

    def metrics(self) -> dict[str, float]:
        """One headline figure for each cell and question; an undefined one is left out."""
        found: dict[str, float | Estimate | None] = {}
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
            name: figure.value if isinstance(figure, Estimate) else figure
            for name, figure in found.items()
            if figure is not None
        }
