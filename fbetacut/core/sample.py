"""Rows as the learners see them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fbetacut.core.base.arrays import Flags, Floats, Indices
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


@dataclass(frozen=True)
class Originals:
    """A table before its copies were merged. `kept` is the position of each row's stand-in."""

    features: Features
    kept: Indices


@dataclass(frozen=True)
class Sample:
    """Labeled rows. Weights have a mean of 1, and groups are numbered from 0.

    `is_selected` says that many of them got a label because they scored high.
    """

    features: Features
    labels: Flags
    weights: Floats
    groups: Indices | None = None
    times: Floats | None = None
    is_selected: bool = False
    originals: Originals | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def runs_forward(self) -> bool:
        """Selected rows do not: only the earliest are like the pool, and no fold tests those."""
        return self.times is not None and not self.is_selected

    def groups_of(self, rows: Indices) -> Indices | None:
        return None if self.groups is None else self.groups[rows]

    def without(self, columns: Collection[str]) -> "Sample":
        features, contract = self.features, self.features.contract.without(columns)
        matrix = features.matrix[:, features.contract.positions_of(contract)]
        return replace(self, features=Features.encoded(features.frame, contract, matrix))

    def take(self, rows: Indices) -> "Sample":
        weights = self.weights[rows]
        return Sample(
            Features(self.features.frame.iloc[rows], self.features.contract),
            self.labels[rows],
            weights / weights.mean() if weights.any() else np.ones(len(rows)),
            None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1],
            None if self.times is None else self.times[rows],
            self.is_selected,
        )


@dataclass(frozen=True)
class Pool:
    """Unlabeled rows, with weights on the scale of one a row."""

    features: Features
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)
