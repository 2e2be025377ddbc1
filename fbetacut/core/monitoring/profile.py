"""What a table looks like, in a form small enough to keep with every version."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats, Indices, effective_rows
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features, row_hashes
from fbetacut.core.features.feature import Feature
from fbetacut.core.probability.calibration import Sigmoid

SUBSAMPLE_ROWS = 20_000
# Finer at the top, where a rare class's threshold lies.
LEVELS = np.concatenate([np.arange(0, 99) / 100, np.arange(990, 1001) / 1000])


@dataclass(frozen=True)
class Subsample:
    """A random sample of a table's rows. Those of its parts add up to one of the whole."""

    keys: Floats
    matrix: Floats
    unseen: Flags
    scores: Floats
    weights: Floats

    @classmethod
    def of(cls, features: Features, scores: Floats, weights: Floats, seed: int = 0) -> Self:
        """Give each part of one table its own seed."""
        keys = np.random.default_rng(seed).random(len(features))
        rows = np.sort(np.argsort(keys)[:SUBSAMPLE_ROWS])
        rows = rows[weights[rows] > 0]
        contract, frame = features.contract, features.frame.iloc[rows]
        matrix = features.matrix[rows] if len(rows) else np.empty((0, len(contract.features)))
        columns, unseen = contract.select(frame), np.zeros(matrix.shape, dtype=bool)
        for position in contract.categorical:
            feature = contract.features[position]
            unseen[:, position] = feature.unknown(columns[feature.name], matrix[:, position])
        return cls(keys[rows], matrix, unseen, scores[rows], weights[rows])

    @classmethod
    def unscored(cls, features: Features, weights: Floats, seed: int = 0) -> Self:
        return cls.of(features, np.full(len(features), np.nan), weights, seed)

    def take(self, rows: Indices | Flags) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def in_order(self) -> Self:
        """An order in which neither the table's nor its partitions' has a say."""
        return self.take(np.lexsort([self.weights, row_hashes(self.matrix)]))

    def calibrated(self, calibrator: Sigmoid) -> Self:
        """For one that holds log-odds."""
        return replace(self, scores=calibrator(self.scores))

    def under(self, contract: FeatureContract, fewer: FeatureContract) -> Self:
        kept = contract.positions_of(fewer)
        return replace(self, matrix=self.matrix[:, kept], unseen=self.unseen[:, kept])

    def __add__(self, other: Self) -> Self:
        kept = np.argsort(np.concatenate([self.keys, other.keys]))[:SUBSAMPLE_ROWS]
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return type(self)(*(np.concatenate(pair)[kept] for pair in pairs))

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True)
class Column:
    """`gaps`, `unseen` and `nonzero` are shares of all rows, and `shares` of the filled ones.

    `quantiles` are at LEVELS. `magnitudes` are the quartiles of the sizes of nonzero values,
    which show a change of unit even where most values are zero.
    """

    gaps: float
    unseen: float
    nonzero: float
    quantiles: list[float]
    magnitudes: list[float]
    shares: dict[str, float]


@dataclass(frozen=True)
class Profile:
    rows: int
    columns: dict[str, Column]
    scores: list[float]
    mean_score: float

    @classmethod
    def of(cls, subsample: Subsample, contract: FeatureContract, *, weighted: bool = False) -> Self:
        """Each row counts once unless asked otherwise, since a batch need not have weights."""
        subsample = subsample if weighted else replace(subsample, weights=np.ones(len(subsample)))
        columns = {}
        for position, feature in enumerate(contract.features):
            column = _column(subsample, position, feature)
            if feature.derived_from is None:
                columns[feature.name] = column
            else:  # dates move on by themselves, so only their gaps are compared
                columns[feature.column] = Column(column.gaps, 0, 0, [], [], {})
        scores, weights = subsample.scores, subsample.weights
        mean = float(np.nansum(scores * weights) / (weights[~np.isnan(scores)].sum() or 1))
        return cls(
            round(effective_rows(weights)), columns, _quantiles(scores, weights, LEVELS), mean
        )

    def flagged_share(self, threshold: float) -> float:
        return 1 - float(share_up_to(self.scores, np.array([threshold]))[0])

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        columns = {name: Column(**column) for name, column in stored["columns"].items()}
        return cls(stored["rows"], columns, stored["scores"], stored["mean_score"])


def share_up_to(quantiles: list[float], points: Floats) -> Floats:
    """The distribution function, to the resolution of LEVELS."""
    return np.concatenate([[0], LEVELS])[np.searchsorted(quantiles, points, side="right")]


def _column(subsample: Subsample, position: int, feature: Feature) -> Column:
    values, unseen = subsample.matrix[:, position], subsample.unseen[:, position]
    weights = subsample.weights / subsample.weights.sum()
    filled = ~np.isnan(values) & ~unseen
    gaps = float(weights[~filled & ~unseen].sum())
    if categories := feature.categories:
        # Training has seen all of its own levels, but rows like its own would bring new ones.
        unseen_share = max(float(weights[unseen].sum()), feature.unseen_share * (1 - gaps))
        mass = np.bincount(values[filled].astype(np.intp), weights[filled])
        shares = {categories[c]: float(mass[c] / mass.sum()) for c in np.flatnonzero(mass)}
        return Column(gaps, unseen_share, 0, [], [], shares)
    nonzero = np.isfinite(values) & (values != 0)
    magnitudes = _quantiles(np.abs(values[nonzero]), weights[nonzero], np.array([0.25, 0.5, 0.75]))
    quantiles = _quantiles(values, weights, LEVELS)
    return Column(gaps, 0, float(weights[nonzero].sum()), quantiles, magnitudes, {})


def _quantiles(values: Floats, weights: Floats, levels: Floats) -> list[float]:
    if not (finite := np.isfinite(values)).any():
        return []
    # As `np.quantile` with method="inverted_cdf", which takes many times as long on few rows.
    order = np.flatnonzero(finite)[np.argsort(values[finite])]
    shares = np.cumsum(weights[order])
    return values[order[np.searchsorted(shares / shares[-1], levels)]].tolist()
