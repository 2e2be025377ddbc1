"""Cut the scores of somebody else's model, and compare with the tuner and with hindsight.

    python -m benchmarks.own_scores FOLDER

Each model learns from rows of its own. Then 1,000 other rows get labels, and the rest is the pool.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.accuracy.cells import (
    POOL_ROWS,
    TARGET,
    Record,
    fscore,
    read_tables,
    stratified_order,
)
from fbetacut.core import procedure
from fbetacut.core.base.findings import has_errors
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.learners.own_scores import OwnScoresLearner
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.screening.screen import screen
from fbetacut.core.screening.seen_labels import find_seen_labels
from fbetacut.core.settings import Learning
from fbetacut.core.threshold.solver import fscore_curve, tuned_threshold

MODELS = ("forest", "svm", "weighted_lightgbm")
_OWN_ROWS, _LABELS = 3000, 1000


@Memory(".own_scores_cache", verbose=0).cache
def their_scores(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's scores with the label: on the rows that it learned from, and on the others."""
    order = stratified_order(table[TARGET].to_numpy(), 0)
    own = min(_OWN_ROWS, len(table) // 3)
    table = table.iloc[order[: own + POOL_ROWS + _LABELS]]
    cells = pd.get_dummies(table.drop(columns=TARGET), dtype=float)
    X, y = StandardScaler().fit_transform(cells.fillna(cells[:own].median())), table[TARGET]
    forest = RandomForestClassifier(random_state=0).fit(X[:own], y[:own])
    boosted = LGBMClassifier(class_weight="balanced", verbose=-1, n_jobs=1).fit(X[:own], y[:own])
    scores = pd.DataFrame(
        {
            "forest": forest.predict_proba(X)[:, 1],
            "svm": SVC().fit(X[:own], y[:own]).decision_function(X),
            "weighted_lightgbm": boosted.predict_proba(X)[:, 1],
            TARGET: y.to_numpy(),
        }
    )
    return scores[:own], scores[own:]


class _Given(ClassifierMixin, BaseEstimator):
    """A fitted model whose one feature is its score."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> "_Given":
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0]


def _sample(rows: pd.DataFrame, model: str) -> Sample:
    features = Features(rows, infer_contract(rows[[model]])[0])
    return Sample(Rows(features), Labels.of(rows[TARGET] == 1))


def compare(seen: pd.DataFrame, others: pd.DataFrame, model: str, split: int) -> Record:
    """Each method's F1 on the pool, less that of the best cut in hindsight."""
    others = others.sample(frac=1, random_state=split)
    labeled, pool = others[:_LABELS], others[_LABELS:]
    scores, truth, ones = pool[model].to_numpy(), pool[TARGET].to_numpy(), np.ones(len(pool))
    sample, learning = _sample(labeled, model), Learning(trusted_columns=[model])
    features = Features(pool, sample.features.contract)

    screened = screen(sample, Subsample.unscored(features, ones), learning)
    fitted = procedure.fit(screened.sample, learning, split, OwnScoresLearner())
    scored = procedure.PoolInMemory.scored(fitted.eta, features)
    result = procedure.solve(fitted, screened, scored, learning, 1.0, split)
    ours = fscore(truth, result.rule.decide(features)["flag"].to_numpy())
    low, high = result.cut.forecast.fscore_interval

    known, labels = labeled[model].to_numpy(), labeled[TARGET].to_numpy()
    given = _Given().fit(known, labels)
    tuner = TunedThresholdClassifierCV(given, scoring="f1", cv="prefit", refit=False)
    tuned = tuner.fit(known[:, None], labels).predict(scores[:, None])
    exact = scores > tuned_threshold(known, labels, np.ones(len(known)), 1)
    best = fscore_curve(scores, truth, ones, 1)[1].max()
    memorised = _sample(seen.sample(min(_LABELS, len(seen)), random_state=split), model)
    return {
        "fbetacut": ours - best,
        "tuner": fscore(truth, tuned) - best,
        "best cut on the labels": fscore(truth, exact) - best,
        "forecast error": abs(result.cut.expected_fscore - ours),
        "interval held": low <= ours <= high,
        "honest refused": has_errors(find_seen_labels(sample, scores)),
        "seen refused": has_errors(find_seen_labels(memorised, scores)),
        "labels changed": len(screened.sample) != len(sample) or screened.mismatch is not None,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--tables", nargs="*", default=[])
    given = parser.parse_args()
    found = pd.DataFrame(
        {"table": name, "model": model} | compare(*scores, model, split)
        for name, table in read_tables(given.folder, given.tables)
        for scores in [their_scores(table)]
        for model in MODELS
        for split in range(given.splits)
    )
    for key in ("table", "model"):
        print(found.groupby(key).mean(numeric_only=True).round(4).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
