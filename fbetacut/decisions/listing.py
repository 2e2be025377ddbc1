"""A scored batch as a list to work from: ranked, and cut down to the flagged rows."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from fbetacut.core.base.ranking import numbered
from fbetacut.core.threshold.budget import PRIORITY
from fbetacut.decisions.batch import ScoredRows
from fbetacut.partitions.sorting import sort_frames
from fbetacut.schemas.settings.listing import ListSettings


def listed(batch: ScoredRows, settings: ListSettings) -> Iterator[pd.DataFrame]:
    """In the input's order, but for flagged rows alone with a rank, which come in that order."""
    frames = _chosen(batch.scores(), settings)
    if not settings.rank:
        return frames
    ranked = _with_ranks(frames, _ranks(batch, settings))
    return sort_frames(ranked, ["rank"], batch.workspace) if settings.flagged_only else ranked


def _chosen(frames: Iterable[pd.DataFrame], settings: ListSettings) -> Iterator[pd.DataFrame]:
    return (frame[frame["flag"] == 1] if settings.flagged_only else frame for frame in frames)


def _ranks(batch: ScoredRows, settings: ListSettings) -> Iterator[pd.Series]:
    """In the input's order. The flagged rows come first, as a budget takes them, reviewed last."""

    def places(keys: pd.DataFrame) -> pd.DataFrame:
        # Negated, since the highest come first. The hashes have no sign to change.
        own = {name: ~keys[name] if name == "key" else -keys[name] for name in PRIORITY}
        turn = (keys["reviewed"].astype("int8") - keys["flag"]).astype("int8")
        return pd.DataFrame({"turn": turn, **own, "position": keys.index})

    keys = _chosen(numbered(batch.keys()), settings)
    best_first = sort_frames(map(places, keys), ["turn", *PRIORITY, "position"], batch.workspace)
    ranks = (rows[["position"]].assign(rank=rows.index + 1) for rows in numbered(best_first))
    return (rows["rank"] for rows in sort_frames(ranks, ["position"], batch.workspace))


def _with_ranks(
    frames: Iterable[pd.DataFrame], ranks: Iterator[pd.Series]
) -> Iterator[pd.DataFrame]:
    """The two come in pieces of different lengths."""
    held = np.empty(0, np.int64)
    for frame in frames:
        while len(held) < len(frame):
            held = np.append(held, next(ranks))
        own, held = np.split(held, [len(frame)])
        frame.insert(frame.columns.get_loc("score"), "rank", own)
        yield frame
