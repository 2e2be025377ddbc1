"""The whole procedure as a scikit-learn classifier."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fbetacut.core import estimator_checks, procedure
from fbetacut.core.base.arrays import Flags, Floats, Indices, check_beta, check_weights
from fbetacut.core.base.classes import two_classes
from fbetacut.core.base.findings import Finding, raise_on_errors
from fbetacut.core.base.hashing import Hashes, hash_cells
from fbetacut.core.base.section import parse_settings
from fbetacut.core.base.stored_format import PickledByPublicName, split_format, with_format
from fbetacut.core.base.threads import limit_threads
from fbetacut.core.features import values
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.dataframes import is_frame, to_pandas
from fbetacut.core.features.dtypes import simplified_series
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract, without_texts
from fbetacut.core.features.reading import read_features
from fbetacut.core.features.table import Table
from fbetacut.core.frames import Reference, decide_frame, read_frame
from fbetacut.core.labeling.learning import Chooser
from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.learners.custom import CustomLearner, CustomScorer, reads_raw_columns
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.settings import CalibrateOn, Learning
from fbetacut.core.stored_form import rule_from_dict, rule_to_dict
from fbetacut.core.text.encoder_files import load_encoder
from fbetacut.core.threshold.forecast import Forecast
from fbetacut.core.threshold.metrics import measure
from fbetacut.errors import InputError

_FEW_ROWS_OF_A_CLASS = 10


class FScoreClassifier(PickledByPublicName, ClassifierMixin, BaseEstimator):
    """Calibrated probabilities, cut where the F-score on an unlabeled pool is highest.

    Parameters
    ----------
    estimator : classifier with ``predict_proba``, default=None
        The model under η̂; None is the LightGBM blend. Either is calibrated out of fold.
    beta : float, default=1.0
        How many times more recall matters than precision.
    pos_label : label, default=None
        The class to flag; None is ``classes_[1]``.
    top_up : bool, default=True
        Fill a pool that is smaller than the labeled set with out-of-fold scores.
    calibrate : bool, default=True
        False takes the model's own probabilities at their word, as the paper does.
    calibrate_on : {"all", "recent"}, default="recent"
        When `fit` is given `times`, whether later labels count for more in calibration.
    class_rate : float, default=None
        The pool's share of positives, where it is known and the labels have another.
    prior_correction : bool, default=False
        Estimate that share from the pool. Right only if nothing but the share has changed.
    chosen_by_features : bool, default=False
        Rows got a label by their score or their columns, and never by their outcome.
    trusted_columns : list of str, default=None
        Columns to learn from even if they look like ids, groups, leaks or a broken feed.
    text_encoder : str, default=None
        A sentence encoder for text columns: a name on the Hugging Face hub, or a folder.
    n_jobs : int, default=None
        Threads; None uses one for small tables and every core for large ones.
    random_state : int, RandomState or None, default=None
        The same data and seed give the same model.

    Attributes
    ----------
    threshold_ : float
        θ̂. A row is flagged when its probability is above it.
    expected_fscore_ : float
        The F-score to expect on the pool. Without a top-up, that is (1 + β²) θ̂.
    expected_fscore_interval_ : tuple of float
        Its 90% interval.
    forecast_ : Forecast
        The expected precision and recall too, with 90% intervals for them and for θ̂.
    n_pool_, n_top_up_ : int
        The pool rows and the labeled rows that θ̂ was solved on.
    """

    _reference: Reference | None = None
    _is_flat = _reads_raw_columns = False
    _fitted_on: Hashes = np.empty(0, np.uint64)

    def __init__(
        self,
        estimator: Any = None,
        *,
        beta: float = 1.0,
        pos_label: Any = None,
        top_up: bool = True,
        calibrate: bool = True,
        calibrate_on: CalibrateOn = "recent",
        class_rate: float | None = None,
        prior_correction: bool = False,
        chosen_by_features: bool = False,
        trusted_columns: Sequence[str] | None = None,
        text_encoder: str | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.beta = beta
        self.pos_label = pos_label
        self.top_up = top_up
        self.calibrate = calibrate
        self.calibrate_on = calibrate_on
        self.class_rate = class_rate
        self.prior_correction = prior_correction
        self.chosen_by_features = chosen_by_features
        self.trusted_columns = trusted_columns
        self.text_encoder = text_encoder
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_unlabeled: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> Self:
        """Fit η̂ on (X, y) and solve θ̂ on `X_unlabeled`.

        Calibration holds out whole `groups`, and runs forward in `times`, where they are given.
        Copies count once, and labels that would flatter the model are refused.
        """
        beta = check_beta(self.beta)
        learning = self._learning()
        encoder = load_encoder(str(self.text_encoder)) if self.text_encoder else None
        frame = self._as_frame(X, reset=True)
        labels = self._learn_classes(y)
        check_consistent_length(frame, labels, groups, times)
        has_pool = X_unlabeled is not None and np.shape(X_unlabeled)[:1] != (0,)
        if not has_pool and not self.top_up:
            raise InputError("With top_up=False, X_unlabeled needs at least one row.")
        unlabeled = self._as_frame(X_unlabeled, reset=False) if has_pool else frame.iloc[:0]
        contract = self._learn_contract(frame, unlabeled)
        weights = check_weights(sample_weight, len(labels))
        if not (weights[labels].any() and weights[~labels].any()):
            raise InputError("Only one class has weight above zero; both classes are needed.")
        rows = Rows(Features(frame, contract), _codes(groups), _times(times))
        sample = Sample(rows, Labels(labels, weights))
        pool, on_pool = read_frame(unlabeled, contract, "X_unlabeled")

        seed = self._seed()
        trusted = learning.trusted_columns
        with limit_threads(self.n_jobs):
            screened = estimator_checks.screen_labels(sample, pool, self.estimator, learning)
            left_out = contract.inputs.keys() - screened.sample.features.contract.inputs.keys()
            if left_out:
                pool, on_pool = read_frame(unlabeled, contract.without(left_out), "X_unlabeled")
            estimator_checks.warn_of(on_pool, stacklevel=3)
            blend = BlendLearner(self.n_jobs, self.calibrate, encoder)
            learner = (
                blend
                if self.estimator is None
                else CustomLearner(self.estimator, left_out, self._is_flat)
            )
            fitted = procedure.fit(screened.sample, learning, seed, learner)
            scored = procedure.PoolInMemory.scored(fitted.eta, pool)
            result = procedure.solve(
                fitted, screened, scored, learning, beta, seed, top_up=self.top_up
            )
            reference = estimator_checks.check_pool(result, scored, self.estimator, trusted)

        self.rule_, cut = result.rule, result.cut
        self._reference = reference
        kept = screened.sample.features
        is_whole = len(kept) == len(frame) and not self._reads_raw_columns
        self._fitted_on = np.unique(
            kept.hashes if is_whole else self._contents(frame, kept.contract)
        )
        self.threshold_ = cut.threshold
        self.expected_fscore_ = cut.expected_fscore
        self.expected_fscore_interval_ = cut.forecast.fscore_interval
        self.forecast_ = cut.forecast
        self.n_pool_, self.n_top_up_ = cut.pool_rows, cut.top_up_rows
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Calibrated probabilities, one column for each of ``classes_``."""
        scores = self._decide(X)["score"].to_numpy()
        columns = [1 - scores, scores] if self._positive == 1 else [scores, 1 - scores]
        return np.column_stack(columns)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The positive class where its probability is above ``threshold_``, else the other."""
        flags = self._decide(X)["flag"].to_numpy()
        return self.classes_[np.where(flags, self._positive, 1 - self._positive)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The F-score rather than accuracy, so that a search optimises what the cut does."""
        flags = self._decide(X)["flag"].to_numpy(dtype=bool)
        labels = estimator_checks.read_labels(y, self.classes_.tolist()) == self._positive
        check_consistent_length(flags, labels)
        if not len(labels):
            raise InputError("X has no rows, so there is no F-score. Pass at least one.")
        weights = check_weights(sample_weight, len(labels))
        return measure(flags, labels, weights, self.rule_.beta).fscore or 0.0

    def select(self, X: ArrayLike, count: int) -> Indices:
        """The positions in `X` of the rows to label next. Before `fit`, they are drawn at random.

        No row is a copy of another, or of one that was fitted on, so there may be fewer than
        `count`. Fit on the new labels with ``chosen_by_features=True``, and the rest as the pool.
        """
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"count must be a whole number of at least 1, not {count!r}.")
        if not hasattr(self, "rule_"):
            frame = to_pandas(X) if is_frame(X) else pd.DataFrame(X)
            scores, threshold, contents = np.zeros(len(frame)), None, hash_cells(frame)
        else:
            scores, threshold = self._decide(X)["score"].to_numpy(), self.threshold_
            contents = self._contents(self._as_frame(X, reset=False), self.rule_.eta.contract)
        free = np.flatnonzero(~np.isin(contents, self._fitted_on))
        chooser = Chooser(int(count), threshold, (self._seed(), len(self._fitted_on)), self.beta)
        ranked = chooser.rank(scores[free], pd.util.hash_array(free), contents[free])
        return free[chooser.choose(ranked)[0]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Plain values, so that the pickle outlives any change to the classes behind them."""
        state = dict(super().__getstate__())
        if "rule_" in state:
            state["rule_"] = rule_to_dict(self.rule_)
            state["forecast_"] = asdict(self.forecast_)
            state["_reference"] = self._reference and asdict(self._reference)
        return with_format(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles from before a parameter existed get its default."""
        model_format, state = split_format(state)
        if "rule_" in state:
            state["rule_"] = rule_from_dict(state["rule_"], model_format)
            state["forecast_"] = Forecast.from_dict(state["forecast_"])
            # Not from the user's estimator, whose parameters a later scikit-learn may not find.
            scorer = state["rule_"].eta.scorer
            if isinstance(scorer, CustomScorer):
                state["_reads_raw_columns"] = scorer.encoder is None
        if reference := state.get("_reference"):
            state["_reference"] = Reference.from_dict(reference)
        super().__setstate__(FScoreClassifier().get_params() | state)

    def _contents(self, frame: pd.DataFrame, contract: FeatureContract) -> Hashes:
        if self._reads_raw_columns:
            return hash_cells(frame)
        return read_frame(frame, contract, "X")[0].hashes

    def _learning(self) -> Learning:
        names = (
            "calibrate",
            "calibrate_on",
            "class_rate",
            "prior_correction",
            "chosen_by_features",
        )
        given = {name: getattr(self, name) for name in names}
        given["trusted_columns"] = estimator_checks.names(self.trusted_columns)
        return parse_settings(Learning, given)

    def _learn_contract(self, frame: pd.DataFrame, pool: pd.DataFrame) -> FeatureContract:
        contract, remarks = infer_contract(frame)
        if self._reads_raw_columns:  # the contract then only serves to check the labels
            reads = (read_features(Table(rows, ""), contract) for rows in (frame, pool))
            return contract.without({fault.column for read in reads for fault in read.faults})
        if self.estimator is not None:
            contract, on_texts = without_texts(contract, "an estimator without a vectoriser")
            remarks += on_texts
        if self.text_encoder and not contract.texts:
            remarks.append(Finding("warning", "text_encoder is not used: no column is text."))
        estimator_checks.warn_of(remarks)
        raise_on_errors(remarks)
        if not contract.features:
            raise InputError("No column of X can serve as a feature.")
        return contract

    def _decide(self, X: ArrayLike) -> pd.DataFrame:
        check_is_fitted(self, "rule_")
        with limit_threads(self.n_jobs):
            frame = self._as_frame(X, reset=False)
            if self._reads_raw_columns:
                return self.rule_.decide(frame)
            decisions, findings = decide_frame(self.rule_, frame, self._reference)
        estimator_checks.warn_of(findings)
        return decisions

    def _as_frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """Columns are matched by name where both sides have names, and else by position."""
        if reset:
            self._is_flat = _is_one_column(X, str if self.estimator is None else (str, dict))
            is_raw = self._is_flat or reads_raw_columns(self.estimator)
            self._reads_raw_columns = self.estimator is not None and is_raw
        if self._is_flat:
            return pd.DataFrame({"x0": pd.Series(list(X))})
        if is_frame(X):
            keeps_dtypes = self._reads_raw_columns and hasattr(X, "to_pandas")
            frame = to_pandas(X.to_pandas() if keeps_dtypes else X)
            if reset or hasattr(self, "feature_names_in_"):
                return validate_data(self, frame, skip_check_array=True) if reset else frame
        array = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(array.shape[1])])
        return pd.DataFrame(array, columns=names).infer_objects()

    def _learn_classes(self, y: ArrayLike) -> Flags:
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        if pd.api.types.infer_dtype(y) in ("integer", "boolean", "decimal"):  # objects too
            y = np.asarray(pd.to_numeric(y))
        if pd.isna(y).any():
            raise InputError("y contains NaN or None. Pass unlabeled rows as X_unlabeled.")
        self.classes_, counts = two_classes(np.asarray(y))

        classes = self.classes_.tolist()
        if self.pos_label is not None and self.pos_label not in classes:
            raise InputError(f"pos_label={self.pos_label!r} is not among the labels {classes}.")
        self._positive = 1 if self.pos_label is None else classes.index(self.pos_label)
        if self.pos_label is None and isinstance(classes[1], str) and counts[1] > counts[0]:
            warnings.warn(
                f"The positive class is {classes[1]!r}, the commoner one. "
                f"To flag {classes[0]!r}, set pos_label={classes[0]!r}.",
                stacklevel=3,
            )
        if counts.min() < _FEW_ROWS_OF_A_CLASS:
            warnings.warn(
                f"Class {classes[counts.argmin()]!r} has {counts.min()} rows; at least "
                f"{_FEW_ROWS_OF_A_CLASS} are needed for a threshold that can be trusted.",
                stacklevel=3,
            )
        return y == self.classes_[self._positive]

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


def _is_one_column(X: Any, kinds: Any) -> bool:
    """Such as a Series or a list of messages."""
    if is_frame(X) or issparse(X) or not np.iterable(X):
        return False
    return any(isinstance(row, kinds) for row in islice(X, 5))


def _codes(groups: ArrayLike | None) -> Indices | None:
    if groups is None:
        return None
    return pd.factorize(pd.Series(np.asarray(groups)), use_na_sentinel=False)[0]


def _times(times: ArrayLike | None) -> Floats | None:
    if times is None:
        return None
    ordered = values.as_times(simplified_series(pd.Series(np.asarray(times))))
    if np.isnan(ordered).any():
        row = int(np.argmax(np.isnan(ordered)))
        raise InputError(f"times must hold dates or numbers, but times[{row}] is neither.")
    return ordered
