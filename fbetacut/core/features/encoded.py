"""Rows as the learners see them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.reading import ReadTable


def row_hashes(matrix: Floats) -> NDArray[np.uint64]:
    """Equal for rows that the model cannot tell apart."""
    # Single precision forgives a last digit lost in a text file. NaN has many bit patterns.
    with np.errstate(over="ignore"):
        cells = np.where(np.isnan(matrix), np.nan, matrix + 0.0).astype(np.float32)
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()


@dataclass(frozen=True)
class Features:
    """The user's columns, encoded at most once and only if somebody asks."""

    frame: pd.DataFrame
    contract: FeatureContract

    @classmethod
    def encoded(cls, frame: pd.DataFrame, contract: FeatureContract, matrix: Floats) -> Self:
        """For a frame that has been read already."""
        features = cls(frame, contract)
        vars(features)["matrix"] = matrix
        return features

    @classmethod
    def of(cls, read: ReadTable) -> Self:
        return cls.encoded(read.table.frame, read.contract, read.matrix())

    @classmethod
    def empty(cls, contract: FeatureContract) -> Self:
        return cls(pd.DataFrame(columns=[*contract.inputs]), contract)

    def take(self, rows: Indices) -> Self:
        return self.encoded(self.frame.iloc[rows], self.contract, self.matrix[rows])

    def under(self, contract: FeatureContract) -> Self:
        """The same rows, as another model reads them."""
        return self if contract == self.contract else type(self)(self.frame, contract)

    @cached_property
    def matrix(self) -> Floats:
        return self.contract.encode(self.frame)

    @cached_property
    def hashes(self) -> NDArray[np.uint64]:
        return row_hashes(self.matrix)

    def __len__(self) -> int:
        return len(self.frame)
