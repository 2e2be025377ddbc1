"""Count a batch's repeated ids on the workers.

Each task first deals the hashes of some chunks out by their range, and then counts within a range.
"""

from functools import partial
from math import isqrt
from uuid import uuid4

import numpy as np

from fbetacut.core.base.hashing import Hashes, is_blank
from fbetacut.partitions.work import Mapper
from fbetacut.partitions.workspace import Workspace

_MOST_IDS = 12_000_000


def sampled(hashes: Hashes, rows: int) -> bytes:
    """Of a huge batch only a share of the ids is looked at, each with all its repeats."""
    share = 1 + rows // _MOST_IDS
    return (hashes if share == 1 else hashes[hashes % share == 0]).astype("<u8").tobytes()


def count_repeats(files: list[str], workspace: Workspace, mapper: Mapper) -> int:
    """The files hold what `sampled` gave. A blank is a repeat."""
    ways = isqrt(len(files))
    if ways == 1:
        return _count(workspace, files)
    dealt = mapper(partial(_deal, workspace, ways), [files[at::ways] for at in range(ways)])
    return sum(mapper(partial(_count, workspace), [*map(list, zip(*dealt, strict=True))]))


def _deal(workspace: Workspace, ways: int, files: list[str]) -> list[str]:
    hashes = _sorted(workspace, files)
    edges = np.arange(1, ways, dtype=np.uint64) * np.uint64(2**64 // ways)
    dealt = [f"ids/{uuid4().hex}" for _ in range(ways)]
    for file, own in zip(dealt, np.split(hashes, np.searchsorted(hashes, edges)), strict=True):
        workspace.write(file, own.tobytes())
    return dealt


def _count(workspace: Workspace, files: list[str]) -> int:
    hashes = _sorted(workspace, files)
    return int(np.sum(hashes[1:] == hashes[:-1])) + int(is_blank(hashes).any())


def _sorted(workspace: Workspace, files: list[str]) -> Hashes:
    (hashes := np.concatenate([np.frombuffer(workspace.read(f), "<u8") for f in files])).sort()
    return hashes
