"""Tell whether the labeled rows are like the pool's and, if not, in what way.

Rows that were chosen by their features, as flagged rows are, leave η as it is: only their mix is
off, and weights mend that. Rows that were chosen by their label do not.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.cutting.threshold import MIN_POOL
from fbetacut.core.judging.profile import Glimpse
from fbetacut.core.model.sample import Sample
from fbetacut.core.screening.class_rate import fits_by_class_rate
from fbetacut.core.screening.neighbours import some_of
from fbetacut.core.screening.ranks import Ranks, rank_in_pool, tell_apart
from fbetacut.errors import InputError

MIN_POOL_TO_COMPARE = 50
_MIN_ROWS, _MOST_ROWS, _MOST_POOL_ROWS = 20, 6000, 2000
# Chance alone passes each of these in about one table of a thousand, or fewer.
_KOLMOGOROV, _CLEAR = 2.0, 4.0
_TOP = 0.25


@dataclass(frozen=True)
class Mismatch:
    """How labeled rows that score otherwise than the pool's differ from them.

    `is_top_heavy`: like the pool but for extra rows at its top, as verdicts on flagged rows are.
    `began_at_random`: with times, the earliest rows are like the pool, and later ones score high.
    `may_be_by_label`: another class rate explains the pool as well as a choice by features does.
    `is_covered`: most of the pool has labeled rows that look like it.
    """

    is_top_heavy: bool
    began_at_random: bool
    may_be_by_label: bool
    is_covered: bool


def find_mismatch(sample: Sample, pool: Glimpse, negatives_each: float) -> Mismatch | None:
    """`negatives_each` is how many negatives the table has for each positive."""
    if len(sample) < _MIN_ROWS or len(pool) < MIN_POOL_TO_COMPARE:
        return None
    rows, others = some_of(len(sample), _MOST_ROWS), some_of(len(pool), _MOST_POOL_ROWS)
    if is_timed := sample.times is not None:
        rows = rows[np.argsort(np.asarray(sample.times)[rows], kind="stable")]
    matrix, labels, theirs = sample.features.matrix[rows], sample.labels[rows], pool.matrix[others]
    categorical, weights = sample.features.contract.categorical, sample.weights[rows]
    groups = np.arange(len(rows)) if sample.groups is None else sample.groups[rows]
    if len(np.unique(groups)) < 6 or min(weights @ labels, weights @ ~labels) == 0:
        return None
    ranks = rank_in_pool(matrix, labels, weights, groups, theirs, pool.weights[others], categorical)

    is_sorted_by_label = np.count_nonzero(np.diff(labels)) == 1
    is_appended = _late_rows_at_top(ranks.shares, 0.3) > 0 and ranks.excess(_TOP) > 1
    is_appended &= not is_sorted_by_label
    # A poor model flags rows that a better one does not rank high. They are still a kind apart.
    likeness = cache(partial(tell_apart, matrix, theirs, categorical))
    is_appended = is_appended or (is_timed and _narrows(*likeness()))
    has_extra_top = max(map(ranks.excess, (0.03, 0.1, _TOP))) > _CLEAR
    is_flagged = is_appended or (has_extra_top and _is_even_below(ranks))
    is_top_heavy = is_flagged or (has_extra_top and ranks.between(0.85, 1) > 0.45)
    is_higher = ranks.excess(_TOP) > _CLEAR
    differs = is_top_heavy or (is_higher if is_timed else _differs(ranks))
    fits = differs and not is_appended
    fits = fits and fits_by_class_rate(ranks, matrix, labels, theirs, categorical)
    is_round = negatives_each == 1 or (negatives_each in (2, 3, 4, 5) and fits and not is_flagged)
    is_suspect = is_round and (fits or not differs) and len(pool) >= MIN_POOL
    if is_suspect and _may_be_thinned(ranks, labels):
        raise InputError(
            "The labeled rows seem to have been resampled by label: exactly 1 in "
            f"{negatives_each + 1:g} is positive, and the pool looks like fewer. Train on the rows "
            "as they were, or state the pool's share of positives as class_rate, or have it "
            "estimated with prior_correction (both under learning, in a job file)."
        )
    if not differs:
        return None

    covered, within = _overlap(*likeness())
    # Selected rows are a part of what the pool holds. Drift, or a broken feed, takes it elsewhere.
    is_part = within > 0.6
    if is_part and is_higher and not is_appended and covered < (0.33 if is_timed else 0.5):
        raise InputError(
            "The labeled rows are all of a kind that scores high, as flagged rows are: "
            f"{1 - covered:.0%} of the pool has no labeled row like it, so nobody can know how "
            "many positives are missed there. Add labels for about 200 rows drawn at random."
        )
    # Over time every pool differs. The folds and the forecast's interval allow for that.
    if is_timed and not (is_appended or (is_top_heavy and is_part)):
        return None
    return Mismatch(is_top_heavy, is_appended and is_timed, fits and not is_timed, covered >= 0.5)


def _may_be_thinned(ranks: Ranks, labels: Flags) -> bool:
    """A round ratio of the classes seldom comes by chance, so a weak model needs less proof."""
    error = (ranks.noise / 12) ** 0.5
    if_halved = labels.mean() / 2 * (ranks.shares[labels].mean() - ranks.shares[~labels].mean())
    surplus = np.average(ranks.shares, weights=ranks.weights) - 0.5
    return bool(surplus / error > np.clip(0.6 * if_halved / error, 1.2, 2.3))


def _differs(ranks: Ranks) -> bool:
    order = ranks.shares.argsort()
    below = ranks.weights[order].cumsum() / ranks.weights.sum()
    distance = np.abs(below - ranks.shares[order]).max() / ranks.noise**0.5
    return bool(
        distance > _KOLMOGOROV or max(abs(ranks.excess(top)) for top in (0.05, 0.2)) > _CLEAR
    )


def _is_even_below(ranks: Ranks) -> bool:
    """Drift and a change of class rate tilt the whole range. Flagged rows only add to its top."""
    low, middle = ranks.between(0, 0.5) / 0.5, ranks.between(0.55, 0.85) / 0.3
    top = ranks.between(0.93, 1) / 0.07
    return middle <= max(low, 0.01) ** 0.8 * top**0.2 + ranks.noise**0.5 / 2


def _late_rows_at_top(shares: Floats, tolerance: float) -> int:
    """How many last rows rank mostly at the top, if those before them rank evenly. Otherwise 0."""
    if not len(late := np.arange(15, len(shares) - 30)):
        return 0
    total = (shares[::-1] > 1 - _TOP).cumsum()
    after, before = total[late - 1] / late, (total[-1] - total[late - 1]) / (len(shares) - late)
    steps = (after - before) / np.sqrt(_TOP * (1 - _TOP) * (1 / late + 1 / (len(shares) - late)))
    best = steps.argmax()
    early = np.sort(shares[: -late[best]])
    is_even = np.abs(early - np.arange(len(early)) / len(early)).max() < tolerance
    return int(late[best]) if steps[best] > _CLEAR and after[best] > 0.65 and is_even else 0


def _narrows(ours: Floats, theirs: Floats) -> bool:
    """Whether the earliest rows are like the pool, and the later ones like only a part of it.

    Under drift it is the other way round.
    """
    late = _late_rows_at_top(1 - np.sort(theirs).searchsorted(ours) / len(theirs), 0.25)
    return late > 0 and bool(np.mean(ours[-late:] >= np.quantile(theirs, 0.002)) > 0.7)


def _overlap(ours: Floats, theirs: Floats) -> tuple[float, float]:
    """The share of the pool that has labeled rows like it, and the other way round."""
    covered = theirs <= np.sort(ours)[-max(8, len(ours) // 100)]
    return float(covered.mean()), float(np.mean(ours >= np.quantile(theirs, 0.01)))
