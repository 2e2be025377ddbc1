"""Tell whether the labeled rows are like the pool's and, if not, in what way.

Rows that were chosen by their features, as flagged rows are, leave η as it is: only their mix is
off, and weights mend that. Rows that were chosen by their label do not.
"""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import numpy as np

from fbetacut.core.features.encoded import row_hashes
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.sample import Sample
from fbetacut.core.screening.neighbours import some_of
from fbetacut.core.screening.ranks import (
    CLEAR,
    TOP,
    fits_by_class_rate,
    is_even_below,
    is_uneven,
    late_rows_at_top,
    may_be_thinned,
    narrows,
    overlap,
    rank_in_pool,
    rises_later,
    tell_apart,
)
from fbetacut.core.screening.text import text_scores
from fbetacut.core.threshold.solver import MIN_POOL
from fbetacut.errors import InputError

MIN_POOL_TO_COMPARE = 25
_MIN_ROWS, _MOST_ROWS, _MOST_POOL_ROWS = 20, 6000, 2000
# In standard errors. Chance passes it in one table of ten thousand.
_BEYOND_DOUBT = 3.7

HOW_TO_SETTLE = (
    "If rows were kept or dropped by their label, train on them as they were, or state the pool's "
    "share of positives as class_rate, or have it estimated with prior_correction. If they were "
    "chosen by a score or by their columns, set chosen_by_features. In a job file, these stand "
    "under learning."
)


@dataclass(frozen=True, kw_only=True)
class Mismatch:
    """How labeled rows that score otherwise than the pool's differ from them.

    `is_top_heavy`: like the pool but for extra rows at its top, as verdicts on flagged rows are.
    `began_at_random`: with times, the earliest rows are like the pool, and later ones are selected.
    `is_covered`: most of the pool has labeled rows that look like it.
    `may_be_by_label`: another class rate explains the pool as well as a choice by features does.
    `seems_by_label`: it is the likelier of the two, so that no forecast can be trusted.
    `is_by_features`: it is known that they were chosen by their features.
    """

    is_top_heavy: bool
    began_at_random: bool
    is_covered: bool
    may_be_by_label: bool
    seems_by_label: bool = False
    is_by_features: bool = False

    def by_features(self) -> Self:
        return replace(self, may_be_by_label=False, seems_by_label=False, is_by_features=True)


_CHOSEN = Mismatch(is_top_heavy=True, began_at_random=False, is_covered=True, may_be_by_label=False)


def find_mismatch(sample: Sample, pool: Subsample, is_even: bool) -> Mismatch | None:
    """`is_even` says that the table has exactly as many positives as negatives."""
    if len(sample) < _MIN_ROWS or len(pool) < MIN_POOL_TO_COMPARE:
        return None
    rows, others = some_of(len(sample), _MOST_ROWS), some_of(len(pool), _MOST_POOL_ROWS)
    if is_timed := sample.times is not None:
        rows = rows[np.argsort(np.asarray(sample.times)[rows], kind="stable")]
    matrix, labels, theirs = sample.features.matrix[rows], sample.labels[rows], pool.matrix[others]
    if (contract := sample.features.contract).texts:
        scores = text_scores(sample.take(rows), pool.take(others).features(contract))
        matrix, theirs = np.hstack([matrix, scores[0]]), np.hstack([theirs, scores[1]])
    categorical, weights = sample.features.contract.categorical, sample.weights[rows]
    groups = np.arange(len(rows)) if sample.groups is None else sample.groups[rows]
    if len(np.unique(groups)) < 6 or min(weights @ labels, weights @ ~labels) == 0:
        return None
    ranks = rank_in_pool(matrix, labels, weights, groups, theirs, pool.weights[others], categorical)
    likeness = cache(partial(tell_apart, matrix, theirs, categorical))

    late = late_rows_at_top(ranks.shares, 0.3) if ranks.excess(TOP) > 1 else 0
    if is_timed:  # a poor model's flags do not rank high, but are still a kind apart
        is_appended = late > 0 or narrows(*likeness())
    else:  # a file that ends in positives alone was put together by label
        is_appended = late > 0 and not labels[-max(late // 2, 15) :].all()
    # No resampling by label changes which negatives there are.
    is_appended = is_appended or (not is_timed and rises_later(ranks.shares[~labels]))
    has_extra_top = max(map(ranks.excess, (0.03, 0.1, TOP))) > CLEAR
    is_flagged = is_appended or (has_extra_top and is_even_below(ranks))
    is_top_heavy = is_flagged or (has_extra_top and ranks.between(0.85, 1) > 0.45)
    is_higher = ranks.excess(TOP) > CLEAR
    differs = is_top_heavy or (is_higher if is_timed else is_uneven(ranks))

    fits = differs and not is_appended
    fits = fits and fits_by_class_rate(ranks, matrix, labels, theirs, categorical)
    is_balanced = is_even and not is_appended
    is_thinned = fits and not (is_flagged or is_timed) and ranks.surplus > _BEYOND_DOUBT
    if len(pool) >= MIN_POOL and (is_thinned or (is_balanced and may_be_thinned(ranks, labels))):
        return Mismatch(
            is_top_heavy=is_top_heavy,
            began_at_random=False,
            is_covered=True,
            may_be_by_label=True,
            seems_by_label=True,
        )
    if not differs:
        return None

    covered, within = overlap(*likeness(), row_hashes(theirs))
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
    return Mismatch(
        is_top_heavy=is_top_heavy,
        began_at_random=is_appended and is_timed,
        is_covered=covered >= 0.5,
        may_be_by_label=fits and not is_timed,
    )


def mismatch_of_chosen(sample: Sample, pool: Subsample, _: bool) -> Mismatch:
    """`select` is known to choose by features, so only the other rows can be resampled by label."""
    assert sample.labeling.rounds is not None
    rows = np.flatnonzero(sample.labeling.rounds == 0)
    if len(rows) < _MIN_ROWS:
        return _CHOSEN
    others = sample.take(rows)
    is_even = bool(2 * others.labels.sum() == len(others))
    return find_mismatch(others, pool, is_even) or _CHOSEN


def refuse_if_by_label(mismatch: Mismatch | None) -> None:
    if mismatch is not None and mismatch.seems_by_label:
        raise InputError(
            "The labeled rows seem to have been resampled by label: the pool seems to hold fewer "
            f"positives than they do. {HOW_TO_SETTLE}"
        )
