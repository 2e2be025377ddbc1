"""Any scikit-learn classifier with probabilities, in place of the LightGBM blend."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.model.folds import Fold
from fbetacut.core.model.sample import Features, Sample
from fbetacut.errors import InputError

# Trees and neighbours answer exactly 0 or 1, whose log-odds are infinite.
_CLIP = 1e-7
_MAX_ONE_HOT = 100


@dataclass(frozen=True)
class CustomScorer:
    """`encoder` is None for an estimator that prepares the user's columns itself.

    Such an estimator gets each of the `constants` in place of a column that it must not learn from.
    """

    estimator: Any
    encoder: ColumnTransformer | None
    constants: tuple[tuple[str, Any], ...] = ()

    def log_odds(self, features: Features, rows: Indices | slice = slice(None)) -> Floats:
        probabilities = self.estimator.predict_proba(self.inputs(features, rows))[:, 1]
        return logit(np.clip(probabilities.astype(np.float64), _CLIP, 1 - _CLIP))

    def inputs(self, features: Features, rows: Indices | slice) -> pd.DataFrame | Floats:
        if self.encoder is None:
            frame = features.frame.iloc[rows].assign(**dict(self.constants))
            return frame[[column.name for column in features.contract.columns]]
        return self.encoder.transform(_finite(features.matrix[rows]))


@dataclass(frozen=True)
class CustomLearner:
    estimator: Any
    left_out: Collection[str] = ()

    def fit(self, sample: Sample, folds: Sequence[Fold], seed: int) -> tuple[CustomScorer, Floats]:
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                f"{type(self.estimator).__name__} has no predict_proba. Pass a classifier with "
                "probabilities, or wrap this one in CalibratedClassifierCV."
            )
        weight_argument = None
        if np.ptp(sample.weights) > 0 and not (weight_argument := _weight_argument(self.estimator)):
            warnings.warn(
                f"{type(self.estimator).__name__} takes no sample_weight, so the weights count "
                "only in calibration and in the threshold.",
                stacklevel=2,
            )
        held_out = np.full(len(sample), np.nan)
        for fold in folds:
            scorer = self._fit_rows(sample, fold.train, seed, weight_argument)
            held_out[fold.test] = scorer.log_odds(sample.features, fold.test)
        return self._fit_rows(sample, np.arange(len(sample)), seed, weight_argument), held_out

    def _fit_rows(
        self, sample: Sample, rows: Indices, seed: int, weight_argument: str | None
    ) -> CustomScorer:
        estimator = clone(self.estimator)
        parameters = estimator.get_params()
        unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
        estimator.set_params(**dict.fromkeys(unseeded, seed))

        encoder = None
        if not any(map(_reads_raw_columns, [estimator, *parameters.values()])):
            encoder = _encoder(sample.features, estimator)
            encoder.fit(_finite(sample.features.matrix[rows]))
        constants = tuple((name, sample.features.frame[name].mode()[0]) for name in self.left_out)
        scorer = CustomScorer(estimator, encoder, constants)
        weights = {weight_argument: sample.weights[rows]} if weight_argument else {}
        estimator.fit(scorer.inputs(sample.features, rows), sample.labels[rows] * 1, **weights)
        return scorer


def _reads_raw_columns(step: object) -> bool:
    return isinstance(step, ColumnTransformer | OneHotEncoder | OrdinalEncoder | TargetEncoder) or (
        isinstance(step, BaseEstimator) and type(step).__module__.startswith("skrub")
    )


def _encoder(features: Features, estimator: Any) -> ColumnTransformer:
    """One-hot categories, and medians in the gaps unless the estimator takes gaps."""
    categorical = features.contract.categorical
    numeric = [i for i in range(len(features.contract.features)) if i not in categorical]
    gaps = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    one_hot = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MAX_ONE_HOT, sparse_output=False
    )
    takes_gaps = get_tags(estimator).input_tags.allow_nan
    return ColumnTransformer(
        [
            ("numbers", "passthrough" if takes_gaps else gaps, numeric),
            ("text", one_hot, categorical),
        ]
    )


def _weight_argument(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = _weight_argument(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _finite(matrix: Floats) -> Floats:
    return np.where(np.isinf(matrix), np.nan, matrix)
