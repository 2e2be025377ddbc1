"""Sort a table of any size, by way of the workspace.

Stretches that fit into memory are sorted and stored in blocks. A merge loads the blocks in the
order of their first rows, so it holds back at most one block of each stretch.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

from fbetacut.partitions.workspace import Workspace, pack_rows

_STRETCH_BYTES = 32 * 2**20
# A stretch has this many blocks, and a merge takes this many stretches.
_WAYS = 32


@dataclass(frozen=True)
class _Block:
    first: tuple[Any, ...]
    file: str


def sort_frames(
    frames: Iterable[pd.DataFrame], by: list[str], workspace: Workspace
) -> Iterator[pd.DataFrame]:
    """Rising by these columns, which hold numbers and together tell all rows apart."""
    stretches = (_sorted(each, by) for each in _stretches(frames))
    first = next(stretches)
    if (second := next(stretches, None)) is None:
        yield first
        return
    sorter = _Sorter(by, workspace, -(-len(first) // _WAYS))
    stored = [sorter.store([each]) for each in chain([first, second], stretches)]
    del first, second
    while len(stored) > _WAYS:
        groups = (stored[at : at + _WAYS] for at in range(0, len(stored), _WAYS))
        stored = [sorter.store(sorter.merge(group)) for group in groups]
    yield from sorter.merge(stored)


@dataclass(frozen=True)
class _Sorter:
    by: list[str]
    workspace: Workspace
    block_rows: int

    def store(self, frames: Iterable[pd.DataFrame]) -> list[_Block]:
        blocks = []
        for frame in frames:
            for start in range(0, len(frame), self.block_rows):
                rows = frame.iloc[start : start + self.block_rows]
                self.workspace.write(file := f"sorted/{uuid4().hex}.arrow", pack_rows(rows))
                blocks.append(_Block(self._key(rows, 0), file))
        return blocks

    def merge(self, stretches: list[list[_Block]]) -> Iterator[pd.DataFrame]:
        blocks = sorted(chain(*stretches), key=lambda block: block.first)
        held: list[pd.DataFrame] = []
        for end in range(_WAYS, len(blocks) + _WAYS, _WAYS):
            loaded = (self.workspace.read_rows(block.file) for block in blocks[end - _WAYS : end])
            rows = _sorted(
                [*held, *(each.to_pandas(use_threads=False) for each in loaded)], self.by
            )
            done = len(rows) if end >= len(blocks) else self._rows_before(rows, blocks[end])
            held = [rows.iloc[done:]]
            yield rows.iloc[:done]

    def _rows_before(self, rows: pd.DataFrame, block: _Block) -> int:
        return bisect_left(range(len(rows)), block.first, key=lambda at: self._key(rows, at))

    def _key(self, rows: pd.DataFrame, at: int) -> tuple[Any, ...]:
        return tuple(rows[name].iloc[at] for name in self.by)


def _stretches(frames: Iterable[pd.DataFrame]) -> Iterator[list[pd.DataFrame]]:
    held: list[pd.DataFrame] = []
    size = 0
    for frame in frames:
        if size >= _STRETCH_BYTES:
            yield held
            held, size = [], 0
        held.append(frame)
        size += int(frame.memory_usage(index=False, deep=True).sum())
    yield held


def _sorted(frames: list[pd.DataFrame], by: list[str]) -> pd.DataFrame:
    rows = pd.concat(frames, ignore_index=True)
    return rows.take(np.lexsort([rows[name].to_numpy() for name in reversed(by)]))
