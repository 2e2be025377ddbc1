import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from fbetacut import FScoreClassifier, optimal_threshold
from fbetacut.errors import InputError
from tests.tables import features_and_labels

X, y = features_and_labels(800)
POOL, POOL_LABELS = features_and_labels(4000, seed=1)

EXPECTED_FAILURES = {
    "check_classifiers_train": "It wants predict to cut at 0.5; not doing so is the point.",
    "check_sample_weight_equivalence_on_dense_data": "Copies of a row may count only once.",
}


@pytest.fixture(scope="module")
def model():
    return FScoreClassifier(random_state=0).fit(X, y, X_unlabeled=POOL)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [FScoreClassifier(random_state=0)], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_the_threshold_is_the_root_on_the_pool(model):
    scores = model.predict_proba(POOL)[:, 1]
    assert model.threshold_ == pytest.approx(optimal_threshold(scores), abs=1e-12)
    assert (model.predict(POOL) == (scores > model.threshold_)).all()
    assert (model.n_pool_, model.n_top_up_) == (4000, 0)


def test_the_forecast_is_near_the_outcome(model):
    low, high = model.expected_fscore_interval_
    assert low < model.expected_fscore_ < high < low + 0.2
    assert model.score(POOL, POOL_LABELS) == pytest.approx(model.expected_fscore_, abs=0.07)
    assert model.score(POOL, POOL_LABELS) == pytest.approx(
        fbeta_score(POOL_LABELS, model.predict(POOL), beta=1)
    )


@pytest.mark.parametrize(("pool", "top_up"), [(None, 800), (POOL[:0], 800), (POOL[:1], 799)])
def test_a_small_pool_is_topped_up(model, pool, top_up):
    topped_up = FScoreClassifier(random_state=0).fit(X, y, X_unlabeled=pool)
    assert topped_up.n_top_up_ == top_up
    assert topped_up.threshold_ == pytest.approx(model.threshold_, abs=0.03)


def test_the_same_seed_gives_the_same_model_also_after_pickling(model):
    again = pickle.loads(pickle.dumps(FScoreClassifier(random_state=0).fit(X, y, POOL)))
    assert again.threshold_ == model.threshold_
    assert (again.predict_proba(POOL) == model.predict_proba(POOL)).all()


def test_a_pickle_from_before_a_parameter_existed_can_be_cloned_and_fitted(model):
    state = {name: v for name, v in model.__getstate__().items() if name != "trusted_columns"}
    (old := object.__new__(FScoreClassifier)).__setstate__(state)
    assert clone(old).fit(X, y, POOL).threshold_ == old.threshold_


def test_columns_are_matched_by_name(model):
    shuffled = POOL[POOL.columns[::-1]].assign(stray=1)
    assert (model.predict_proba(shuffled) == model.predict_proba(POOL)).all()
    with pytest.raises(InputError, match="lacks: 'plan'"):
        model.predict(POOL.drop(columns="plan"))


def test_a_row_scores_the_same_alone_and_among_unseen_categories(model):
    crowd = POOL[:1000].assign(plan=[POOL["plan"][0], *(f"new{i}" for i in range(999))])
    assert (model.predict_proba(crowd)[0] == model.predict_proba(POOL[:1])[0]).all()


def test_any_column_names(model):
    names = ["amount, [EUR]", "a b", "a_b", "größe", "<script>", 7, '{"x": 1}']
    renamed = FScoreClassifier(random_state=0).fit(
        X.set_axis(names, axis=1), y, POOL.set_axis(names, axis=1)
    )
    assert renamed.threshold_ == model.threshold_


def test_text_labels_follow_pos_label(model):
    words = np.where(y, "churned", "stayed")
    chosen = FScoreClassifier(pos_label="churned", random_state=0).fit(X, words, POOL)
    assert ((chosen.predict(POOL) == "churned") == model.predict(POOL)).all()
    assert chosen.predict_proba(POOL)[:, 0].mean() == pytest.approx(POOL_LABELS.mean(), abs=0.04)
    with pytest.warns(UserWarning, match="set pos_label='churned'"):
        FScoreClassifier(LogisticRegression(max_iter=1000)).fit(X, words)


@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(scale_pos_weight=50, n_estimators=30, n_jobs=1, verbose=-1),
        make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced")),
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["plan"]), ("passthrough", ["usage"])),
            LogisticRegression(class_weight={0: 1, 1: 30}),
        ),
    ],
)
def test_a_class_weighted_estimator_is_calibrated_back(estimator):
    fitted = FScoreClassifier(estimator, random_state=0).fit(X, y, POOL)
    assert fitted.predict_proba(POOL)[:, 1].mean() == pytest.approx(POOL_LABELS.mean(), abs=0.035)


def test_weights_undo_thinned_negatives():
    features, labels = features_and_labels(30_000, intercept=-7.4)
    kept = (labels == 1) | (np.arange(len(labels)) % 10 == 0)
    weights = np.where(labels[kept], 1, 10)
    fitted = FScoreClassifier(random_state=0).fit(features[kept], labels[kept], None, weights)
    pool, _ = features_and_labels(20_000, seed=1, intercept=-7.4)
    assert labels.mean() == pytest.approx(0.005, abs=0.002)
    assert fitted.predict_proba(pool)[:, 1].mean() == pytest.approx(labels.mean(), rel=0.25)


def test_on_noise_nearly_everyone_is_flagged():
    features, labels = features_and_labels(1000, signal=0, intercept=-1.5)
    assert FScoreClassifier(random_state=0).fit(features, labels).predict(POOL).mean() > 0.9


def test_in_a_pipeline_and_a_grid_search():
    numbers = ["usage", "amount", "visits"]
    pipeline = make_pipeline(StandardScaler(), FScoreClassifier(random_state=0))
    grid = {"fscoreclassifier__estimator": [None, KNeighborsClassifier(1)]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X[numbers], y)
    assert search.best_params_["fscoreclassifier__estimator"] is None
    assert search.score(POOL[numbers], POOL_LABELS) > 0.5


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({}, np.ones(800), "only one class"),
        ({}, np.arange(800) % 3, "Only binary"),
        ({}, pd.Series(y, dtype="float").mask(y.index == 3), "X_unlabeled"),
        ({"pos_label": "yes"}, y, "not among the labels"),
        ({"beta": -1}, y, "beta"),
        ({"estimator": LinearSVC()}, y, "no predict_proba"),
        ({"top_up": False}, y, "at least one row"),
    ],
)
def test_refusals(options, labels, message):
    with pytest.raises(InputError, match=message):
        FScoreClassifier(**options).fit(X, labels)


def test_three_positives_get_a_warning_with_the_number_needed():
    with pytest.warns(UserWarning, match="has 3 rows; at least 10"):
        FScoreClassifier(random_state=0).fit(X, np.arange(800) < 3)


def test_the_library_loads_neither_prefect_nor_mlflow():
    code = (
        "import sys; from fbetacut import FScoreClassifier, optimal_threshold; "
        "sys.exit('prefect' in sys.modules or 'mlflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
