import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from fbetacut import FScoreClassifier
from fbetacut.core.evaluation.held_out import evaluate
from fbetacut.core.probability.calibration import IDENTITY
from fbetacut.core.probability.eta import correct_shift, fit_eta, follow_class_rate
from fbetacut.core.probability.scores import ScoresInMemory, scores_of
from fbetacut.core.probability.shift import estimate_class_rate, recency
from fbetacut.core.settings import Learning
from fbetacut.core.threshold.cut import solve_cut
from fbetacut.errors import InputError
from tests.core.samples import FirstColumn, logistic, pool_of, sample_of, two_bells

THINNED = two_bells(3000, rate=0.4, seed=0)
POOL, POOL_LABELS = two_bells(20_000, rate=0.05, seed=1)


def classifier(**options):
    return FScoreClassifier(LogisticRegression(), random_state=0, **options)


def class_rate(scores, labeled_rate):
    pool = ScoresInMemory(logit(scores), np.ones(len(scores)))
    return estimate_class_rate(pool, IDENTITY, labeled_rate)


def test_thinned_negatives_fool_the_default_forecast():
    model = classifier().fit(*THINNED, POOL)
    assert model.expected_fscore_ > model.score(POOL, POOL_LABELS) + 0.2


@pytest.mark.parametrize("option", [{"class_rate": 0.05}, {"prior_correction": True}])
def test_a_known_or_estimated_class_rate_mends_it(option):
    model = classifier(**option).fit(*THINNED, POOL)
    assert model.predict_proba(POOL)[:, 1].mean() == pytest.approx(0.05, abs=0.01)
    assert model.expected_fscore_ == pytest.approx(model.score(POOL, POOL_LABELS), abs=0.04)


def test_a_known_class_rate_also_governs_the_top_up_and_the_measured_figures():
    sample = sample_of(*THINNED)
    no_pool = pool_of(POOL[:0], sample)
    fitted = correct_shift(fit_eta(sample, FirstColumn(), 0), Learning(class_rate=0.05), no_pool)
    cut = solve_cut(fitted.eta, no_pool, 1.0, 0, fitted.out_of_fold)
    on_pool = solve_cut(fitted.eta, pool_of(POOL, sample), 1.0, 0)
    assert cut.threshold == pytest.approx(on_pool.threshold, abs=0.02)
    evaluation = evaluate(fitted, cut, None)
    assert evaluation.baselines["flag_everyone"].precision == pytest.approx(0.05)
    assert evaluation.measured.fscore == pytest.approx(on_pool.expected_fscore, abs=0.05)


def test_an_estimated_rate_follows_the_next_pool_and_a_stated_one_stays():
    sample = sample_of(*THINNED)
    fitted = fit_eta(sample, FirstColumn(), 0)
    later = scores_of(pool_of(two_bells(20_000, rate=0.2, seed=2)[0], sample), fitted.eta.scorer)
    estimated, stated = (
        correct_shift(fitted, shift, pool_of(POOL, sample)).eta
        for shift in (Learning(prior_correction=True), Learning(class_rate=0.05))
    )
    followed = follow_class_rate(estimated, later).calibrator
    assert followed.class_rate == pytest.approx(0.2, abs=0.02)
    assert followed(later.log_odds).mean() == pytest.approx(followed.class_rate, abs=1e-3)
    assert follow_class_rate(stated, later) is stated


def test_a_small_pool_of_safer_rows_is_not_topped_up_with_the_labeled_ones():
    rows, labels = logistic(4000, 0)
    hits = []
    for seed in range(20):
        pool, truth = logistic(800, seed + 1)
        safe = (pool["x"] < 0.5).to_numpy()
        model = classifier().fit(rows, labels, pool[safe])
        low, high = model.expected_fscore_interval_
        assert model.n_top_up_ == 0
        assert low <= model.expected_fscore_ <= high
        hits.append(low <= model.score(pool[safe], truth[safe]) <= high)
        assert model.threshold_ == pytest.approx(model.expected_fscore_ / 2)
    assert sum(hits) >= 16


def test_labels_that_weigh_nothing_after_the_first_period_are_refused():
    with pytest.raises(InputError, match="all its weight"):
        classifier().fit(*logistic(300, 0), sample_weight=np.arange(300) < 40, times=range(300))


def test_the_estimated_rate_is_where_em_ends():
    scores = expit(2 * POOL["x"].to_numpy() - 2)
    rate = 0.5
    for _ in range(200):
        rate = np.mean(rate * scores / (rate * scores + (1 - rate) * (1 - scores)))
    assert class_rate(scores, 0.5) == pytest.approx(rate, abs=2e-4)


@pytest.mark.parametrize("score", [0.0, 1.0])
def test_the_estimated_rate_never_reaches_0_or_1(score):
    assert 0 < class_rate(np.full(200, score), 0.1) < 1


def test_recent_labels_follow_a_drift_that_all_labels_average_away():
    times = np.arange(6000)
    drifting = logistic(6000, 0, intercept=np.where(times < 5000, -3.0, -1.0))
    sample = sample_of(*drifting, times=times)
    fitted = fit_eta(sample, FirstColumn(), 0)
    every, recent = (
        correct_shift(
            fitted, Learning(calibrate_on=labels), pool_of(POOL, sample)
        ).eta.calibrator.intercept
        for labels in ("all", "recent")
    )
    assert every + 0.4 < recent < -1


def test_recency_halves_with_each_fifth_and_keeps_periods_whole():
    assert recency(np.array([5.0, 1, 5, 3, 2])).tolist() == [1, 1 / 16, 1, 1 / 4, 1 / 8]


def test_without_calibration_the_models_own_probabilities_stand():
    weighted = LogisticRegression(class_weight={0: 1, 1: 20})
    model = FScoreClassifier(weighted, calibrate=False).fit(*THINNED, POOL)
    own = weighted.fit(*THINNED).predict_proba(POOL)
    assert model.predict_proba(POOL) == pytest.approx(own, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_rate": 5}, "between 0 and 1"),
        ({"class_rate": 0.1, "prior_correction": True}, "only one"),
        ({"calibrate_on": "latest"}, "'all' or 'recent'"),
        ({"prior_correction": True}, "has 10 rows"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        classifier(**options).fit(*THINNED, POOL[:10])
