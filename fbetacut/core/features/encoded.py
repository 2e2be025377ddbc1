"""Rows as the learners see them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats, Indices, Texts
from fbetacut.core.base.hashing import Hashes, in_slices
from fbetacut.core.features.contract import FeatureContract, refuse_missing
from fbetacut.core.features.dtypes import simplified_series
from fbetacut.core.features.kinds.column import Block, Column
from fbetacut.core.features.reading import ReadTable
from fbetacut.core.features.spelling import match_names


def row_hashes(matrix: Floats) -> Hashes:
    """Equal for rows that are equal in the matrix."""
    return in_slices(lambda rows: _hash_rows(matrix[rows]), len(matrix))


def _hash_rows(matrix: Floats) -> Hashes:
    with np.errstate(over="ignore"):  # single precision forgives a last digit lost in a text file
        cells = matrix.astype(np.float32, order="F")
    cells += 0  # -0 becomes 0
    cells[np.isnan(cells)] = np.nan  # of its many bit patterns
    bits = pd.DataFrame(cells.view(np.uint32), copy=False)
    return pd.util.hash_pandas_object(bits, index=False).to_numpy()


@dataclass(frozen=True)
class Features:
    """The user's columns as named blocks, each encoded at most once and only if somebody asks.

    Every column has a part in the dense block `matrix`. Its kind may add blocks of its own.
    """

    frame: pd.DataFrame
    contract: FeatureContract
    _blocks: dict[str, Block] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def encoded(
        cls,
        frame: pd.DataFrame,
        contract: FeatureContract,
        matrix: Floats,
        blocks: Mapping[str, Block] | None = None,
    ) -> Self:
        """For a frame that has been read already."""
        features = cls(frame, contract)
        vars(features)["matrix"] = matrix
        features._blocks.update(blocks or {})
        return features

    @classmethod
    def of(cls, read: ReadTable) -> Self:
        return cls.encoded(read.table.frame, read.contract, read.matrix())

    @classmethod
    def empty(cls, contract: FeatureContract) -> Self:
        return cls(pd.DataFrame(columns=[*contract.inputs]), contract)

    def take(self, rows: Indices) -> Self:
        blocks = {name: block[rows] for name, block in self._blocks.items()}
        return self.encoded(self.frame.iloc[rows], self.contract, self.matrix[rows], blocks)

    def under(self, contract: FeatureContract) -> Self:
        """The same rows, as another model reads them."""
        return self if contract == self.contract else type(self)(self.frame, contract)

    @cached_property
    def matrix(self) -> Floats:
        return self.contract.encode(self.frame)

    def block(self, name: str) -> Block:
        """One of the contract's `blocks`."""
        if name not in self._blocks:
            column = self.contract.blocks[name]
            self._blocks[name] = column.encode_block(name, self._cells(column))
        return self._blocks[name]

    def texts(self, name: str) -> Texts:
        """The block of a text column."""
        return np.asarray(self.block(name), object)

    @cached_property
    def hashes(self) -> Hashes:
        """Equal for rows that are equal in every block."""
        hashes = row_hashes(self.matrix)
        for column in dict.fromkeys(self.contract.blocks.values()):
            if (own := column.hashes(self._cells(column))) is not None:
                hashes = pd.util.hash_array(hashes ^ own)
        return hashes

    def _cells(self, column: Column) -> pd.Series:
        found = match_names(self.contract.inputs, self.frame.columns.tolist())
        refuse_missing([] if column.name in found else [column.name])
        return simplified_series(self.frame[found[column.name]])

    def __len__(self) -> int:
        return len(self.frame)
