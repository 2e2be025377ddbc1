"""Work on one partition, unless an earlier attempt has finished it."""

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Protocol, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from fbetacut import __version__
from fbetacut.core.base.arrays import Floats
from fbetacut.core.base.threads import limit_threads
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.reading import read_features
from fbetacut.core.features.table import Table
from fbetacut.core.monitoring.profile import SUBSAMPLE_ROWS, Subsample
from fbetacut.core.text import vector_cache
from fbetacut.core.text.vector_cache import VectorCache
from fbetacut.partitions.allocator import keep_freed_memory
from fbetacut.partitions.source import Partition, Source
from fbetacut.partitions.workspace import Workspace, pack_rows, short_hash
from fbetacut.schemas.tables.tally import Pieces, Tally

Item = TypeVar("Item")
Made = TypeVar("Made")


class Mapper(Protocol):
    """Like `map`, on whatever threads or machines the run has. Results come in order."""

    def __call__(
        self, function: Callable[[Item], Made], items: Sequence[Item], /
    ) -> Iterable[Made]: ...


@dataclass(frozen=True)
class Chunk:
    """`start` is how many rows of its table come before it. `name` is unique within the run."""

    table: Table
    contract: FeatureContract
    start: int
    name: str
    plan: "WorkPlan"
    seed: tuple[int, int]

    def keep(self, kind: str, frame: pd.DataFrame) -> dict[str, Pieces]:
        """Put rows into the workspace, and return their entry for the tally."""
        self.plan.workspace.write(file := f"{self.name}.{kind}.arrow", pack_rows(frame))
        return {kind: Pieces.of(file, frame)}

    def keep_file(self, kind: str, suffix: str, content: bytes | pa.Buffer) -> dict[str, Pieces]:
        self.plan.workspace.write(file := f"{self.name}.{suffix}", content)
        return {kind: Pieces(files=[file])}

    def subsample(self, features: Features, scores: Floats, weights: Floats) -> Subsample:
        """This chunk's share of the sample that the pool check looks at."""
        random = np.random.default_rng(self.seed)
        rows = np.flatnonzero(random.random(len(features)) < SUBSAMPLE_ROWS / self.plan.rows)
        seed = int(random.integers(2**63))
        return Subsample.of(features.take(rows), scores[rows], weights[rows], seed)


class PartitionWork(ABC):
    """A frozen dataclass. Its `repr` has to show all that its results depend on."""

    @abstractmethod
    def run(self, chunk: Chunk) -> tuple[Tally, FeatureContract]:
        """The chunk's tally, and the contract to read the next chunk with."""


@dataclass(frozen=True)
class WorkPlan:
    """All that a worker needs beside its partition. `onward` reads all but a table's start."""

    work: PartitionWork
    workspace: Workspace
    contract: FeatureContract
    onward: FeatureContract
    rows: int
    key: str
    vectors: VectorCache = field(default_factory=vector_cache.current)

    @classmethod
    def of(
        cls, work: PartitionWork, source: Source, contract: FeatureContract, space: Workspace
    ) -> "WorkPlan":
        onward = contract
        if any(partition.start for partition in source.partitions):
            onward = read_features(next(source.partitions[0].chunks()), contract).onward
        key = short_hash(repr([__version__, work, source, contract]))
        return cls(work, space, contract, onward, source.rows, key)

    def carry_out(self, partition: Partition, threads: int) -> Tally:
        """Doing it twice, even at once, writes the same files, so no row is ever doubled."""
        if self.workspace.exists(finished := f"{self.key}/{partition.number}.npz"):
            return _unpack(self.workspace.read(finished))
        keep_freed_memory()
        tally, contract = Tally(), self.onward if partition.start else self.contract
        with limit_threads(threads), vector_cache.caching_in(self.vectors):
            for number, table in enumerate(partition.chunks()):
                name, seed = f"{self.key}/{partition.number}-{number}", (partition.number, number)
                chunk = Chunk(table, contract, partition.start + tally.rows, name, self, seed)
                own, contract = self.work.run(chunk)
                tally += own
        self.workspace.write(finished, _pack(tally))
        return tally


def _pack(tally: Tally) -> bytes:
    text = np.frombuffer(tally.model_dump_json().encode(), np.uint8)
    subsample = tally.subsample
    arrays = {f.name: getattr(subsample, f.name) for f in fields(subsample)} if subsample else {}
    if subsample:  # NumPy would pickle them
        arrays["texts"] = np.frombuffer(json.dumps(subsample.texts.T.tolist()).encode(), np.uint8)
    np.savez(packed := io.BytesIO(), tally=text, **arrays)
    return packed.getvalue()


def _unpack(packed: bytes) -> Tally:
    with np.load(io.BytesIO(packed)) as stored:
        arrays = dict(stored)
    tally = Tally.model_validate_json(arrays.pop("tally").tobytes())
    if arrays:
        texts = json.loads(arrays["texts"].tobytes())
        arrays["texts"] = np.array(texts, object).reshape(len(texts), len(arrays["keys"])).T
    subsample = Subsample(**arrays) if arrays else None
    return tally.model_copy(update={"subsample": subsample, "resumed": tally.rows})
