import json

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fbetacut import FScoreClassifier, optimal_threshold
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.folds import make_folds
from fbetacut.core.learners.local.fits import Grid, Windows
from fbetacut.core.learners.local.learner import LocalLearner, LocalScorer
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.settings import LocalPolynomial
from fbetacut.errors import InputError
from fbetacut.theory import LocalPolynomialClassifier, excess_fscore, make_distribution
from tests.tables import features_and_labels

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "Weights are shares, not copies of a row."
}


def labeled(eta, rows=3000, dimension=1, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((rows, dimension))
    return X, random.random(rows) < eta(X)


def scores(model, X):
    return model.predict_proba(X)[:, 1]


def as_sample(frame, labels):
    features = Features(frame, infer_contract(frame)[0])
    return Sample(Rows(features), Labels.of(labels))


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [LocalPolynomialClassifier(bandwidth=0.6)], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("fit", [Grid.fit, Windows])
@pytest.mark.parametrize(("dimension", "degree"), [(1, 1), (1, 4), (2, 3), (3, 2)])
def test_a_polynomial_is_reproduced_by_its_own_degree_and_not_by_a_lower(fit, dimension, degree):
    random = np.random.default_rng(0)
    points, queries = random.random((2000, dimension)), random.random((30, dimension))
    queries[0] = 1

    def polynomial(x):
        return (x @ np.arange(1, dimension + 1) - 0.7) ** degree

    def error(fitted_degree):
        heavy = np.full(len(points), 1e12)  # so that the ridge does not count
        surface = fit(points, polynomial(points), heavy, fitted_degree, 0.3)
        return np.abs(surface(queries) - polynomial(queries)).max()

    assert error(degree) < 1e-7
    assert error(degree - 1) > 1e-5


def test_windows_match_weighted_least_squares_and_the_grid_matches_windows():
    X, y = labeled(lambda x: x.prod(axis=1), 20_000, 2)
    weights = np.random.default_rng(1).uniform(0.5, 1.5, len(y))
    queries = np.random.default_rng(2).uniform(0.1, 0.9, (40, 2))
    exact = Windows(X, y * 1.0, weights, 1, 0.15)(queries)

    offsets = (X - queries[0]) / 0.15
    root = np.sqrt(weights * np.clip(1 - offsets**2, 0, None).prod(axis=1))
    design = np.column_stack([np.ones(len(X)), offsets])
    assert exact[0] == pytest.approx(
        np.linalg.lstsq(design * root[:, None], y * root)[0][0], abs=1e-4
    )
    assert Grid.fit(X, y * 1.0, weights, 1, 0.15)(queries) == pytest.approx(exact, abs=0.005)


def test_many_rows_in_two_dimensions_go_on_the_grid_and_many_dimensions_do_not():
    distribution = make_distribution(1, 2, 2)
    model = LocalPolynomialClassifier(bandwidth="theory").fit(*distribution.sample(10**5, 0))
    queries = distribution.sample_unlabeled(10**5, 1)
    assert isinstance(model.surface_, Grid)
    assert (model.degree_, model.bandwidth_) == (1, pytest.approx(0.5 * 10 ** (-5 / 6)))
    assert np.abs(scores(model, queries) - distribution.eta(queries)).mean() < 0.012

    X, y = labeled(lambda x: x[:, 0], 600, 8)
    wide = LocalPolynomialClassifier(bandwidth=1.0).fit(X, y)
    assert isinstance(wide.surface_, Windows)
    assert np.abs(scores(wide, X[:100]) - X[:100, 0]).mean() < 0.1


def test_cross_validation_narrows_the_window_for_a_wiggly_eta():
    def wiggly(x):
        return 0.5 + 0.45 * np.sin(40 * x[:, 0])

    X, y = labeled(wiggly)
    chosen = LocalPolynomialClassifier().fit(X, y)
    theory = LocalPolynomialClassifier(bandwidth="theory").fit(X, y)
    straight = LocalPolynomialClassifier().fit(*labeled(lambda x: x[:, 0]))
    assert chosen.bandwidth_ < theory.bandwidth_ < straight.bandwidth_
    errors = [np.abs(scores(model, X) - wiggly(X)).mean() for model in (chosen, theory)]
    assert errors[0] < errors[1] / 2


@pytest.mark.parametrize("dimension", [2, 7])
def test_collinear_constant_and_repeated_columns_give_the_rates_of_the_groups(dimension):
    X = np.tile(np.repeat([0.0, 1.0], 200)[:, None], dimension)
    X[:, -1] = 5
    y = np.concatenate([np.arange(200) < 20, np.arange(200) < 180])
    model = LocalPolynomialClassifier(degree=2, bandwidth=0.2).fit(X, y)
    between, far_out = (X[0] + X[-1]) / 2, X[-1] * 1e300
    assert scores(model, [X[0], X[-1], between, far_out]) == pytest.approx(
        [0.1, 0.9, 0.5, 0.9], abs=0.01
    )


def test_an_overshoot_is_clipped():
    X, y = labeled(lambda x: x[:, 0] > 0.5)
    found = scores(LocalPolynomialClassifier(bandwidth=2.0).fit(X, y), X)
    assert (found.min(), found.max()) == (0, 1)


def test_units_and_rows_of_no_weight_change_nothing():
    X, y = labeled(lambda x: x.mean(axis=1), 500, 2)
    model = LocalPolynomialClassifier(bandwidth="theory")
    plain = scores(model.fit(X, y), X)
    moved = np.vstack([X * [1000, 0.01] + 7, [[1e9, 1e9]]])
    model.fit(moved, [*y, True], sample_weight=[*np.full(500, 30), 0])
    assert scores(model, moved[:-1]) == pytest.approx(plain)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"smoothness": 0}, "smoothness must be"),
        ({"degree": 1.5}, "degree must be"),
        ({"bandwidth": "wide"}, "'cv', 'theory' or a number"),
        ({"bandwidth": -1}, "'cv', 'theory' or a number"),
        ({"degree": 9}, "220 terms.*Lower the degree"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        LocalPolynomialClassifier(**options).fit(*labeled(lambda x: x[:, 0], 50, 3))


@pytest.mark.parametrize("calibrate", [True, False])
def test_it_serves_as_eta_in_the_classifier(calibrate):
    distribution = make_distribution(1, 2, 2)
    (X, y), pool = distribution.sample(4000, 0), distribution.sample_unlabeled(4000, 1)
    local = LocalPolynomialClassifier(bandwidth="theory")
    model = FScoreClassifier(local, calibrate=calibrate, random_state=0).fit(X, y, pool)
    assert model.threshold_ == pytest.approx(distribution.threshold, abs=0.02)
    assert excess_fscore(distribution, model.predict, 2**14) < 0.005
    papers = optimal_threshold(scores(local.fit(X, y), pool))
    assert (model.threshold_ == pytest.approx(papers, abs=1e-6)) != calibrate


@pytest.mark.parametrize(("columns", "form"), [(["usage", "plan"], "grid"), (None, "windows")])
def test_the_learner_reads_text_and_gaps_and_survives_json(columns, form):
    (frame, y), (new, new_y) = features_and_labels(500), features_and_labels(400, seed=1)
    sample = as_sample(frame[columns or frame.columns], y)
    scorer, held_out = LocalLearner(LocalPolynomial(bandwidth=0.7)).fit(
        sample, make_folds(sample, 0), 0
    )
    new.loc[0, ["plan", "usage"]] = "unseen", np.inf
    features = Features(new, sample.features.contract)

    stored = json.loads(json.dumps(scorer.to_dict(), allow_nan=False))
    assert stored["form"] == form
    assert (LocalScorer.from_dict(stored).log_odds(features) == scorer.log_odds(features)).all()
    assert min(roc_auc_score(new_y, scorer.log_odds(features)), roc_auc_score(y, held_out)) > 0.78


def test_the_learner_is_not_thrown_by_an_outlier():
    frame, y = features_and_labels(1000)
    frame.loc[0, "usage"] = 1e12
    sample = as_sample(frame[["usage"]], y)
    held_out = LocalLearner(LocalPolynomial(bandwidth="cv")).fit(sample, make_folds(sample, 0), 0)[
        1
    ]
    assert roc_auc_score(y, expit(held_out)) > 0.8


def test_the_labels_of_held_out_rows_do_not_reach_their_categories():
    frame, _ = features_and_labels(600)
    frame["plan"] = [f"plan {row % 100}" for row in range(600)]
    noise = np.random.default_rng(0).random(600) < 0.5
    sample = as_sample(frame[["plan"]], noise)
    scorer, held_out = LocalLearner(LocalPolynomial(bandwidth="theory")).fit(
        sample, make_folds(sample, 0), 0
    )
    assert (
        roc_auc_score(noise, held_out)
        < 0.57
        < roc_auc_score(noise, scorer.log_odds(sample.features))
    )
