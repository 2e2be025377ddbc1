"""Any scikit-learn classifier with probabilities, fitted or not, in place of the blend."""

import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_extraction import DictVectorizer, FeatureHasher
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from fbetacut.core.base.arrays import Floats, Indices
from fbetacut.core.features.encoded import Features
from fbetacut.core.folds import Fold
from fbetacut.core.sample import Sample
from fbetacut.errors import InputError

# Trees and neighbours answer exactly 0 or 1, whose log-odds are infinite.
_CLIP = 1e-7
_MAX_ONE_HOT = 100
_PRIOR_ROWS = 5.0
_PREPARERS = (
    *(ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder),
    *(CountVectorizer, HashingVectorizer, DictVectorizer, FeatureHasher),
)
_MIN_ROWS = 50
_CLEAR = 4.0


@dataclass(frozen=True)
class CustomScorer:
    """`encoder` is None for an estimator that prepares the user's columns itself.

    Such an estimator gets each of the `constants` in place of a column that it must not learn from.
    `is_flat` is for one that takes a single column of texts, and no table.
    """

    estimator: Any
    encoder: ColumnTransformer | None
    constants: tuple[tuple[str, Any], ...] = ()
    is_flat: bool = False

    def log_odds(self, features: Features, rows: Indices | slice = slice(None)) -> Floats:
        probabilities = self.estimator.predict_proba(self.inputs(features, rows))[:, 1]
        return logit(np.clip(probabilities.astype(np.float64), _CLIP, 1 - _CLIP))

    def inputs(
        self, features: Features, rows: Indices | slice
    ) -> pd.DataFrame | pd.Series | Floats:
        if self.is_flat:
            return features.frame.iloc[rows, 0]
        if self.encoder is None:
            frame = features.frame.iloc[rows].assign(**dict(self.constants))
            return frame[[column.name for column in features.contract.columns]]
        return self.encoder.transform(_finite(features.matrix[rows]))

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)


@dataclass(frozen=True)
class CustomLearner:
    estimator: Any
    left_out: Collection[str] = ()
    is_flat: bool = False

    def fit(self, sample: Sample, folds: Sequence[Fold], seed: int) -> tuple[CustomScorer, Floats]:
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                f"{type(self.estimator).__name__} has no predict_proba. Pass a classifier with "
                "probabilities, or wrap this one in CalibratedClassifierCV."
            )
        is_weighted = bool(np.ptp(sample.weights) > 0)
        if is_weighted and not (
            _weight_argument(self.estimator) or _asks_for_weights(self.estimator)
        ):
            warnings.warn(
                f"{type(self.estimator).__name__} takes no sample_weight, so the weights count "
                "only in calibration and in the threshold.",
                stacklevel=2,
            )
        held_out = np.full(len(sample), np.nan)
        for fold in folds:
            scorer = self._fit_rows(sample, fold.train, seed, is_weighted)
            held_out[fold.test] = scorer.log_odds(sample.features, fold.test)
        return self._fit_rows(sample, np.arange(len(sample)), seed, is_weighted), held_out

    def _fit_rows(
        self, sample: Sample, rows: Indices, seed: int, is_weighted: bool
    ) -> CustomScorer:
        estimator = clone(self.estimator)
        parameters = estimator.get_params()
        unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
        estimator.set_params(**dict.fromkeys(unseeded, seed))

        constants = tuple((name, sample.features.frame[name].mode()[0]) for name in self.left_out)
        labels = sample.labels[rows] * 1
        if self.is_flat or reads_raw_columns(estimator):
            scorer = CustomScorer(estimator, None, constants, self.is_flat)
            inputs = scorer.inputs(sample.features, rows)
        else:  # only `fit_transform` keeps a row's own label out of its level's rate
            encoder = _encoder(sample.features, estimator, seed)
            inputs = encoder.fit_transform(_finite(sample.features.matrix[rows]), labels)
            scorer = CustomScorer(estimator, encoder, constants)
        _fit(estimator, inputs, labels, sample.weights[rows] if is_weighted else None)
        return scorer


def reads_raw_columns(estimator: Any) -> bool:
    """Whether it prepares the user's columns itself."""
    parts = [] if estimator is None else [estimator, *estimator.get_params().values()]
    return any(
        isinstance(part, _PREPARERS)
        or (isinstance(part, BaseEstimator) and type(part).__module__.startswith("skrub"))
        for part in parts
    )


def _fit(estimator: Any, inputs: Any, labels: Any, weights: Floats | None) -> None:
    """Weights go where the estimator has asked for them, or else to its last step."""
    if weights is not None and _asks_for_weights(estimator):
        with suppress(UnsetMetadataPassedError):  # another step has not said whether it wants them
            estimator.fit(inputs, labels, sample_weight=weights)
            return
    if weights is None or (argument := _weight_argument(estimator)) is None:
        estimator.fit(inputs, labels)
        return
    with config_context(enable_metadata_routing=False):
        estimator.fit(inputs, labels, **{argument: weights})


def _asks_for_weights(estimator: Any) -> bool:
    is_routing = get_config()["enable_metadata_routing"]
    return is_routing and bool(get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))


def _encoder(features: Features, estimator: Any, seed: int) -> ColumnTransformer:
    """Categories as one-hot levels or as rates, and medians in the gaps unless it takes gaps."""
    every = [*enumerate(features.contract.features)]
    numeric = [i for i, feature in every if not feature.is_categorical]
    many = [i for i, feature in every if feature.has_many_levels]
    few = [i for i in features.contract.categorical if i not in many]
    gaps = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    one_hot = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MAX_ONE_HOT, sparse_output=False
    )
    rates = TargetEncoder(smooth=_PRIOR_ROWS, cv=KFold(shuffle=True, random_state=seed))
    takes_gaps = get_tags(estimator).input_tags.allow_nan
    return ColumnTransformer(
        [
            ("numbers", "passthrough" if takes_gaps else gaps, numeric),
            ("text", one_hot, few),
            ("rates", make_pipeline(rates, StandardScaler()), many),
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


def is_frozen(estimator: Any) -> bool:
    parts = [] if estimator is None else [estimator, *estimator.get_params().values()]
    return any(
        isinstance(part, FrozenEstimator) and hasattr(part, "predict_proba") for part in parts
    )


def check_rows_are_new(labeled: Floats, pool: Floats) -> None:
    """A model is less often in doubt about rows that it has learned. Both hold its log-odds."""
    remedy = "Pass labeled rows that it has not seen, or the estimator unfitted and not frozen."
    labeled = labeled[~np.isnan(labeled)]
    if min(len(labeled), len(pool)) >= _MIN_ROWS:
        ours, theirs = (1 / (2 + 2 * np.cosh(each)) for each in (labeled, pool))
        error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs))
        if theirs.mean() - ours.mean() > _CLEAR * error:
            raise InputError(
                "The frozen estimator is surer of the labeled rows than of the pool's, so it seems "
                f"to have been fitted on them, and the forecast would be far too high. {remedy}"
            )
    warnings.warn(
        "The estimator is frozen, so the labeled rows must be new to it, or the threshold and the "
        f"forecast are false. {remedy}",
        stacklevel=4,
    )
