"""Rows, their labels, and the two things made of them: a labeled sample and a pool."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fbetacut.core.base.arrays import Flags, Floats, Indices, check_weights
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features

# A row that was drawn at random counts twice as much as one that was sure to be chosen.
_AS_IF_RANDOM, _TRUST_IN_CHANCES = 0.01, 0.15


@dataclass(frozen=True)
class Rows:
    """What is known of some rows before anybody labels them.

    `groups` are numbered from 0, and `ids` are text. `stakes` are the weight column's own numbers,
    which a budget goes by. Each is None where no column has that role.
    """

    features: Features
    groups: Indices | None = None
    times: Floats | None = None
    ids: pd.Series | None = None
    stakes: Floats | None = None

    def __len__(self) -> int:
        return len(self.features)

    def take(self, positions: Indices) -> "Rows":
        groups, times, ids = self.groups, self.times, self.ids
        return Rows(
            Features(self.features.frame.iloc[positions], self.features.contract),
            None if groups is None else np.unique(groups[positions], return_inverse=True)[1],
            None if times is None else times[positions],
            None if ids is None else ids.iloc[positions],
            stakes=None if self.stakes is None else self.stakes[positions],
        )


@dataclass(frozen=True)
class Labels:
    """One for each of some rows. `values` is true for a positive, and weights have a mean of 1.

    `is_selected` says that many of the rows got a label because they scored high. For rows from
    `select`, `rounds` counts from 1, and `chances` are those that a model gave them. For others
    they are 0 and NaN.
    """

    values: Flags
    weights: Floats
    is_selected: bool = False
    rounds: Indices | None = None
    chances: Floats | None = None

    @classmethod
    def of(cls, values: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """The weights may have any unit. Without them, each row counts once."""
        flags = np.asarray(values, dtype=bool)
        return cls(flags, check_weights(weights, len(flags)))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_chosen(self) -> Flags:
        return np.zeros(len(self), bool) if self.chances is None else ~np.isnan(self.chances)

    @property
    def has_rounds(self) -> bool:
        return self.rounds is not None and bool(np.ptp(self.rounds))

    def by_chance(self, positions: Indices) -> Floats:
        """Factors with a mean of 1, that let a row which was sure to be chosen count for less.

        The full inverse of a chance would leave nearly all the say to a few rows.
        """
        if self.chances is None or not self.is_chosen[positions].any():
            return np.ones(len(positions))
        factors = np.fmax(self.chances[positions], _AS_IF_RANDOM) ** -_TRUST_IN_CHANCES
        return factors / factors.mean()

    def take(self, positions: Indices) -> "Labels":
        weights = self.weights[positions]
        weights = weights / weights.mean() if weights.any() else np.ones(len(positions))
        rounds = None if self.rounds is None else self.rounds[positions]
        chances = None if self.chances is None else self.chances[positions]
        return Labels(self.values[positions], weights, self.is_selected, rounds, chances)


@dataclass(frozen=True)
class Originals:
    """The rows before their copies were merged. `kept` is the position of each one's stand-in."""

    rows: Rows
    kept: Indices


@dataclass(frozen=True)
class Sample:
    """Rows joined with their labels, position by position.

    `pool` holds some unlabeled rows, from which a learner may tell how rare a word is.
    """

    rows: Rows
    labeling: Labels
    originals: Originals | None = None
    pool: Features | None = None

    def __len__(self) -> int:
        return len(self.labeling)

    @property
    def features(self) -> Features:
        return self.rows.features

    @property
    def groups(self) -> Indices | None:
        return self.rows.groups

    @property
    def times(self) -> Floats | None:
        return self.rows.times

    @property
    def labels(self) -> Flags:
        return self.labeling.values

    @property
    def weights(self) -> Floats:
        return self.labeling.weights

    @property
    def is_selected(self) -> bool:
        return self.labeling.is_selected

    @property
    def runs_forward(self) -> bool:
        """Selected rows do not: only the earliest are like the pool, and no fold tests those."""
        return self.times is not None and not self.is_selected

    def groups_of(self, positions: Indices) -> Indices | None:
        return None if self.groups is None else self.groups[positions]

    def stakes_of(self, rows: Indices | Flags) -> Floats | None:
        return None if self.rows.stakes is None else self.rows.stakes[rows]

    def without_stakes(self) -> "Sample":
        return replace(self, rows=replace(self.rows, stakes=None))

    def take(self, positions: Indices) -> "Sample":
        return Sample(self.rows.take(positions), self.labeling.take(positions), pool=self.pool)

    def weighted(self, weights: Floats) -> "Sample":
        return replace(self, labeling=replace(self.labeling, weights=weights))

    def grouped(self, groups: Indices | None) -> "Sample":
        return replace(self, rows=replace(self.rows, groups=groups))

    def under(self, contract: FeatureContract) -> "Sample":
        """The same sample, as another model reads it."""
        return self._with_features(self.features.under(contract))

    def without(self, columns: Collection[str]) -> "Sample":
        features, contract = self.features, self.features.contract.without(columns)
        matrix = features.matrix[:, features.contract.positions_of(contract)]
        return self._with_features(Features.encoded(features.frame, contract, matrix))

    def _with_features(self, features: Features) -> "Sample":
        return replace(self, rows=replace(self.rows, features=features))


@dataclass(frozen=True)
class Pool:
    """Unlabeled rows, with weights on the scale of one a row."""

    rows: Rows
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def features(self) -> Features:
        return self.rows.features
