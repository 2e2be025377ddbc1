"""Tell whether a user's scores come from a model that had learned from these very labels.

Such a model is sure of its own rows, and unsure of the pool's. So scores between the negatives' and
the positives' are far commoner in the pool than among the labels. Choosing rows by their label, or
by a high score, changes the mix at one end of the scale, and never does that.
"""

from itertools import product

import numpy as np
import scipy

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.findings import Finding
from fbetacut.core.learners.own_scores import direction
from fbetacut.core.sample import Sample
from fbetacut.core.threshold.solver import MIN_POOL

_TELLING_AUC, _FLAWLESS_AUC = 0.9, 0.9995
_MIN_OF_A_CLASS = 10
_CHANCE_BELOW, _CHANCE_ABOVE = 1e-4, 1e-3
_TIMES_COMMONER = 2
_REMEDY = (
    "Every figure would be flattered. Use labels that the model never saw, or scores made out of "
    "fold, as scikit-learn's cross_val_predict makes them. If it never saw these, list the column "
    "under learning.trusted_columns."
)


def find_seen_labels(sample: Sample, pool: Floats) -> list[Finding]:
    """For a sample whose one feature is the score. `pool` holds some of the pool's scores."""
    [name], scores = sample.features.contract.inputs, sample.features.matrix[:, 0]
    used = ~np.isnan(scores)
    scores, labels, pool = scores[used], sample.labels[used], pool[~np.isnan(pool)]
    if min(labels.sum(), (~labels).sum()) < _MIN_OF_A_CLASS:
        return []
    sign = direction(scores, labels, np.ones(len(scores)))
    scores, pool = sign * scores, sign * pool
    ranks = scipy.stats.rankdata(scores) / len(scores)
    if (auc := 0.5 + ranks[labels].mean() - ranks[~labels].mean()) < _TELLING_AUC:
        return []

    looks = f"The scores in column {name!r} look as if their model had learned from these labels"
    if len(pool) >= MIN_POOL and (gap := _widest_gap(scores, labels, pool)):
        low, high = sorted(sign * edge for edge in gap)
        ours, theirs = (np.mean((each > gap[0]) & (each < gap[1])) for each in (scores, pool))
        evidence = (
            f"{theirs:.1%} of the pool's lie between {low:.6g} and {high:.6g}, where the classes "
            f"meet, but {ours:.1%} of the labeled rows'"
        )
        return [Finding("error", f"{looks}: {evidence}. {_REMEDY}")]
    if auc < _FLAWLESS_AUC:
        return []
    evidence = "they tell the classes apart all but without a mistake"
    if len(pool) < MIN_POOL:
        remedy = f"{_REMEDY} A pool of {MIN_POOL} rows or more could vouch for them too."
        return [Finding("error", f"{looks}: {evidence}. {remedy}")]
    doubt = "The pool's scores are as sure, so make certain that the model saw neither table."
    return [Finding("warning", f"{looks}: {evidence}. {doubt}")]


def _widest_gap(scores: Floats, labels: Flags, pool: Floats) -> tuple[float, float] | None:
    """Bounds between which the pool has clearly more of its rows, against both ends."""
    lows = np.quantile(scores[~labels], [0.8, 0.9, 0.97, 0.99, 1], method="lower")
    highs = np.quantile(scores[labels], [0.5, 0.25, 0.1, 0], method="lower")
    found = []
    for low, high in product(lows, highs):
        ours, theirs = (
            (np.sum(each <= low), np.sum((each > low) & (each < high)), np.sum(each >= high))
            for each in (scores, pool)
        )
        below, above = (_chance(ours[1], theirs[1], ours[end], theirs[end]) for end in (0, 2))
        if below < _CHANCE_BELOW and above < _CHANCE_ABOVE:
            found.append((below, float(low), float(high)))
    return min(found)[1:] if found else None


def _chance(ours: int, theirs: int, our_others: int, their_others: int) -> float:
    """That so few of a range's rows are labeled ones. 1 unless far fewer than elsewhere."""
    if theirs * our_others <= _TIMES_COMMONER * ours * their_others:
        return 1.0
    rows = ours + theirs + our_others + their_others
    return float(scipy.stats.hypergeom.cdf(ours, rows, ours + our_others, ours + theirs))
