"""Rows as the learners see them."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fbetacut.core.arrays import Flags, Floats, Indices
from fbetacut.core.contract import FeatureContract


@dataclass(frozen=True)
class Features:
    """The user's columns, encoded at most once and only if somebody asks."""

    frame: pd.DataFrame
    contract: FeatureContract

    @cached_property
    def matrix(self) -> Floats:
        return self.contract.encode(self.frame)

    def __len__(self) -> int:
        return len(self.frame)


@dataclass(frozen=True)
class Sample:
    """Labeled rows. Weights have a mean of 1, and groups are numbered from 0."""

    features: Features
    labels: Flags
    weights: Floats
    groups: Indices | None = None
    times: Floats | None = None

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Pool:
    """Unlabeled rows, with weights on the scale of one a row."""

    features: Features
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)
