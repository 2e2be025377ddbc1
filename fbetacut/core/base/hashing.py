"""64-bit hashes of text and of rows, the same in every process."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


def hash_text(column: pd.Series) -> Hashes:
    """Reads Arrow's bytes eight at a time; pandas would first make an object of each cell."""
    text = pa.chunked_array(pa.array(column, pa.large_string())).combine_chunks().fill_null("")
    _, offsets, content = text.buffers()
    bounds = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    padded = np.concatenate([np.frombuffer(content or b"", np.uint8), np.zeros(8, np.uint8)])
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)

    at, left = bounds[:-1], np.diff(bounds)
    hashes, rows = pd.util.hash_array(left), np.arange(len(text))
    while len(rows):
        spare_bits = (64 - 8 * left.clip(0, 8)).astype(np.uint64)
        hashes[rows] = pd.util.hash_array(hashes[rows] ^ (words[at] << spare_bits))
        rows, at, left = (each[left > 8] for each in (rows, at + 8, left - 8))
    return hashes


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
