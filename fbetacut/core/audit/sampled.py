"""F, precision and recall of many decisions, from the few that `select` drew with known chances.

A logistic curve, held near the scores, is fitted to the drawn labels and stands in for the missing
ones. The drawn rows' errors, each over its chance, then correct for what the curve cannot follow.
That correction is noisy, so it counts in full only once the sample is large.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit, logit

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.labeling.measuring import doubted
from fbetacut.core.threshold.intervals import Interval

Z_90 = 1.645
MIN_DRAWN = 30
_NEARLY_ALL = 0.9
# Against a change of level, of slope, at the cut, and among the lowest scores.
_PULL_TO_SCORES = np.array([1.0, 3.0, 4.0, 2.0])
# How far the best such curve is taken to be from the truth, in units of the figure.
_MISFIT = 0.015
_BINS_PER_UNIT = 20


@dataclass(frozen=True)
class Draw:
    """One selection: its day, each id's chance by its hash, and the ids that it drew.

    `learners` are the versions that may have been trained on its labels.
    """

    day: int
    chances: pd.Series
    drawn: Hashes
    learners: frozenset[int] = frozenset()


def with_chances(decisions: pd.DataFrame, draws: Iterable[Draw], is_dated: bool) -> pd.DataFrame:
    """With `chance`, that any of the draws brought a row's label, and `drawn`, that one did.

    A sheet is in random order, so one that is half filled halves its chances. A label without a
    date is its id's for good, and also speaks of later decisions on the same ids.

    A version does better on the rows that it has learned from. For its decisions they are `spent`,
    and stand for no row but themselves.
    """
    missed, is_drawn = pd.Series(np.nan, decisions.index), pd.Series(False, decisions.index)
    is_labeled, is_spent = decisions["label"].notna(), pd.Series(False, decisions.index)
    for draw in draws:
        chance = decisions["key"].map(draw.chances)
        is_same = chance.notna().groupby(decisions["day"]).transform("mean") >= _NEARLY_ALL
        chance = chance.where((decisions["day"] <= draw.day) | (is_same & (not is_dated)))
        if draw.learners:
            chance = chance.mask(has_learned := decisions["version"].isin(draw.learners))
            is_spent |= has_learned & decisions["key"].isin(draw.drawn)
        own = chance.notna() & decisions["key"].isin(draw.drawn) & decisions["mature"]
        if not (own & is_labeled).any():
            continue
        filled = decisions["flag"].map(is_labeled[own].groupby(decisions["flag"]).mean())
        chance = chance.where((chance == 1) & ~own, chance * filled.fillna(is_labeled[own].mean()))
        missed = (missed.fillna(1) * (1 - chance)).fillna(missed)
        is_drawn |= own & is_labeled
    if is_spent.any():
        decisions, missed = decisions.assign(spent=is_spent), missed * ~is_spent
    return decisions.assign(chance=1 - missed, drawn=is_drawn) if is_drawn.any() else decisions


@dataclass(frozen=True)
class Estimate:
    value: float
    sd: float

    @property
    def interval(self) -> Interval:
        return max(self.value - Z_90 * self.sd, 0.0), min(self.value + Z_90 * self.sd, 1.0)


@dataclass(frozen=True)
class Sampled:
    """`rows` are the decisions that the figures speak of. One that is undefined is left out."""

    rows: pd.DataFrame
    figures: dict[str, Estimate]
    positive_rate: float

    @classmethod
    def of(cls, decisions: pd.DataFrame, beta: float) -> Self | None:
        """None where too few labels were drawn."""
        if "chance" not in decisions or decisions["drawn"].sum() < MIN_DRAWN:
            return None
        rows = decisions[decisions["chance"].notna() & (decisions["weight"] > 0)]
        is_labeled = rows["label"].notna()
        is_whole = is_labeled.groupby(rows["flag"]).transform("mean") >= _NEARLY_ALL
        if not (is_whole | (rows["chance"] > 0)).all():  # no drawn row of one side came back
            return None
        # Any other label, such as a complaint's, may have come because of what it is.
        chance = rows["chance"].mask(is_whole, 1.0).clip(lower=1e-9)
        label = rows["label"].where(rows["drawn"] | (chance == 1))
        level = (
            logit(doubted(rows["score"].to_numpy(), rows["score"].mean())) * _BINS_PER_UNIT
        ).round() / _BINS_PER_UNIT
        return cls(rows, *_estimate(rows.assign(chance=chance, label=label, level=level), beta))


def _estimate(rows: pd.DataFrame, beta: float) -> tuple[dict[str, Estimate], float]:
    known, curve = rows.dropna(subset="label"), _Curve.fitted(rows[rows["drawn"]])
    squares, is_open = rows["weight"] ** 2, rows["label"].isna()
    terms = {
        "weight": rows["weight"] * is_open,
        "square": squares * is_open,
        "spread": squares * (1 / rows["chance"] - 1),
    }
    bins = pd.DataFrame(terms).groupby([rows["flag"], rows["level"]]).sum().reset_index()
    fitted, flagged = curve(bins), float(rows["weight"] @ rows["flag"])
    flags = np.concatenate([bins["flag"], known["flag"]])
    positives = np.concatenate([bins["weight"] * fitted, known["weight"] * known["label"]])
    errors = known["weight"] * (known["label"] - curve(known)) * (1 / known["chance"] - 1)
    noise, figures = fitted * (1 - fitted), {}
    for name, (on_hits, on_flags, on_positives) in ratio_terms(beta).items():
        if (whole := on_flags * flagged + on_positives * positives.sum()) <= 0:
            continue
        value = on_hits * (positives @ flags) / whole
        effect = (on_hits * flags - on_positives * value) / whole  # of one positive more
        of_bins, of_known = effect[: len(bins)], effect[len(bins) :]
        by_curve = curve.variance(bins, of_bins * bins["weight"].to_numpy() * noise)
        modelled = by_curve + of_bins**2 @ (bins["square"] * noise)
        added = max(of_bins**2 @ (bins["spread"] * noise) - modelled, 0)
        share = _MISFIT**2 / (_MISFIT**2 + added)
        value = float(np.clip(value + share * (of_known @ errors), 0, 1))
        figures[name] = Estimate(value, float(np.sqrt(modelled + share * added)))
    return figures, float(positives.sum() / rows["weight"].sum())


def ratio_terms(beta: float) -> dict[str, tuple[float, float, float]]:
    """Each figure is a × hits / (b × flags + c × positives)."""
    return {"fscore": (1 + beta**2, 1, beta**2), "precision": (1, 1, 0), "recall": (1, 0, 1)}


def of_random_labels(rows: pd.DataFrame, beta: float) -> dict[str, float]:
    """Each figure's standard deviation, where each side's labels are a random sample of it."""
    labeled = rows.dropna(subset="label")
    sides = labeled.groupby("flag")
    share = labeled["flag"].map(sides.size() / rows.groupby("flag").size())
    weights, flags = labeled["weight"] / share, labeled["flag"]
    # Half a label of each class more, or a side without a positive would seem certain.
    rate = (sides["label"].transform("sum") + 0.5) / (sides["label"].transform("size") + 1)
    variances, positives, found = (
        weights**2 * rate * (1 - rate) * (1 - share),
        weights * labeled["label"],
        {},
    )
    for name, (on_hits, on_flags, on_positives) in ratio_terms(beta).items():
        if (whole := on_flags * (weights @ flags) + on_positives * positives.sum()) > 0:
            effect = (
                on_hits * flags - on_positives * on_hits * (positives @ flags) / whole
            ) / whole
            found[name] = float(np.sqrt(effect**2 @ variances))
    return found


@dataclass(frozen=True)
class _Curve:
    centre: Floats
    knee: float
    changes: Floats
    covariance: Floats

    @classmethod
    def fitted(cls, drawn: pd.DataFrame) -> "_Curve":
        centre, knee = drawn[["level", "flag"]].mean().to_numpy(), drawn["level"].quantile(0.25)
        design, levels = _design(drawn, centre, knee), drawn["level"].to_numpy()
        labels = drawn["label"].to_numpy()

        def loss(changes: Floats) -> tuple[float, Floats]:
            margins, pull = levels + design @ changes, _PULL_TO_SCORES * changes
            misfit = np.sum(np.logaddexp(0, margins) - labels * margins)
            return misfit + pull @ changes / 2, design.T @ (expit(margins) - labels) + pull

        changes = scipy.optimize.minimize(loss, np.zeros(design.shape[1]), jac=True).x
        fitted = expit(levels + design @ changes)
        curvature = (design.T * fitted * (1 - fitted)) @ design + np.diag(_PULL_TO_SCORES)
        return cls(centre, knee, changes, np.linalg.inv(curvature).astype(np.float64))

    def __call__(self, rows: pd.DataFrame) -> Floats:
        return expit(
            rows["level"].to_numpy() + _design(rows, self.centre, self.knee) @ self.changes
        )

    def variance(self, rows: pd.DataFrame, effects: Floats) -> float:
        """Of a sum on which each row's log-odds have this effect."""
        gradient = effects @ _design(rows, self.centre, self.knee)
        return float(gradient @ self.covariance @ gradient)


def _design(rows: pd.DataFrame, centre: Floats, knee: float) -> Floats:
    centred = rows[["level", "flag"]].to_numpy(float) - centre
    return np.column_stack([np.ones(len(rows)), centred, (knee - rows["level"]).clip(lower=0)])
