"""What a version was trained on, so that it is never judged on a row that it has seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats, Indices, sums_by
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.features import values
from fbetacut.core.features.encoded import Features
from fbetacut.core.learners.own_scores import OwnScorer
from fbetacut.core.probability.eta import Eta, FittedEta
from fbetacut.core.sample import Sample

# How far the labels of equal ids correlate. With less, the ids now stand for other rows.
_SAME_ROWS = 0.7


@dataclass(frozen=True)
class SeenRows:
    """A version's view of some labeled rows.

    `scores` were each made without that row, and are NaN where there is no such score. A row is
    `related` if it is not `seen` itself, but its id or group was. A `seen` row is `flattered` if
    the version's folds had a copy or a relative of it on their other side, and then has no score.
    It is `rescored` if the user's own score for it is no longer the one that the version had.
    """

    scores: Floats
    seen: Flags
    related: Flags
    relabeled: Flags
    flattered: Flags
    rescored: Flags


@dataclass(frozen=True)
class TrainingRows:
    """One entry for each training row: hashes stand for its features, and for its id or group.

    Rows are recognised by their features, since ids may be missing or be used again for others.
    """

    keys: Hashes
    owners: Hashes
    labels: Flags
    scores: Floats
    latest_time: float = np.nan
    is_grouped: bool = False

    @classmethod
    def of(cls, fitted: FittedEta, roles: Mapping[str, str]) -> Self:
        sample = fitted.out_of_fold.sample
        return cls(
            _keys(sample.features, sample.labels),
            owners_of(sample.features.frame, roles),
            sample.labels,
            fitted.held_out_scores,
            np.nan if sample.times is None else float(sample.times.max()),
            sample.groups is not None,
        )

    def recall(self, eta: Eta, sample: Sample, roles: Mapping[str, str]) -> SeenRows:
        """Stored out-of-fold scores for the rows that `eta` learned from, fresh ones otherwise."""
        features = sample.features.under(eta.contract)
        positions, copies = self._find(features, sample, roles)
        seen = positions >= 0
        owners = owners_of(features.frame, roles)
        known = np.isin(owners, self.owners) if len(owners) else np.zeros_like(seen)
        if sample.groups is not None:
            copies = sums_by(sample.groups, copies)[sample.groups]
            known |= copies > 0
        flattered = seen & (copies > 1) & (not self.is_grouped and "group" not in roles)
        scores = np.where(flattered, np.nan, self.scores[positions])
        scores[~seen] = eta.predict(features.take(np.flatnonzero(~seen)))
        recalled = SeenRows(
            scores,
            seen,
            related=known & ~seen,
            relabeled=self._relabeled(features.hashes, sample.labels, positions),
            flattered=flattered,
            rescored=np.zeros_like(seen),
        )
        if not isinstance(eta.scorer, OwnScorer):
            return recalled
        # A rising curve has no edge on the relatives of its rows.
        recalled = replace(recalled, related=np.zeros_like(seen))
        return recalled if "group" in roles else self._by_id(recalled, owners, sample.labels)

    def _by_id(self, recalled: SeenRows, ids: Hashes, labels: Flags) -> SeenRows:
        """Once the user's model has changed, the version answers by the scores that it had."""
        if not (len(ids) and len(self.owners) and (index := pd.Index(self.owners)).is_unique):
            return recalled
        known = (positions := index.get_indexer(ids)) >= 0
        rescored = known & ~recalled.seen
        if not (rescored.any() and _are_alike(self.labels[positions][known], labels[known])):
            return recalled
        is_stale = rescored.sum() > recalled.seen.sum()
        scores = np.where(known, self.scores[positions], np.nan if is_stale else recalled.scores)
        scores[recalled.flattered] = np.nan
        return replace(recalled, scores=scores, seen=recalled.seen | known, rescored=rescored)

    def _relabeled(self, hashes: Hashes, labels: Flags, positions: Indices) -> Flags:
        """Equal rows cannot be told apart. More or fewer of them is no change of any label."""
        seen = positions >= 0
        before = self.labels[positions]
        distinct, sets, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        had_more = np.isin(pd.util.hash_array(distinct + sizes.astype(np.uint64)), self.keys)
        has_lost = [
            np.bincount(sets, seen & (before == label)) > np.bincount(sets, labels == label)
            for label in (False, True)
        ]
        return seen & (before != labels) & (np.logical_or(*has_lost) & ~had_more)[sets]

    def _find(
        self, features: Features, sample: Sample, roles: Mapping[str, str]
    ) -> tuple[Indices, Floats]:
        """Where each row or a copy of it is among ours, or -1, and how many of them are."""
        positions = self._match(features, sample.labels, sample.times, roles)
        if (originals := sample.originals) is None:
            return positions, (positions >= 0).astype(np.float64)
        unmerged = originals.rows.features.under(features.contract)
        found = self._match(unmerged, sample.labels[originals.kept], originals.rows.times, roles)
        through_copies = np.full(len(sample), -1)
        through_copies[originals.kept[found >= 0]] = found[found >= 0]
        copies = sums_by(originals.kept, found >= 0, len(sample))
        return np.where(positions >= 0, positions, through_copies), copies

    def _match(
        self, features: Features, labels: Flags, times: Floats | None, roles: Mapping[str, str]
    ) -> Indices:
        """Equal rows pair up by owner and label, so that those left over are like the new ones.

        Rows that only share one value, such as a score, are others if their owner or time says so.
        """
        distinct, sets, sizes = np.unique(features.hashes, return_inverse=True, return_counts=True)
        ours, theirs = self._equal_to(distinct), pd.DataFrame({"set": sets, "label": labels})
        ways, may_differ = [["label"], []], np.zeros(len(sets), bool)
        if features.contract.is_one_value:
            most = np.maximum(sizes, np.bincount(ours["set"], minlength=len(sizes)))
            may_differ = most[sets] > 1
        if len(self.owners) and len(owners := owners_of(features.frame, roles)):
            ours["owner"], theirs["owner"] = self.owners[ours.index], owners
            ways = [["owner", "label"], ["owner"], *ways]
        if times is not None and "time" in roles:
            theirs = theirs[~(may_differ & (times > self.latest_time))]

        positions = np.full(len(sets), -1)
        for way in ways:
            if "owner" in theirs and "owner" not in way:
                theirs = theirs[~may_differ[theirs.index]]
            pairs = _pairs(ours, theirs, ["set", *way])
            positions[pairs["theirs"]] = pairs["ours"]
            ours, theirs = ours.drop(pairs["ours"]), theirs.drop(pairs["theirs"])
        return positions

    def _equal_to(self, distinct: Hashes) -> pd.DataFrame:
        """Our rows that have one of these hashes, by position: which as `set`, and `label`."""
        index, sizes = pd.Index(self.keys), np.ones(len(distinct), np.intp)
        while (has_more := _find_copy(index, distinct, sizes) >= 0).any():
            sizes[has_more] *= 2
        sets = np.repeat(np.arange(len(distinct)), sizes)
        found = _find_copy(index, distinct[sets], np.arange(len(sets)) - sets.searchsorted(sets))
        rows = pd.DataFrame({"set": sets, "label": self.labels[found]}, found)
        return rows[found >= 0].sort_index()


