"""Draw the decisions whose labels say most about the F-score that a live model reaches."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.labeling import priority

# The sample is there to catch a model that is wrong, so no score is taken quite at its word.
_DOUBT = 0.2
_ROWS_A_STEP = 250_000


def doubted(scores: Floats, mean: float) -> Floats:
    return ((1 - _DOUBT) * scores + _DOUBT * mean).clip(1e-6, 1 - 1e-6)


@dataclass(frozen=True)
class Queue:
    """`order` holds the positions of the decisions that may be drawn, in their turn.

    `priorities` follows `order`, and `sizes` the decisions.
    """

    sizes: np.ndarray
    priorities: Floats
    order: Indices

    @classmethod
    def of(
        cls, decisions: pd.DataFrame, is_free: Flags, beta: float, *seeds: int, most: int = 10**6
    ) -> Self:
        """A row's size is how far its label can move F, times how unsure that label is.

        Of a long queue, only the `most` that can be drawn are kept, and one more.
        """
        steps = [slice(at, at + _ROWS_A_STEP) for at in range(0, len(decisions), _ROWS_A_STEP)]
        mass, hits, flagged, total = np.sum([_sums(decisions[step]) for step in steps], axis=0)
        fscore = np.clip((1 + beta**2) * hits / (beta**2 * mass + flagged or 1), 0.1, 0.9)
        sizes, order, priorities = (
            np.empty(len(decisions), np.float32),
            np.empty(0, np.intp),
            np.empty(0),
        )
        for step in steps:
            rows = decisions[step]
            chance = doubted(rows["score"].to_numpy(float), total / len(decisions))
            effect = np.abs((1 + beta**2) * rows["flag"].to_numpy(float) - beta**2 * fscore)
            sizes[step] = own = rows["weight"].to_numpy() * effect * np.sqrt(chance * (1 - chance))
            free = np.flatnonzero(is_free[step] & (own > 0))
            own = own[free] / priority.uniform(rows["key"].to_numpy()[free], *seeds)
            order, priorities = np.append(order, step.start + free), np.append(priorities, own)
            best = np.argsort(-priorities)[: most + 1]
            order, priorities = order[best], priorities[best]
        return cls(sizes, priorities, order)

    def draw(self, contents: Hashes, count: int) -> tuple[Indices, Floats]:
        """Places in the queue, and every decision's chance. `contents` tell copies among the first
        rows of the queue. Only one of them is drawn, and it stands for those that were passed over.
        """
        firsts = np.flatnonzero(~pd.Index(contents).duplicated())
        end = firsts[count] if len(firsts) > count else len(contents)
        following = float(self.priorities[end]) if end < len(self.order) else 0
        chances, drawn = priority.chances(self.sizes, following), firsts[:count]
        chances[self.order[drawn]] /= (
            pd.Series(contents[:end]).value_counts()[contents[drawn]].to_numpy()
        )
        return drawn, chances


def _sums(rows: pd.DataFrame) -> list[float]:
    """The expected positives and hits, the flags, and the plain sum of the scores."""
    scores, flags, weights = (rows[name].to_numpy(float) for name in ("score", "flag", "weight"))
    return [weights @ scores, (weights * flags) @ scores, weights @ flags, scores.sum()]
