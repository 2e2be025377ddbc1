"""Draw the decisions whose labels say most about the F-score that a live model reaches."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.labeling import priority
from fbetacut.core.threshold.metrics import measure

# The sample is there to catch a model that is wrong, so no score is taken quite at its word.
_DOUBT = 0.2


def doubted(scores: Floats) -> Floats:
    return ((1 - _DOUBT) * scores + _DOUBT * scores.mean()).clip(1e-6, 1 - 1e-6)


@dataclass(frozen=True)
class Queue:
    """`order` holds the positions of the decisions that may be drawn, in their turn."""

    sizes: Floats
    priorities: Floats
    order: Indices

    @classmethod
    def of(cls, decisions: pd.DataFrame, is_free: Flags, beta: float, *seeds: int) -> Self:
        """A row's size is how far its label can move F, times how unsure that label is."""
        scores, weights = (decisions[name].to_numpy(float) for name in ("score", "weight"))
        flags = decisions["flag"].to_numpy() == 1
        fscore = np.clip(measure(flags, scores, weights, beta).fscore or 0, 0.1, 0.9)
        effect, chance = np.abs((1 + beta**2) * flags - beta**2 * fscore), doubted(scores)
        sizes = weights * effect * np.sqrt(chance * (1 - chance))
        priorities = sizes / priority.uniform(decisions["key"].to_numpy(), *seeds)
        free = np.flatnonzero(is_free & (sizes > 0))
        return cls(sizes, priorities, free[np.argsort(-priorities[free])])

    def draw(self, contents: Hashes, count: int) -> tuple[Indices, Floats]:
        """Places in the queue, and every decision's chance. `contents` tell copies among the first
        rows of the queue. Only one of them is drawn, and it stands for those that were passed over.
        """
        firsts = np.flatnonzero(~pd.Index(contents).duplicated())
        end = firsts[count] if len(firsts) > count else len(contents)
        following = self.priorities[self.order[end]] if end < len(self.order) else 0
        chances, drawn = priority.chances(self.sizes, following), firsts[:count]
        chances[self.order[drawn]] /= pd.Series(contents[:end]).value_counts()[contents[drawn]]
        return drawn, chances
