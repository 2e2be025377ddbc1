"""What a version was trained on, so that it is never judged on a row that it has seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats, Indices, sums_by
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.features import values
from fbetacut.core.features.encoded import Features
from fbetacut.core.probability.eta import Eta, FittedEta
from fbetacut.core.sample import Sample


@dataclass(frozen=True)
class SeenRows:
    """A version's view of some labeled rows.

    `scores` were each made without that row, and are NaN where there is no such score. A row is
    `related` if it is not `seen` itself, but its id or group was. A `seen` row is `flattered` if
    the version's folds had a copy or a relative of it on their other side, and then has no score.
    """

    scores: Floats
    seen: Flags
    related: Flags
    relabeled: Flags
    flattered: Flags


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
        positions, copies = self._find(features, sample)
        seen = positions >= 0
        owners = owners_of(features.frame, roles)
        known = np.isin(owners, self.owners) if len(owners) else np.zeros_like(seen)
        if sample.groups is not None:
            copies = sums_by(sample.groups, copies)[sample.groups]
            known |= copies > 0
        flattered = seen & (copies > 1) & (not self.is_grouped and "group" not in roles)
        scores = np.where(flattered, np.nan, self.scores[positions])
        scores[~seen] = eta.predict(features.take(np.flatnonzero(~seen)))
        return SeenRows(
            scores,
            seen,
            related=known & ~seen,
            relabeled=self._relabeled(features.hashes, sample.labels, positions),
            flattered=flattered,
        )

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

    def _find(self, features: Features, sample: Sample) -> tuple[Indices, Floats]:
        """Where each row or a copy of it is among ours, or -1, and how many of them are."""
        index = pd.Index(self.keys)
        positions = index.get_indexer(_keys(features, sample.labels))
        if (originals := sample.originals) is None:
            return positions, (positions >= 0) * 1.0
        unmerged = originals.rows.features.under(features.contract)
        keys = _keys(unmerged, sample.labels[originals.kept])
        found = index.get_indexer(keys)
        through_copies = np.full(len(sample), -1)
        through_copies[originals.kept[found >= 0]] = found[found >= 0]
        copies = sums_by(originals.kept, found >= 0, len(sample))
        return np.where(positions >= 0, positions, through_copies), copies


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
