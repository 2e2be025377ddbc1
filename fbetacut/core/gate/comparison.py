"""Two rules on the same labeled rows: the difference in F, with a paired 90% interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.logistic import fit_logistic
from fbetacut.core.folds import has_both_classes
from fbetacut.core.probability.calibration import finite_log_odds
from fbetacut.core.sample import Sample
from fbetacut.core.threshold.intervals import bootstrap
from fbetacut.core.threshold.metrics import measure

Standing = Literal["better", "as_good", "worse", "unsure"]


@dataclass(frozen=True)
class Comparison:
    """`low` and `high` bound `fscore - rival_fscore`. `worse` holds the segments shown to be so."""

    rows: int
    fscore: float
    rival_fscore: float
    low: float
    high: float
    worse: Mapping[str, "Comparison"] = field(default_factory=dict)

    @property
    def gain(self) -> float:
        return self.fscore - self.rival_fscore

    @property
    def hidden_loss(self) -> float:
        """The largest loss that these rows do not rule out."""
        return max(-self.low, 0.0)

    def standing(self, tolerance: float) -> Standing:
        if self.low > 0:
            return "better"
        if self.low >= -tolerance:
            return "as_good"
        return "worse" if self.high < 0 else "unsure"


def compare(
    flags: Flags, rival: Flags, sample: Sample, rows: Indices, beta: float, tail: float = 0.05
) -> Comparison:
    """`flags` and `rival` are for `rows` of the sample. Groups are resampled whole.

    `tail` is the chance that lies beyond each bound.
    """
    labels, weights = sample.labels[rows], sample.weights[rows]
    groups = sample.groups_of(rows)
    units = len(rows) if groups is None else len(np.unique(groups))
    ours, theirs = (
        (measure(rule, labels, weights, beta).fscore or 0.0) if weights.any() else 0.0
        for rule in (flags, rival)
    )
    if units < 2 or not weights[labels].any():
        return Comparison(len(rows), ours, theirs, -1.0, 1.0)

    draws, rival_draws = bootstrap([flags, rival], labels, weights, groups, beta)
    variance = np.nanvar(draws["fscore"] - rival_draws["fscore"]) * units / (units - 1)
    # Rules that happen to agree on a few rows are not proven equal: allow for two rows more on
    # which they differ. One such row moves F by about this much.
    one_row = (1 + beta**2) / 2 * weights.mean() / (weights @ (beta**2 * labels + (flags | rival)))
    margin = float(stdtrit(units - 1, 1 - tail) * np.sqrt(variance + 2 * one_row**2))
    gain = ours - theirs
    return Comparison(len(rows), ours, theirs, max(gain - margin, -1.0), min(gain + margin, 1.0))


def steadied(
    found: Comparison,
    rules: Sequence[Flags],
    scores: Floats,
    sample: Sample,
    rows: Indices,
    beta: float,
) -> Comparison:
    """The same comparison with less noise, for rows of very unequal weight.

    A few heavy rows would decide it. So each label gives way to its chance, fitted on both models'
    `scores` (rows × 2). The interval keeps the width that the labels themselves give it.
    """
    labels, weights = sample.labels[rows], sample.weights[rows]
    if not has_both_classes(labels) or not weights[labels].any():
        return found
    log_odds = finite_log_odds(scores)
    chances = fit_logistic(log_odds, labels, freedom=10).predict_proba(log_odds)[:, 1]
    ours, theirs = (measure(rule, chances, weights, beta).fscore or 0.0 for rule in rules)
    change = ours - theirs - found.gain
    low, high = max(found.low + change, -1.0), min(found.high + change, 1.0)
    return replace(found, rival_fscore=found.rival_fscore - change, low=low, high=high)
