"""The local polynomial estimator as a scikit-learn classifier."""

import math
from dataclasses import asdict
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fbetacut.core.base.arrays import Floats, check_weights
from fbetacut.core.base.classes import two_classes
from fbetacut.core.base.stored_format import PickledByPublicName, split_format, with_format
from fbetacut.core.folds import FOLDS, Fold
from fbetacut.core.learners.local.smoother import Box, Smoother, surface_from_dict, surface_to_dict
from fbetacut.core.settings import Bandwidth
from fbetacut.errors import InputError


class LocalPolynomialClassifier(PickledByPublicName, ClassifierMixin, BaseEstimator):
    """Estimate P(Y = 1 | x) by a polynomial fitted to the rows near x, clipped to [0, 1].

    Each column is scaled to its range in training, and a value outside that range counts as the
    nearest end. Where no row is near, the estimate is the overall rate.

    Parameters
    ----------
    smoothness : float, default=2.0
        The Hölder order s that η is taken to have.
    degree : int, default=None
        None is the largest whole number below `smoothness`.
    bandwidth : "cv", "theory" or float, default="cv"
        Half a window's side, as a share of each column's range. "theory" is n^(−1/(2s+d)) / 2,
        and "cv" the best of ten by 5-fold Brier score.
    random_state : int, RandomState or None, default=0
        Shuffles the folds of "cv".

    Attributes
    ----------
    bandwidth_ : float
        The bandwidth that was chosen.
    degree_ : int
        The degree that was used.
    """

    def __init__(
        self,
        smoothness: float = 2.0,
        *,
        degree: int | None = None,
        bandwidth: Bandwidth = "cv",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.smoothness = smoothness
        self.degree = degree
        self.bandwidth = bandwidth
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        matrix, labels = validate_data(self, X, y, dtype=np.float64, order="F")
        _check_parameters(self.smoothness, self.degree, self.bandwidth)
        smoother = Smoother.of(self.smoothness, self.degree, self.bandwidth, matrix.shape[1])
        self.classes_, _ = two_classes(labels)
        weights = check_weights(sample_weight, len(labels))
        if not weights.all():
            matrix, labels, weights = (array[weights > 0] for array in (matrix, labels, weights))
            weights /= weights.mean()

        self.box_ = Box.around(matrix)
        points, targets = self.box_(matrix), (labels == self.classes_[1]).astype(float)
        folds, seed = [], 0
        if self.bandwidth == "cv" and len(points) >= FOLDS:
            seed = check_random_state(self.random_state).randint(2**31 - 1)
            folds = [Fold(*f) for f in KFold(FOLDS, shuffle=True, random_state=seed).split(points)]
        self.degree_ = smoother.degree
        self.bandwidth_ = smoother.choose_bandwidth(points, targets, weights, folds, seed)
        self.surface_ = smoother.fit(points, targets, weights, self.bandwidth_)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "surface_")
        matrix = validate_data(self, X, reset=False, dtype=np.float64, order="F")
        scores = self.surface_(self.box_(matrix)).clip(0, 1)
        return np.array([1 - scores, scores]).T

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likelier class. `FScoreClassifier` cuts where the F-score is highest instead."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "box_" in state:
            state["box_"] = asdict(self.box_)
        if "surface_" in state:
            state["surface_"] = surface_to_dict(self.surface_)
        return with_format(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        _, state = split_format(state)
        if "box_" in state:
            state["box_"] = Box(**state["box_"])
        if "surface_" in state:
            state["surface_"] = surface_from_dict(state["surface_"])
        super().__setstate__(state)


def _check_parameters(smoothness: float, degree: int | None, bandwidth: Bandwidth) -> None:
    if not _is_positive(smoothness):
        raise InputError(f"smoothness must be a finite number above 0, got {smoothness!r}.")
    if degree is not None and (not isinstance(degree, Integral) or degree < 0):
        raise InputError(f"degree must be a whole number from 0, or None, got {degree!r}.")
    if not _is_positive(bandwidth) and bandwidth not in ("cv", "theory"):
        raise InputError(
            f"bandwidth must be 'cv', 'theory' or a number above 0, got {bandwidth!r}."
        )


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf
