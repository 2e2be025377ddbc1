"""A table as a list of partitions, each of which can be read by itself."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, Self

from fbetacut.core.base.findings import Finding
from fbetacut.core.features.table import Table

# What is held at once, whatever the width of the table.
CHUNK_BYTES = 16 * 2**20


class Slice(Protocol):
    """Consecutive rows of one file. `rows` counts unreadable ones too."""

    @property
    def rows(self) -> int: ...

    def chunks(self) -> Iterator[Table]: ...


@dataclass(frozen=True)
class Partition:
    """`start` is how many rows of its table come before it."""

    number: int
    start: int
    slices: tuple[Slice, ...]

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.slices)

    def chunks(self) -> Iterator[Table]:
        for each in self.slices:
            yield from each.chunks()


@dataclass(frozen=True)
class Source:
    """`notes` holds what the reader guessed."""

    name: str
    fingerprint: str = ""
    partitions: tuple[Partition, ...] = ()
    notes: tuple[Finding, ...] = ()

    @property
    def rows(self) -> int:
        return sum(partition.rows for partition in self.partitions)

    def followed_by(self, slices: Iterable[Slice], rows: int) -> Self:
        """With the slices of another table, in partitions of about this many rows."""
        partitions, held, size, start = list(self.partitions), list[Slice](), 0, 0
        for each in slices:
            held.append(each)
            if (size := size + each.rows) >= rows:
                partitions.append(Partition(len(partitions), start, tuple(held)))
                held, size, start = [], 0, start + size
        if held:
            partitions.append(Partition(len(partitions), start, tuple(held)))
        return replace(self, partitions=tuple(partitions))
