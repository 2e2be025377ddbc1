"""What a version was trained on, so that it is never judged on a row that it has seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.columns import values
from fbetacut.core.model.eta import Eta, FittedEta
from fbetacut.core.model.sample import Features, Sample


@dataclass(frozen=True)
class Recalled:
    """A version's view of some labeled rows.

    `scores` were each made without that row, and are NaN where there is no such score. A row is
    `related` if it is not `seen` itself, but its id or group was.
    """

    scores: Floats
    seen: Flags
    related: Flags
    relabeled: Flags


@dataclass(frozen=True)
class Experience:
    """One entry for each training row: hashes stand for its features, and for its id or group.

    Rows are recognised by their features, since ids may be missing or be used again for others.
    """

    keys: Hashes
    owners: Hashes
    labels: Flags
    scores: Floats
    latest_time: float = np.nan

    @classmethod
    def of(cls, fitted: FittedEta, roles: Mapping[str, str]) -> Self:
        sample = fitted.out_of_fold.sample
        return cls(
            _keys(sample.features, sample.labels),
            _owners(sample.features.frame, roles),
            sample.labels,
            fitted.held_out_scores,
            np.nan if sample.times is None else float(sample.times.max()),
        )

    def recall(self, eta: Eta, sample: Sample, roles: Mapping[str, str]) -> Recalled:
        """Stored out-of-fold scores for the rows that `eta` learned from, fresh ones otherwise."""
        features = sample.features.under(eta.contract)
        positions = pd.Index(self.keys).get_indexer(_keys(features, sample.labels))
        seen = positions >= 0
        owners = _owners(features.frame, roles)
        known = np.isin(owners, self.owners) if len(owners) else np.zeros_like(seen)
        scores = self.scores[positions]
        scores[~seen] = eta.predict(features.take(np.flatnonzero(~seen)))
        return Recalled(
            scores,
            seen,
            related=known & ~seen,
            relabeled=seen & (self.labels[positions] != sample.labels),
        )


def _keys(features: Features, labels: Flags) -> Hashes:
    """Equal rows are numbered in the order of their labels, so the table's order has no say."""
    order = np.lexsort([labels, features.hashes])
    hashes, copies = features.hashes[order], np.empty(len(order), np.uint64)
    copies[order] = np.arange(len(order)) - hashes.searchsorted(hashes)
    return pd.util.hash_array(features.hashes + copies)


def _owners(frame: pd.DataFrame, roles: Mapping[str, str]) -> Hashes:
    """With a time column, the same id at a later time is a row of its own."""
    owner = roles.get("group") or (None if "time" in roles else roles.get("id"))
    if owner is None or owner not in frame:
        return np.empty(0, dtype=np.uint64)
    return pd.util.hash_pandas_object(values.as_text(frame[owner]), index=False).to_numpy()
