"""Choose the alerts that fit a count."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fbetacut.core.arrays import Indices


def best_alerts(chunks: Iterable[pd.DataFrame], count: int) -> Indices:
    """The positions of the `count` flagged rows with the highest `score`, over all the chunks.

    Among equal scores each row's `key` decides, so the order of the rows has no say.
    """
    best, start = None, 0
    for chunk in chunks:
        chunk = chunk.set_axis(range(start, start := start + len(chunk)))
        rivals = pd.concat([best, chunk.loc[chunk["flag"] == 1, ["score", "key"]]])
        best = rivals.sort_values(["score", "key"], ascending=False, kind="stable")[:count]
    return np.empty(0, np.intp) if best is None else np.sort(best.index.to_numpy())
