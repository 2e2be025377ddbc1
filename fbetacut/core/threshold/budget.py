"""Choose the alerts that fit a count.

Rows come as frames with `flag`, `gain`, `score`, `key` (a hash of the row) and `subject` (a hash of
what an alert would be about). Among equal rows the key decides, so their order has no say.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Indices
from fbetacut.core.base.hashing import Hashes
from fbetacut.core.base.ranking import numbered, top_rows

NO_ALERTS: Hashes = np.empty(0, np.uint64)
# The highest first. Without weights, the gains are in the order of the scores.
PRIORITY = ["gain", "score", "key"]


def shortlist(chunks: Iterable[pd.DataFrame], budget: int, raised: Hashes) -> pd.DataFrame:
    """The flagged rows that may get an alert, the best first, by position over all the chunks."""
    flagged = (chunk[chunk["flag"] == 1] for chunk in numbered(chunks))
    marked = (rows.assign(is_known=rows["subject"].isin(raised)) for rows in flagged)
    return top_rows(marked, budget, PRIORITY, within="is_known")


def grant(rows: pd.DataFrame, budget: int, raised: Hashes) -> tuple[Indices, Hashes]:
    """The positions that get an alert, and all of the day's alerts after that.

    An alert that was `raised` earlier in the day costs nothing again.
    """
    # Rows about one subject are numbered, so that each is an alert of its own.
    alerts = rows["subject"].to_numpy() + rows.groupby("subject").cumcount().to_numpy(np.uint64)
    is_known = np.isin(alerts, raised)
    is_new = ~is_known & (np.cumsum(~is_known) <= budget - len(raised))
    return np.sort(rows.index[is_known | is_new][:budget]), np.append(raised, alerts[is_new])


def first_alerts(chunks: Iterable[pd.DataFrame], budget: int) -> Indices:
    """The positions that get an alert while none of the day's budget is spent."""
    return grant(shortlist(chunks, budget, NO_ALERTS), budget, NO_ALERTS)[0]
