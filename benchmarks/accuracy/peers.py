"""What users do today: default LightGBM with the usual ways to choose a cut."""

import functools
import time
from typing import Any, Self

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

from benchmarks.accuracy.cells import BETAS, Cell, Record, fscore
from fbetacut import optimal_threshold


def default_lightgbm(seed: int, **changes: Any) -> LGBMClassifier:
    """LightGBM as it comes, on one thread."""
    return LGBMClassifier(n_jobs=1, verbose=-1, random_state=seed, **changes)


def with_categories(cell: Cell) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Turn text into the pandas categories that LightGBM splits on natively."""
    text = cell.X.select_dtypes(exclude=["number", "bool"]).columns
    kinds = {name: pd.CategoricalDtype(sorted(cell.X[name].dropna().unique())) for name in text}
    known = {name: cell.pool[name].where(cell.pool[name].isin(cell.X[name])) for name in text}
    return cell.X.astype(kinds), cell.pool.assign(**known).astype(kinds)


class Remembered(ClassifierMixin, BaseEstimator):
    """Fit a model once for each set of rows, since a fit does not depend on beta."""

    def __init__(self, fit_rows: Any) -> None:
        self.fit_rows = fit_rows

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        """Fetch the model of these rows."""
        self.classes_ = np.array([0, 1])
        self.model_ = self.fit_rows(tuple(X.index))
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """Score with the fetched model."""
        return np.asarray(self.model_.predict_proba(X))


def tune(fit_rows: Any, X: pd.DataFrame, y: np.ndarray, beta: float, cv: Any = None) -> Any:
    """Run scikit-learn's tuner, by default on its five stratified folds and 100 candidates."""
    scoring = make_scorer(fscore, beta=beta)
    return TunedThresholdClassifierCV(Remembered(fit_rows), scoring=scoring, cv=cv).fit(X, y)


def run_lightgbm(cell: Cell) -> list[Record]:
    """Measure four ways to cut default LightGBM, for every beta."""
    X, pool = with_categories(cell)

    @functools.cache
    def fit_rows(rows: tuple[int, ...]) -> Any:
        return default_lightgbm(cell.split).fit(X.iloc[list(rows)], cell.y[list(rows)])

    scores = fit_rows(tuple(X.index)).predict_proba(pool)[:, 1]
    balanced = default_lightgbm(cell.split, class_weight="balanced").fit(X, cell.y).predict(pool)
    records: list[Record] = []
    for beta in BETAS:
        tuner = tune(fit_rows, X, cell.y, beta)
        root = optimal_threshold(scores, beta)
        outcomes = {
            "half": (scores > 0.5, None),
            "balanced": (balanced, None),
            "tuner": (scores >= tuner.best_threshold_, tuner.best_score_),
            "uncalibrated": (scores > root, (1 + beta**2) * root),
        }
        records += [
            {
                "method": name,
                "beta": beta,
                "fscore": fscore(cell.truth, flags, beta),
                "claim": claim,
            }
            for name, (flags, claim) in outcomes.items()
        ]
    return records


def time_tuner(cell: Cell) -> list[Record]:
    """Time the call that a user would write, with nothing remembered."""
    X, _ = with_categories(cell)
    started = time.process_time()
    TunedThresholdClassifierCV(default_lightgbm(cell.split), scoring="f1").fit(X, cell.y)
    return [{"method": "tuner", "cpu": time.process_time() - started}]
