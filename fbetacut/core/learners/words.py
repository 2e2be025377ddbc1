"""The blend's member for a text column: logistic regressions on the TF-IDF of its n-grams."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from fbetacut.core.base.arrays import Flags, Floats, Indices
from fbetacut.core.base.logistic import fit_logistic
from fbetacut.core.learners.member import Blocks, Training
from fbetacut.core.learners.stacking import stack
from fbetacut.core.sample import Sample
from fbetacut.core.text.ngrams import TfIdf, count_ngrams, in_steps

# One follows every n-gram closely, and suits classes that the words tell well apart. The other
# leans on the few n-grams that mark a class (Wang and Manning, 2012), and suits noisy labels.
_CLOSE, _SPARING = 20.0, 0.7
_PULL_TO_EQUAL = 3.0
_SOLVER = {
    "solver": "liblinear",
    "dual": True,
    "tol": 0.01,
    "intercept_scaling": 3,
    "random_state": 0,
}


@dataclass(frozen=True, eq=False)
class Words:
    block: str
    tf_idf: TfIdf
    slopes: np.ndarray
    intercept: float

    @classmethod
    def fit(cls, training: Training) -> list[tuple["Words", Floats]]:
        columns = training.sample.features.contract.texts
        return [cls._fit(training, column.block) for column in columns]

    @classmethod
    def _fit(cls, training: Training, block: str) -> tuple["Words", Floats]:
        sample = training.sample
        tf_idf, design = _vectorised(sample, block)
        fits, held_out = [], np.full((len(sample), 2), np.nan)
        for column, recipe in enumerate((fit_close, fit_sparing)):
            for train, test in training.folds:
                slopes, intercept = _on_rows(recipe, design, sample, train)
                held_out[test, column] = design[test] @ slopes + intercept
            fits.append(_on_rows(recipe, design, sample, np.arange(len(sample))))
        shares, log_odds = stack(held_out, sample, training.folds, _PULL_TO_EQUAL)
        slopes, intercept = (shares @ np.array(each) for each in zip(*fits, strict=True))
        return cls(block, tf_idf, slopes.astype(np.float32), float(intercept)), log_odds

    @property
    def blocks(self) -> tuple[str, ...]:
        return (self.block,)

    def log_odds(self, blocks: Blocks) -> Floats:
        positions, distinct = pd.factorize(blocks[self.block])
        sums = [self.tf_idf(count_ngrams(texts)) @ self.slopes for texts in in_steps(distinct)]
        return np.concatenate(sums)[positions] + self.intercept

    def to_dict(self) -> dict[str, Any]:
        packed, buckets = io.BytesIO(), self.tf_idf.buckets.astype(np.int32)
        for array in (buckets, self.tf_idf.rarity, self.slopes):
            np.save(packed, array)
        return {"block": self.block, "intercept": self.intercept, "ngrams.npy": packed.getvalue()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        packed = io.BytesIO(stored["ngrams.npy"])
        buckets, rarity, slopes = (np.load(packed) for _ in range(3))
        return cls(stored["block"], TfIdf(buckets, rarity), slopes, stored["intercept"])


def _vectorised(sample: Sample, block: str) -> tuple[TfIdf, sparse.csr_array]:
    """The pool's texts tell how rare an n-gram is, and vouch for those that few labels have."""
    texts = sample.features.texts(block)
    others = [] if sample.pool is None else [sample.pool.texts(block)]
    tf_idf = TfIdf.of(pd.unique(np.concatenate([texts, *others])))
    return tf_idf, tf_idf.of_texts(texts)


_Recipe = Callable[[sparse.csr_array, Flags, Floats], tuple[Floats, float]]


def _on_rows(
    recipe: _Recipe, design: sparse.csr_array, sample: Sample, rows: Indices
) -> tuple[Floats, float]:
    return recipe(design[rows], sample.labels[rows], sample.weights[rows])


def fit_close(design: sparse.csr_array, labels: Flags, weights: Floats) -> tuple[Floats, float]:
    return _logistic(design, np.ones(design.shape[1]), labels, weights, _CLOSE)


def fit_sparing(design: sparse.csr_array, labels: Flags, weights: Floats) -> tuple[Floats, float]:
    """An n-gram's penalty is lower the more its frequency differs between the classes."""
    positives, negatives = ((weights * own) @ (design > 0) + 1 for own in (labels, ~labels))
    if not (met := positives + negatives - 2).any():
        return fit_close(design, labels, weights)
    shares = [counts / counts[met > 0].sum() for counts in (positives, negatives)]
    scales = np.abs(np.log(shares[0] / shares[1]))
    scales /= np.sqrt(np.average(scales**2, weights=met)) or 1.0
    return _logistic(design, scales, labels, weights, _SPARING)


def _logistic(
    design: sparse.csr_array, scales: Floats, labels: Flags, weights: Floats, freedom: float
) -> tuple[Floats, float]:
    used, columns = np.unique(design.indices, return_inverse=True)
    cells = (
        design.data * scales[design.indices],
        columns.astype(np.int32),
        design.indptr.astype(np.int32),
    )
    # One column more, so that there is one even if no n-gram is common enough.
    narrow = sparse.csr_array(cells, shape=(design.shape[0], len(used) + 1))
    model = fit_logistic(narrow, labels, weights, freedom, **_SOLVER)
    slopes = np.zeros(design.shape[1])
    slopes[used] = model.coef_[0, :-1] * scales[used]
    return slopes, float(model.intercept_[0])
