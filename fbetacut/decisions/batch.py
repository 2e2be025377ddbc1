"""A scored batch as it lies in the workspace, and its parts, which workers take one each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import methodcaller
from typing import Self
from uuid import uuid4

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.base.hashing import Hashes, HashSet, is_blank
from fbetacut.core.base.ranking import top_rows
from fbetacut.core.figures import WeightCaught
from fbetacut.core.threshold.budget import PRIORITY, shortlist
from fbetacut.decisions.record import with_flags
from fbetacut.partitions.pieces import read_pieces
from fbetacut.partitions.row_groups import runs_of
from fbetacut.partitions.work import Mapper
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.tables.scores import WHY
from fbetacut.schemas.tables.tally import Pieces, Tally


@dataclass(frozen=True)
class ScoredRows:
    """`kept` holds the positions of the flags that a budget has left, if it took any away.

    `start` is how many rows of the batch come before these, and `digest` is the batch's.
    """

    pieces: dict[str, Pieces]
    workspace: Workspace
    digest: int
    kept: Indices | None = None
    start: int = 0

    def split(self, rows: int) -> list[Self]:
        """Into parts of about this many rows."""
        parts, start, counts = [], self.start, self.pieces["scores"].rows
        firsts = [run.start for run, _ in runs_of(counts, rows)]
        for first, end in pairwise([*firsts, len(counts)]):  # the last chunks may hold no row
            chunks, held = range(first, end), sum(counts[first:end])
            pieces = {kind: each.take(chunks) for kind, each in self.pieces.items()}
            kept = None if self.kept is None else self._kept_among(start, held)
            parts.append(replace(self, pieces=pieces, kept=kept, start=start))
            start += held
        return parts

    def scores(self) -> Iterator[pd.DataFrame]:
        return self._within_budget(read_pieces(self.pieces["scores"], self.workspace))

    def keys(self) -> Iterator[pd.DataFrame]:
        return self._within_budget(read_pieces(self.pieces["keys"], self.workspace))

    def ids_among(self, wanted: HashSet) -> Hashes:
        ids = (keys["id"].to_numpy() for keys in self.keys())
        return np.concatenate([each[wanted.holds(each)] for each in ids])

    def shortlist(self, budget: int, raised: Hashes) -> pd.DataFrame:
        """Under their positions in the batch."""
        rows = shortlist(self._subjects(), budget, raised)[[*PRIORITY, "subject", "is_known"]]
        return rows.set_axis(rows.index + self.start)

    def weight_by_flag(self) -> Floats:
        """The weight of the expected positives that have no verdict yet."""
        sums = np.zeros(2)
        for keys in self.keys():
            expected = (keys["score"] * keys["weight"].fillna(1)).mask(keys["reviewed"], 0)
            sums += np.bincount(keys["flag"], expected, 2)
        return sums

    def record_within_budget(self) -> list[str]:
        """The record's files, written anew where the budget took a flag away."""
        files, start = [], self.start
        unheld = read_pieces(self.pieces["keys"], self.workspace)
        for file, keys in zip(self.pieces["record"].files, unheld, strict=True):
            flags = self._flags(start, len(keys))
            start += len(keys)
            if np.array_equal(flags, keys["flag"]):
                files.append(file)
                continue
            files.append(f"held/{uuid4().hex}.parquet")
            held = with_flags(self.workspace.read(file), flags[~keys["reviewed"]])
            self.workspace.write(files[-1], held)
        return files

    def _subjects(self) -> Iterator[pd.DataFrame]:
        """An alert is about its row's id. With no id, it is known again only in the same batch."""
        for keys in self.keys():
            ids, nameless = keys["id"].to_numpy(), keys["key"].to_numpy() ^ np.uint64(self.digest)
            yield keys.assign(subject=np.where((ids == 0) | is_blank(ids), nameless, ids))

    def _within_budget(self, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        start = self.start
        for frame in frames:
            if self.kept is not None:
                frame["flag"] = self._flags(start, len(frame))
                # Not the user's own columns, which come before the flag.
                for reason in frame.loc[:, "flag":].filter(regex=rf"^(reason_\d+|{WHY})$"):
                    frame[reason] = frame[reason].where(frame["flag"] == 1)
            start += len(frame)
            yield frame

    def _flags(self, start: int, rows: int) -> Indices:
        return np.bincount(self._kept_among(start, rows) - start, minlength=rows)

    def _kept_among(self, start: int, rows: int) -> Indices:
        assert self.kept is not None
        return self.kept[slice(*np.searchsorted(self.kept, [start, start + rows]))]


@dataclass(frozen=True)
class ScoredBatch:
    """All the rows of one run. Whatever reads every one of them takes a `Mapper`."""

    tally: Tally
    workspace: Workspace
    part_rows: int
    kept: Indices | None = None
    recorded: int = 0

    @property
    def scored(self) -> int:
        return self.tally.rows - self.tally.rejected

    @property
    def flagged(self) -> int:
        return self.tally.flagged if self.kept is None else len(self.kept)

    @property
    def has_weights(self) -> bool:
        return "weight" in self.tally.pieces.get("keys", Pieces()).dtypes

    @property
    def rows(self) -> ScoredRows:
        """Their digest is the same for the same rows, in any order and any file format."""
        kinds = self.tally.pieces.keys() & {"scores", "keys", "record"}
        pieces = {kind: self.tally.pieces[kind] for kind in kinds}
        return ScoredRows(pieces, self.workspace, self.tally.key_sum % 2**64, self.kept)

    @property
    def parts(self) -> list[ScoredRows]:
        return self.rows.split(self.part_rows)

    def rejects(self) -> Iterator[pd.DataFrame]:
        return read_pieces(self.tally.pieces.get("rejects"), self.workspace)

    def ids_among(self, mapper: Mapper, wanted: HashSet) -> Iterable[Hashes]:
        return mapper(methodcaller("ids_among", wanted), self.parts)

    def shortlist(self, mapper: Mapper, budget: int, raised: Hashes) -> pd.DataFrame:
        lists = mapper(methodcaller("shortlist", budget, raised), self.parts)
        return top_rows(lists, budget, PRIORITY, within="is_known")

    def weight_caught(self, mapper: Mapper) -> WeightCaught | None:
        """None if the table has no weights."""
        if not self.has_weights:
            return None
        missed, caught = np.sum([*mapper(ScoredRows.weight_by_flag, self.parts)], axis=0)
        return WeightCaught(missed=missed, caught=caught)

    def record_files(self, mapper: Mapper) -> Iterable[str]:
        """Nothing is written until the first is asked for."""
        if self.kept is None:
            yield from self.tally.pieces["record"].files
            return
        for files in mapper(ScoredRows.record_within_budget, self.parts):
            yield from files
