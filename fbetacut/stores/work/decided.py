"""A scored batch, whose rows are still in the workspace."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Indices
from fbetacut.core.base.hashing import hash_text
from fbetacut.schemas.tally import Tally
from fbetacut.stores.work.batch_job import read_pieces
from fbetacut.stores.work.workspace import Workspace

_IDS_AT_ONCE = 12_000_000


@dataclass(frozen=True)
class Decided:
    """`kept` holds the positions of the flags that a budget has left, if it took any away."""

    tally: Tally
    workspace: Workspace
    kept: Indices | None = None
    recorded: int = 0

    @property
    def scored(self) -> int:
        return self.tally.rows - self.tally.rejected

    @property
    def flagged(self) -> int:
        return self.tally.flagged if self.kept is None else len(self.kept)

    @property
    def digest(self) -> str:
        """The same for the same rows, in any order and any file format."""
        return f"{self.tally.key_sum % 2**64:016x}"

    def scores(self) -> Iterator[pd.DataFrame]:
        return self.within_budget(read_pieces(self.tally.pieces["scores"], self.workspace))

    def rejects(self) -> Iterator[pd.DataFrame]:
        return read_pieces(self.tally.pieces.get("rejects"), self.workspace)

    def keys(self) -> Iterator[pd.DataFrame]:
        return read_pieces(self.tally.pieces["keys"], self.workspace)

    def subjects(self) -> Iterator[pd.DataFrame]:
        """An alert is about its row's id. With no id, it is known again only in the same batch."""
        blank, batch = hash_text(pd.Series([""]))[0], np.uint64(int(self.digest, 16))
        for keys in self.keys():
            ids, nameless = keys["id"].to_numpy(), keys["key"].to_numpy() ^ batch
            yield keys.assign(subject=np.where((ids == 0) | (ids == blank), nameless, ids))

    def within_budget(self, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        start = 0
        for frame in frames:
            if self.kept is not None:
                is_kept = np.isin(np.arange(start, start := start + len(frame)), self.kept)
                frame["flag"] = is_kept.astype("int64")
                for reason in frame.filter(regex=r"^reason_\d+$"):
                    frame[reason] = frame[reason].where(is_kept)
            yield frame

    def repeated_ids(self) -> int:
        """A blank is a repeat. Of a huge batch only a share of the ids is looked at."""
        share = 1 + self.scored // _IDS_AT_ONCE
        hashes = (keys["id"].to_numpy() for keys in self.keys())
        ids = np.concatenate([hash_text(pd.Series([""])), *(h[h % share == 0] for h in hashes)])
        ids.sort()
        return int(np.sum(ids[1:] == ids[:-1]))
