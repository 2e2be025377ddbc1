"""Find some rows of a partitioned table by their ids, or leave them out of it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from fbetacut.core.base.hashing import HashSet
from fbetacut.core.features.table import Table
from fbetacut.partitions.source import Partition, Slice, Source
from fbetacut.partitions.work import Mapper
from fbetacut.schemas.tables.selection import Naming


def rows_among(
    chunks: Iterable[Table], naming: Naming, wanted: HashSet, start: int = 0
) -> list[pd.DataFrame]:
    found = []
    for chunk in chunks:
        frame = naming.named(chunk, start).frame
        start += len(frame) + len(chunk.bad_rows)
        if (is_wanted := wanted.holds(naming.keys(frame))).any():
            found.append(frame[is_wanted])
    return found


def without_rows(
    chunks: Iterable[Table], naming: Naming, unwanted: HashSet, start: int = 0
) -> Iterator[Table]:
    for chunk in chunks:
        is_unwanted = unwanted.holds(naming.keys(naming.named(chunk, start).frame))
        start += len(chunk.frame) + len(chunk.bad_rows)
        if not is_unwanted.all() or chunk.bad_rows:
            yield chunk.without(is_unwanted) if is_unwanted.any() else chunk


@dataclass
class IdSearch:
    """Remembers where it found rows, so that leaving them out needs no further pass."""

    source: Source
    mapper: Mapper
    _found: list[list[pd.DataFrame]] | None = None

    def find(self, naming: Naming, wanted: HashSet) -> list[pd.DataFrame]:
        search = partial(_search, naming, wanted)
        self._found = [each for own in self.mapper(search, self.source.partitions) for each in own]
        return [frame for frames in self._found for frame in frames]

    def without(self, naming: Naming, unwanted: HashSet, partition_rows: int) -> Source:
        """`unwanted` are among the ids that were last looked for."""
        assert self._found is not None
        counts = Counter[int]()
        for number, frames in enumerate(self._found):
            counts[number] = sum(int(unwanted.holds(naming.keys(each)).sum()) for each in frames)
        placed = (each for partition in self.source.partitions for each in _placed(partition))
        slices = (
            _Without(each, naming, unwanted, start, each.rows - counts[n]) if counts[n] else each
            for n, (start, each) in enumerate(placed)
        )
        kept = (each for each in slices if each.rows)
        return replace(self.source, partitions=()).followed_by(kept, partition_rows)


@dataclass(frozen=True)
class _Without:
    whole: Slice
    naming: Naming
    unwanted: HashSet
    start: int
    rows: int

    def chunks(self) -> Iterator[Table]:
        return without_rows(self.whole.chunks(), self.naming, self.unwanted, self.start)


def _search(naming: Naming, wanted: HashSet, partition: Partition) -> list[list[pd.DataFrame]]:
    return [rows_among(each.chunks(), naming, wanted, start) for start, each in _placed(partition)]


def _placed(partition: Partition) -> Iterator[tuple[int, Slice]]:
    start = partition.start
    for each in partition.slices:
        yield start, each
        start += each.rows
