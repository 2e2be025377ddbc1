"""Find a measurement that changes after the outcome, such as a count of calls.

By that column the pool holds only negatives, and by the others as many positives as ever.
"""

from collections.abc import Iterator

import numpy as np
from scipy.stats import ks_2samp, rankdata

from fbetacut.core.base.arrays import Floats
from fbetacut.core.model.sample import Sample
from fbetacut.core.screening.neighbours import some_of
from fbetacut.core.screening.ranks import rank_in_pool

_MOST_ROWS, _MOST_POOL_ROWS = 4000, 2000
_TELLING_AUC = 0.9
_CLEAR = 3.0


def unset_in_pool(sample: Sample, pool: Floats) -> Iterator[tuple[str, str]]:
    """Each such column, with the evidence."""
    rows, pool = some_of(len(sample), _MOST_ROWS), pool[some_of(len(pool), _MOST_POOL_ROWS)]
    matrix, labels, contract = (
        sample.features.matrix[rows],
        sample.labels[rows],
        sample.features.contract,
    )
    if (
        len(contract.features) < 2
        or min(labels.sum(), labels.mean() * len(pool)) < 20
        or labels.all()
    ):
        return
    filled = np.nan_to_num(matrix, nan=-np.inf)
    ranks = rankdata(filled, axis=0) / len(rows)
    aucs = 0.5 + ranks[labels].mean(axis=0) - ranks[~labels].mean(axis=0)
    for position in np.flatnonzero(np.abs(aucs - 0.5) > _TELLING_AUC - 0.5):
        sign = np.sign(aucs[position] - 0.5)
        ours, theirs = (
            sign * filled[:, position],
            sign * np.nan_to_num(pool[:, position], nan=-np.inf),
        )
        usual = np.quantile(ours[labels], 0.5, method="lower")
        by_negatives = np.mean(ours[~labels] >= usual)
        is_lacking = (
            np.mean(theirs >= usual) - by_negatives < (np.mean(ours >= usual) - by_negatives) / 5
        )
        if not is_lacking or ks_2samp(ours[~labels], theirs, method="asymp").pvalue < 0.01:
            continue
        kept = np.arange(matrix.shape[1]) != position
        categorical = [int(kept[:i].sum()) for i in contract.categorical if kept[i]]
        groups = np.arange(len(rows)) if sample.groups is None else sample.groups[rows]
        found = rank_in_pool(
            matrix[:, kept],
            labels,
            np.ones(len(rows)),
            groups,
            pool[:, kept],
            np.ones(len(pool)),
            categorical,
        )
        # The pool's mean rank is a half. Were it all negatives, theirs would be too.
        negatives, positives = found.shares[~labels].mean(), found.shares[labels].mean()
        rate = (0.5 - negatives) / max(positives - negatives, 1e-9)
        is_clear = (0.5 - negatives) > _CLEAR * found.mean_error
        if is_clear and rate > 0.6 * labels.mean():
            why = "it tells the classes apart, but in the pool every row has a negative's values"
            yield contract.features[position].column, why
