"""Array types, and the checks that every public entry point makes on its numbers."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fbetacut.errors import InputError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
# Of Python strings, with "" for a gap.
Texts = NDArray[np.object_]


def check_beta(beta: float) -> float:
    if not isinstance(beta, Real) or not 0 < beta < math.inf:
        raise InputError(f"beta must be a finite number above 0, got {beta!r}.")
    return float(beta)


def check_scores(scores: ArrayLike) -> Floats:
    values = as_vector(scores, "scores")
    if values.size == 0:
        raise InputError("scores is empty; pass at least one probability.")
    if not (values.min() >= 0 and values.max() <= 1):
        first = int(np.argmin((values >= 0) & (values <= 1)))
        found = "NaN" if np.isnan(values[first]) else values[first]
        raise InputError(
            f"scores must be probabilities between 0 and 1, but scores[{first}] is {found}. "
            "Pass the positive class's column of predict_proba, without gaps."
        )
    return values


def check_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    """Weights scaled to a mean of 1, so that their unit never matters."""
    if sample_weight is None:
        return np.ones(rows)
    weights = as_vector(sample_weight, "sample_weight")
    if len(weights) != rows:
        raise InputError(f"sample_weight has {len(weights)} values for {rows} rows.")
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        first = int(np.argmin(valid))
        raise InputError(
            f"sample_weight must be finite and not negative, but sample_weight[{first}] "
            f"is {weights[first]}."
        )
    if not weights.any():
        raise InputError("Every sample weight is zero; at least one must be above zero.")
    weights = weights / weights.max()  # first, so that the mean cannot overflow
    return weights / weights.mean()


def effective_rows(weights: Floats) -> float:
    """How many rows of equal weight would be as much evidence."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def sums_by(codes: Indices, values: ArrayLike, length: int = 0) -> Floats:
    return np.bincount(codes, np.asarray(values), length).astype(np.float64)


def as_vector(values: ArrayLike, name: str) -> Floats:
    try:
        vector = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}.") from None
    if vector.ndim != 1:
        raise InputError(f"{name} must hold one number a row, but its shape is {vector.shape}.")
    return vector
