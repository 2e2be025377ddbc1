"""The blend's member for a sentence encoder: logistic regression on the texts' vectors."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.base.logistic import fit_logistic
from fbetacut.core.learners.member import Blocks, Training
from fbetacut.core.text.encoder import Encoder

_FREEDOM = 4.0


@dataclass(frozen=True, eq=False)
class Sentences:
    """One for all text columns, so that the encoder is stored once. `slopes` has a row for each."""

    blocks: tuple[str, ...]
    encoder: Encoder
    slopes: Floats
    intercept: float

    @classmethod
    def fit(cls, training: Training) -> list[tuple["Sentences", Floats]]:
        sample, encoder = training.sample, training.encoder
        blocks = tuple(column.block for column in sample.features.contract.texts)
        if encoder is None or not blocks:
            return []
        vectors = np.hstack([encoder(sample.features.texts(name)) for name in blocks])
        centre = vectors.mean(axis=0)
        # Some encoders put all texts close together, and one penalty has to suit them all.
        spread = np.sqrt(vectors.var(axis=0).sum() / len(blocks)) or 1.0
        design = (vectors - centre) / spread

        def on(rows: Indices) -> Any:
            labels, weights = sample.labels[rows], sample.weights[rows]
            return fit_logistic(design[rows], labels, weights, _FREEDOM, tol=1e-3)

        held_out = np.full(len(sample), np.nan)
        for train, test in training.folds:
            held_out[test] = on(train).decision_function(design[test])
        model = on(np.arange(len(sample)))
        slopes = (model.coef_[0] / spread).astype(np.float64)
        intercept = float(model.intercept_[0] - centre @ slopes)
        return [(cls(blocks, encoder, slopes.reshape(len(blocks), -1), intercept), held_out)]

    def log_odds(self, blocks: Blocks) -> Floats:
        pairs = zip(self.blocks, self.slopes, strict=True)
        sums = [self.encoder(blocks[name], partial(_weighted, slopes)) for name, slopes in pairs]
        return np.sum(sums, axis=0) + self.intercept

    def to_dict(self) -> dict[str, Any]:
        return {
            "blocks": [*self.blocks],
            "intercept": self.intercept,
            "slopes.bin": self.slopes.astype("<f8").tobytes(),
            "encoder": self.encoder.name,
            "takes_first": self.encoder.takes_first,
            "encoder.onnx": self.encoder.weights,
            "tokenizer.json": self.encoder.tokenizer,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        keys = ("encoder", "encoder.onnx", "tokenizer.json", "takes_first")
        slopes = np.frombuffer(stored["slopes.bin"], "<f8").reshape(len(stored["blocks"]), -1)
        encoder = Encoder(*(stored[key] for key in keys))
        return cls(tuple(stored["blocks"]), encoder, slopes, stored["intercept"])


def _weighted(slopes: Floats, vectors: np.ndarray) -> Floats:
    """Not `@`, whose order of adding depends on the number of rows."""
    return (vectors * slopes).sum(axis=1)