def _are_alike(one: Flags, other: Flags) -> bool:
    covariance = np.mean(one & other) - one.mean() * other.mean()
    return bool(covariance >= _SAME_ROWS * one.std() * other.std())


def _find_copy(keys: pd.Index, hashes: Hashes, numbers: Indices) -> Indices:
    return keys.get_indexer(pd.util.hash_array(hashes + numbers.astype(np.uint64)))


def _pairs(ours: pd.DataFrame, theirs: pd.DataFrame, on: list[str]) -> pd.DataFrame:
    """The indexes of rows that agree in these columns, each row at most once."""
    one, other = (
        rows[on].assign(turn=rows.groupby(on).cumcount()).reset_index(names=name)
        for rows, name in ((ours, "ours"), (theirs, "theirs"))
    )
    return one.merge(other, on=[*on, "turn"])


def _keys(features: Features, labels: Flags) -> Hashes:
    """Equal rows are numbered in the order of their labels, so the table's order has no say."""
    order = np.lexsort([labels, features.hashes])
    hashes, copies = features.hashes[order], np.empty(len(order), np.uint64)
    copies[order] = np.arange(len(order)) - hashes.searchsorted(hashes)
    return pd.util.hash_array(features.hashes + copies)


def owners_of(frame: pd.DataFrame, roles: Mapping[str, str]) -> Hashes:
    """With a time column, the same id at a later time is a row of its own."""
    owner = roles.get("group") or (None if "time" in roles else roles.get("id"))
    if owner is None or owner not in frame:
        return np.empty(0, dtype=np.uint64)
    return pd.util.hash_pandas_object(values.as_text(frame[owner]), index=False).to_numpy()
