"""What a table looks like, in a form small enough to keep with every version."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Floats, Indices, Texts, effective_rows
from fbetacut.core.base.hashing import Hashes, hash_text
from fbetacut.core.features.column_profile import (
    LEVELS,
    ColumnProfile,
    share_up_to,
    weighted_quantiles,
)
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.encoded import Features, row_hashes
from fbetacut.core.probability.calibration import Sigmoid

SUBSAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Subsample:
    """A random sample of a table's rows. Those of its parts add up to one of the whole.

    `texts` has a column for each of the contract's text columns.
    """

    keys: Floats
    matrix: Floats
    unseen: Flags
    scores: Floats
    weights: Floats
    texts: Texts

    @classmethod
    def of(cls, features: Features, scores: Floats, weights: Floats, seed: int = 0) -> Self:
        """Give each part of one table its own seed."""
        keys = np.random.default_rng(seed).random(len(features))
        rows = np.sort(np.argsort(keys)[:SUBSAMPLE_ROWS])
        rows = rows[weights[rows] > 0]
        contract, frame = features.contract, features.frame.iloc[rows]
        matrix = features.matrix[rows] if len(rows) else np.empty((0, len(contract.features)))
        columns, unseen = contract.select(frame), np.zeros(matrix.shape, dtype=bool)
        for position, feature in enumerate(contract.features):
            if (column := contract.inputs[feature.column]).allows_unseen:
                unseen[:, position] = column.unknown(columns[column.name], matrix[:, position])
        texts = np.empty((len(rows), len(contract.texts)), object)
        for position, text in enumerate(contract.texts):
            texts[:, position] = text.encode_block(text.block, columns[text.name])
        return cls(keys[rows], matrix, unseen, scores[rows], weights[rows], texts)

    @classmethod
    def unscored(cls, features: Features, weights: Floats, seed: int = 0) -> Self:
        return cls.of(features, np.full(len(features), np.nan), weights, seed)

    @cached_property
    def hashes(self) -> Hashes:
        """As `Features.hashes` has them."""
        hashes = row_hashes(self.matrix)
        for texts in self.texts.T:
            hashes = pd.util.hash_array(hashes ^ hash_text(pd.Series(texts, dtype="str")))
        return hashes

    def features(self, contract: FeatureContract) -> Features:
        names = [column.name for column in contract.texts]
        blocks = {c.block: texts for c, texts in zip(contract.texts, self.texts.T, strict=True)}
        return Features.encoded(
            pd.DataFrame(self.texts, None, names), contract, self.matrix, blocks
        )

    def take(self, rows: Indices | Flags) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def in_order(self) -> Self:
        """An order in which neither the table's nor its partitions' has a say."""
        return self.take(np.lexsort([self.weights, self.hashes]))

    def calibrated(self, calibrator: Sigmoid) -> Self:
        """For one that holds log-odds."""
        return replace(self, scores=calibrator(self.scores))

    def under(self, contract: FeatureContract, fewer: FeatureContract) -> Self:
        kept = contract.positions_of(fewer)
        texts = self.texts[:, [at for at, c in enumerate(contract.texts) if c.name in fewer.inputs]]
        return replace(self, matrix=self.matrix[:, kept], unseen=self.unseen[:, kept], texts=texts)

    def __add__(self, other: Self) -> Self:
        kept = np.argsort(np.concatenate([self.keys, other.keys]))[:SUBSAMPLE_ROWS]
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return type(self)(*(np.concatenate(pair)[kept] for pair in pairs))

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True)
class Profile:
    rows: int
    columns: dict[str, ColumnProfile]
    scores: list[float]
    mean_score: float

    @classmethod
    def of(cls, subsample: Subsample, contract: FeatureContract, *, weighted: bool = False) -> Self:
        """Each row counts once unless asked otherwise, since a batch need not have weights."""
        subsample = subsample if weighted else replace(subsample, weights=np.ones(len(subsample)))
        shares = subsample.weights / subsample.weights.sum()
        last = {feature.column: position for position, feature in enumerate(contract.features)}
        columns = {
            name: contract.inputs[name].profile(
                subsample.matrix[:, i], subsample.unseen[:, i], shares
            )
            for name, i in last.items()
        }
        scores, weights = subsample.scores, subsample.weights
        mean = float(np.nansum(scores * weights) / (weights[~np.isnan(scores)].sum() or 1))
        return cls(
            round(effective_rows(weights)),
            columns,
            weighted_quantiles(scores, weights, LEVELS),
            mean,
        )

    def even_scores(self, count: int = 400) -> list[float]:
        """Scores that are spread as the table's are."""
        shares = (np.arange(count) + 0.5) / count
        return np.interp(shares, LEVELS, self.scores).tolist() if self.scores else []

    def flagged_share(self, threshold: float) -> float:
        return 1 - float(share_up_to(self.scores, np.array([threshold]))[0])

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        columns = {name: ColumnProfile(**column) for name, column in stored["columns"].items()}
        return cls(stored["rows"], columns, stored["scores"], stored["mean_score"])
