"""Choose the rows whose labels teach a model most: those that it is least sure of.

A part is drawn from all over the table, or no label could ever show that the model is sure of
something wrong. Without a model every row has the same chance.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.labeling import priority
from fbetacut.core.probability.calibration import finite_log_odds

_LEAST_DRAWN, _MOST_DRAWN = 0.1, 0.6
# In log-odds, halfway from the threshold to 0.5. Such rows teach as much as those at the threshold,
# and hold more of a rare class, which steadies the forecast.
_AIM = 0.5
_TINY = 1e-9


@dataclass(frozen=True)
class Chooser:
    """The shortlists of a table's parts, stacked, give the same choice as the whole table does."""

    count: int
    threshold: float | None
    seeds: tuple[int, ...]
    beta: float = 1.0

    @property
    def drawn(self) -> int:
        """The lower F is, the more of the doubt is noise, which no label near the cut resolves."""
        if self.threshold is None:
            return self.count
        fscore = min((1 + self.beta**2) * self.threshold, 1)
        return round(self.count * np.clip(1.5 * (1 - fscore) ** 2, _LEAST_DRAWN, _MOST_DRAWN))

    def rank(self, scores: Floats, keys: Hashes, contents: Hashes) -> pd.DataFrame:
        """`keys` tell rows apart, and `contents` are equal for copies."""
        sizes, distance = np.ones(len(keys)), np.zeros(len(keys))
        if (cut := self.threshold) is not None:
            chance = 0.9 * scores + 0.05 * max(cut, _TINY)
            sizes = np.sqrt(chance * (1 - chance)) * np.where(scores > cut, 1 - cut, cut) + _TINY
            aim = _AIM * finite_log_odds(np.array(cut), _TINY)
            distance = np.abs(finite_log_odds(scores, _TINY) - aim)
        columns = {"score": scores, "key": keys, "content": contents, "size": sizes}
        draws = priority.uniform(keys, *self.seeds)
        return pd.DataFrame(columns | {"distance": distance, "priority": sizes / draws}, copy=False)

    def shortlist(self, ranked: pd.DataFrame) -> Indices:
        """The positions of all rows that `choose` could take, or needs for their chances."""
        return np.union1d(_by_priority(ranked, self.count + 1), self._nearest(ranked))

    def choose(self, ranked: pd.DataFrame) -> tuple[Indices, Floats]:
        """Positions and their chances, in random order, so that any part is a sample too."""
        count = self.drawn
        queue = _by_priority(ranked, count + 1)
        following = ranked["priority"].iloc[queue[count]] if len(queue) > count else 0
        drawn = ranked.iloc[queue[:count]]
        near = self._nearest(ranked)
        others = ranked.iloc[near]
        is_new = ~(others["content"].isin(drawn["content"]) | others["key"].isin(drawn["key"]))
        rows = np.concatenate([queue[:count], near[is_new.to_numpy()]])[: self.count]
        chances = priority.chances(ranked["size"].to_numpy()[rows], following)
        chances[count:] = chances[np.isin(rows, near[: self.count - count])] = 1
        order = priority.uniform(ranked["key"].to_numpy()[rows], *self.seeds, 1).argsort()
        return rows[order], chances[order]

    def _nearest(self, ranked: pd.DataFrame) -> Indices:
        """Enough to fill the count, even if every drawn row is among them."""
        if self.threshold is None:
            return np.empty(0, np.intp)
        return _first_distinct(ranked, ranked["distance"].to_numpy(), 2 * self.count)


def _by_priority(ranked: pd.DataFrame, count: int) -> Indices:
    return _first_distinct(ranked, -ranked["priority"].to_numpy(), count)


def _first_distinct(ranked: pd.DataFrame, order: Floats, count: int) -> Indices:
    """Ties fall by chance. Only as many rows are sorted as it takes."""
    size, priorities = 2 * count, ranked["priority"].to_numpy()
    while True:
        limit = np.partition(order, size)[size] if size < len(order) else np.inf
        rows = np.flatnonzero(order <= limit)
        rows = rows[np.lexsort([-priorities[rows], order[rows]])]
        for name in ("content", "key"):
            rows = rows[~pd.Index(ranked[name].to_numpy()[rows]).duplicated()]
        if len(rows) >= count or limit == np.inf:
            return rows[:count]
        size *= 8
