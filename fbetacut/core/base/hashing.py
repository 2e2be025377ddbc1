"""64-bit hashes of text and of rows, the same in every process."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_SLICE_ROWS = 32_768


def hash_text(column: pd.Series) -> Hashes:
    """Reads Arrow's bytes eight at a time; pandas would first make an object of each cell."""
    text = pa.chunked_array(pa.array(column, pa.large_string())).combine_chunks().fill_null("")
    _, offsets, content = text.buffers()
    bounds = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    padded = np.concatenate([np.frombuffer(content or b"", np.uint8), np.zeros(8, np.uint8)])
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)

    starts, lengths = bounds[:-1], np.diff(bounds)
    return in_slices(lambda rows: _hash_words(words, starts[rows], lengths[rows]), len(text))


def in_slices(hash_rows: Callable[[slice], Hashes], rows: int) -> Hashes:
    """Hashing takes many passes, which are quicker over what fits the processor's cache."""
    starts = range(0, rows or 1, _SLICE_ROWS)
    return np.concatenate([hash_rows(slice(start, start + _SLICE_ROWS)) for start in starts])


def _hash_words(words: Hashes, at: NDArray[np.int64], left: NDArray[np.int64]) -> Hashes:
    hashes = pd.util.hash_array(left)
    rows: Any = slice(None)  # for as long as no text has ended
    while len(at):
        spare_bits = (64 - 8 * np.minimum(left, 8)).view(np.uint64)
        hashes[rows] = pd.util.hash_array(hashes[rows] ^ (words[at] << spare_bits))
        if not (goes_on := left > 8).all():
            rows = np.flatnonzero(goes_on) if isinstance(rows, slice) else rows[goes_on]
            at, left = at[goes_on], left[goes_on]
        at, left = at + 8, left - 8
    return hashes


def is_blank(hashes: Hashes) -> NDArray[np.bool_]:
    """Which of these are the hash of an empty cell."""
    return hashes == hash_text(pd.Series([""]))[0]


def hash_cells(frame: pd.DataFrame) -> Hashes:
    """Equal for rows whose cells are written alike, with no contract to read them by."""
    hashes = np.zeros(len(frame), np.uint64)
    for _, cells in frame.items():
        if cells.dtype.kind in "fiub":
            own = pd.util.hash_array(cells.to_numpy(np.float64, na_value=np.nan) + 0.0)
        else:
            own = hash_text(cells.astype("str"))
        hashes = pd.util.hash_array(hashes) ^ own
    return hashes


@dataclass(frozen=True, repr=False, eq=False)
class HashSet:
    """They are sorted. Its `repr` stands for all of them, as that of a partition's work must."""

    hashes: Hashes

    @classmethod
    def of(cls, *parts: Hashes) -> Self:
        """`np.unique` takes several times the time and the memory."""
        (hashes := np.concatenate([np.empty(0, np.uint64), *parts])).sort()
        is_new = np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)]
        return cls(hashes if is_new.all() else hashes[is_new])

    def holds(self, hashes: Hashes) -> NDArray[np.bool_]:
        return pd.Index(hashes).isin(self.hashes)

    def __len__(self) -> int:
        return len(self.hashes)

    def __repr__(self) -> str:
        return hashlib.sha256(self.hashes.tobytes()).hexdigest()
