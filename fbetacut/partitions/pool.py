"""A pool of any size: the work that checks and scores its rows, and the scores that this stores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import starmap
from operator import add

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.findings import Finding, has_errors
from fbetacut.core.base.ranking import numbered, random_rows, top_rows
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.spelling import match_names
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.probability.eta import Eta
from fbetacut.core.probability.scores import T
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.work import Chunk, Mapper, PartitionWork
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.tables.pool import check_pool_rows
from fbetacut.schemas.tables.record import as_ids
from fbetacut.schemas.tables.tally import Tally

_NAMING_ROLES = ("id", "segment")
_PIECES_A_CALL = 16


@dataclass(frozen=True)
class PoolWork(PartitionWork):
    """`roles` gives each role's column.

    Without `eta` it only checks. With it, its subsample holds log-odds in place of scores.
    """

    roles: Mapping[str, str]
    eta: SharedModel | None = None

    def run(self, chunk: Chunk) -> tuple[Tally, FeatureContract]:
        weight, segment = self.roles.get("weight"), self.roles.get("segment")
        read, weights, tally = check_pool_rows(chunk.table, chunk.contract, weight, segment)
        if has_errors(tally.findings):
            return tally, read.onward
        features = Features.of(read)
        if self.eta is None:
            subsample = chunk.subsample(features, np.full(len(features), np.nan), weights)
            return tally + Tally(subsample=subsample), read.onward
        scores = pd.DataFrame({"log_odds": (log_odds := self.eta.load().log_odds(features))})
        pieces = chunk.keep("scores", scores if weight is None else scores.assign(weight=weights))
        # In files of their own, which the solver's many passes need not read.
        if not (names := self._names(features.frame)).columns.empty:
            pieces |= chunk.keep("names", names)
        subsample = chunk.subsample(features, log_odds, weights)
        return tally + Tally(pieces=pieces, subsample=subsample), read.onward

    def _names(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A pool need not have these columns, and then has gaps for them."""
        wanted = {role: self.roles[role] for role in _NAMING_ROLES if role in self.roles}
        found = match_names(wanted.values(), frame.columns)
        names = {role: frame[found[n]] if n in found else np.nan for role, n in wanted.items()}
        return pd.DataFrame(names, frame.index)


@dataclass(frozen=True)
class StoredScores:
    """The `ScoredPool` of a flow, in the workspace. No method holds them all at once."""

    tally: Tally
    findings: list[Finding]
    workspace: Workspace
    mapper: Mapper

    @property
    def mean_weight(self) -> float:
        return self.tally.weight / len(self)

    def __len__(self) -> int:
        return self.tally.rows

    def total(self, measure: Callable[[Floats, Floats], T]) -> T:
        if not len(self):
            return measure(np.empty(0), np.empty(0))
        return self._add_up(measure, [(file, None) for file in self._files("scores")])

    def total_by_segment(self, measure: Callable[[Floats, Floats, pd.Series], T]) -> T:
        files = zip(self._files("scores"), self._files("names"), strict=True)
        return self._add_up(measure, [*files])

    def pieces(self) -> Iterator[pd.DataFrame]:
        """`log_odds` and `weight`, and as text `id` and `segment` where a column has that role.

        A row's index is its position in the pool.
        """
        return numbered(map(self._read_piece, range(len(self._files("scores")))))

    def top(
        self, count: int, key: Callable[[pd.DataFrame], ArrayLike], within: str | None = None
    ) -> pd.DataFrame:
        """The rows whose `key` is highest: of the pool, or of each value of the column `within`."""
        keyed = (piece.assign(key=key(piece)) for piece in self.pieces())
        return top_rows(keyed, count, ["key"], within)

    def sample(self, count: int, seed: int) -> pd.DataFrame:
        """The same rows for a seed, however the pool was cut and whoever scored it."""
        return random_rows(self.pieces(), count, seed)

    def subsample(self, eta: Eta) -> Subsample:
        """The rows whose features were kept too, with log-odds in place of scores."""
        return self.tally.subsample or Subsample.unscored(Features.empty(eta.contract), np.empty(0))

    def _add_up(self, measure: Callable[..., T], files: list[tuple[str, str | None]]) -> T:
        calls = [files[at : at + _PIECES_A_CALL] for at in range(0, len(files), _PIECES_A_CALL)]
        work = partial(_measure_pieces, measure, self.workspace, self.mean_weight)
        return reduce(add, self.mapper(work, calls))

    def _files(self, kind: str) -> list[str]:
        return self.tally.pieces[kind].files if kind in self.tally.pieces else []

    def _read_piece(self, number: int) -> pd.DataFrame:
        scores = self.workspace.read_rows(self._files("scores")[number])
        log_odds, weights = _columns(scores, self.mean_weight)
        piece = pd.DataFrame({"log_odds": log_odds, "weight": weights})
        if not (files := self._files("names")):
            return piece
        names = self.workspace.read_rows(files[number]).to_pandas(use_threads=False)
        return piece.assign(**{role: as_ids(column) for role, column in names.items()})


def _measure_pieces(
    measure: Callable[..., T],
    workspace: Workspace,
    mean_weight: float,
    files: Sequence[tuple[str, str | None]],
) -> T:
    """Each file of scores comes with its file of names, if `measure` takes the segments."""

    def of(scores: str, names: str | None) -> T:
        cells = [workspace.read_rows(names)["segment"].to_pandas()] if names else []
        return measure(*_columns(workspace.read_rows(scores), mean_weight), *cells)

    return reduce(add, starmap(of, files))


def _columns(piece: pa.Table, mean_weight: float) -> tuple[Floats, Floats]:
    """The log-odds, and weights whose mean over the whole pool is 1."""
    is_weighted = "weight" in piece.column_names
    weights = piece["weight"].to_numpy() / mean_weight if is_weighted else np.ones(len(piece))
    return piece["log_odds"].to_numpy(), weights
