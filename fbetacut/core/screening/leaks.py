"""Find columns that were filled in or changed after the outcome, and so give the label away."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.sample import Sample
from fbetacut.core.screening.neighbours import some_of
from fbetacut.core.screening.ranks import rank_in_pool

_MOST_ROWS, _MOST_POOL_ROWS = 4000, 2000
_TELLING_AUC = 0.9
_CLEAR = 3.0
_MIN_ROWS, _MIN_TELLING_ROWS = 50, 10
_PURE = 0.9
_NEARLY_ALL, _SOME = 0.9, 0.15
# The pool lacks the telling values if it has less than this share of as many as the labeled rows.
_LACKING = 0.03

Region = Callable[[Floats], Flags]


@dataclass(frozen=True)
class Leak:
    """Without `is_proven`, the column may just be very good."""

    column: str
    evidence: str
    is_proven: bool

    def warning(self) -> str:
        return (
            f"Column {self.column!r} all but gives the label away: {self.evidence}. Drop it, "
            "unless it is known when rows are scored (trusted_columns)."
        )


def find_leaks(sample: Sample, pool: Floats | None, skipped: Collection[str]) -> list[Leak]:
    """One for each column at most."""
    if len(sample) < _MIN_ROWS or np.bincount(sample.labels).min() < _MIN_TELLING_ROWS:
        return []
    found: dict[str, Leak] = {}
    for position, feature in enumerate(sample.features.contract.features):
        if feature.column in skipped:
            continue
        column, theirs = sample.features.matrix[:, position], None
        if pool is not None:
            theirs = pool[:, position]
        for evidence, is_proven in _signs(column, sample.labels, feature.is_categorical, theirs):
            if feature.column not in found or is_proven > found[feature.column].is_proven:
                found[feature.column] = Leak(feature.column, evidence, is_proven)
    if pool is not None and not any(leak.is_proven for leak in found.values()):
        found |= {
            n: Leak(n, why, True) for n, why in _unset_in_pool(sample, pool) if n not in skipped
        }
    return [*found.values()]


def _signs(
    column: Floats, labels: Flags, is_category: bool, pool: Floats | None
) -> Iterator[tuple[str, bool]]:
    for own, name in ((labels, "positives"), (~labels, "negatives")):
        for region, is_marker in _regions(column, own, is_category):
            inside = region(column)
            hits, strays = int(np.sum(inside & own)), int(np.sum(inside & ~own))
            if hits < _MIN_TELLING_ROWS or hits < _PURE * (hits + strays):
                continue
            share, stray_share = hits / own.sum(), strays / np.sum(~own)
            is_whole = share >= _NEARLY_ALL and stray_share <= 0.02
            is_part = is_marker and own.mean() <= 0.75 and share >= _SOME
            evidence = f"it marks {hits:,} of the {own.sum():,} {name} and {strays:,} other rows"
            if pool is not None and (is_whole or is_part):
                expected, met = inside.mean() * len(pool), int(region(pool).sum())
                if expected >= _MIN_TELLING_ROWS and met <= _LACKING * expected * is_marker:
                    yield f"{evidence}, but {met:,} of {len(pool):,} rows of the pool", True
            # An honest column errs now and then. Without a pool to vouch for it, less is enough.
            least = 0.5 if pool is None and own.mean() <= 0.5 else 0.99
            is_exact = is_marker and stray_share <= 0.002 and share >= least and hits >= 20
            if is_exact or (is_whole and (is_marker or not strays)):
                yield evidence, bool(is_exact)


def _regions(column: Floats, own: Flags, is_category: bool) -> Iterator[tuple[Region, bool]]:
    """Values that one class may have to itself, and whether they mark it outright.

    The far end of a measurement does not: that is what a good feature looks like.
    """
    if is_category:
        levels, level, sizes = np.unique(
            np.nan_to_num(column, nan=-1), return_inverse=True, return_counts=True
        )
        levels = levels[(np.bincount(level, own) >= _PURE * sizes) & (sizes >= 5)]
        yield (lambda values: np.isin(np.nan_to_num(values, nan=-1), levels)), True
    others = np.sort(column[~own])  # gaps come last
    usual = others[len(others) // 2]

    def is_unusual(values: Floats) -> Flags:
        return ~np.isnan(values) if np.isnan(usual) else values != usual

    if is_unusual(others).mean() <= 0.05:
        yield is_unusual, True
    elif not is_category:
        yield np.isnan, True
        if len(filled := column[own & ~np.isnan(column)]):
            low, high = np.quantile(filled, [0.08, 0.92], method="nearest")
            yield (lambda values: values >= low), False
            yield (lambda values: values <= high), False


def _unset_in_pool(sample: Sample, pool: Floats) -> Iterator[tuple[str, str]]:
    """Each column by which the pool holds only negatives, with the evidence.

    By the other columns, it holds as many positives as ever.
    """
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
    ranks = scipy.stats.rankdata(filled, axis=0) / len(rows)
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
        if (
            not is_lacking
            or scipy.stats.ks_2samp(ours[~labels], theirs, method="asymp").pvalue < 0.01
        ):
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
