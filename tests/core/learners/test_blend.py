import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from fbetacut import FScoreClassifier
from fbetacut.core.features.encoded import Features
from fbetacut.core.folds import make_folds
from fbetacut.core.learners.blend import Blend, BlendLearner
from fbetacut.core.learners.linear import Linear
from fbetacut.core.learners.member import NORMAL_SCORES, WITH_RATES, Training
from fbetacut.core.learners.scaling import fit_scaling
from fbetacut.core.learners.stacking import STRAIGHT, fit_bend, stack
from fbetacut.core.probability.calibration import fit_sigmoid
from fbetacut.core.sample import Labels
from fbetacut.registry.model_files import MANIFEST, from_files, to_files
from tests.core.samples import logistic, sample_of
from tests.tables import features_and_labels

SAMPLE = sample_of(*features_and_labels(400))
POOL = Features(features_and_labels(600, seed=1)[0], SAMPLE.features.contract)


def fit(sample):
    return BlendLearner(1).fit(sample, make_folds(sample, 0), 0)


@pytest.fixture(scope="module")
def blend():
    return fit(SAMPLE)[0]


def test_the_blend_comes_back_from_its_files_unchanged(blend):
    files = to_files({"scorer": blend.to_dict()})
    manifest = json.loads(files[MANIFEST])
    json.dumps([manifest, json.loads(files["members/4/coefficients.json"])], allow_nan=False)
    stored = Blend.from_dict(from_files(manifest, files.__getitem__)["scorer"])
    assert (stored.log_odds(POOL) == blend.log_odds(POOL)).all()


@pytest.mark.parametrize("rows", [1, 7])
def test_a_score_does_not_depend_on_the_batch(blend, rows):
    batches = [POOL.frame[start : start + rows] for start in range(0, 10 * rows, rows)]
    scores = [blend.log_odds(Features(batch, POOL.contract)) for batch in batches]
    assert (np.concatenate(scores) == blend.log_odds(POOL)[: 10 * rows]).all()


def test_extreme_and_missing_values_get_finite_scores(blend):
    odd = POOL.frame[:4].assign(usage=[np.inf, -np.inf, 1e308, np.nan], plan=[None, "?", "", "pro"])
    assert np.isfinite(blend.log_odds(Features(odd, POOL.contract))).all()


def test_importance_goes_to_the_column_that_carries_the_signal(blend):
    importances = pd.Series(blend.importances(), POOL.contract.names)
    assert importances.idxmax() == "usage"
    assert importances.sum() == pytest.approx(1)


def test_a_table_of_text_alone_is_learned():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.choice(list("abcdef"), (300, 2)), columns=["first", "second"])
    labels = random.random(300) < np.where(frame["first"] < "c", 0.8, 0.1)
    assert roc_auc_score(labels, fit(sample_of(frame, labels))[1]) > 0.8


def test_normal_scores_ignore_units_and_skew():
    def scores(frame):
        features = Features(frame, POOL.contract)
        return fit_scaling(features).normal_scores(features.matrix)

    stretched = POOL.frame.assign(amount=1e9 * POOL.frame["amount"] ** 3)
    assert scores(stretched) == pytest.approx(scores(POOL.frame), abs=0.05)


def test_the_linear_member_finds_slopes_categories_and_telling_gaps():
    random = np.random.default_rng(0)
    size, blank = random.normal(size=4000), random.random(4000) < 0.3
    colour = random.choice(["red", "green", "blue"], 4000)
    truth = np.where(blank, 1.5, size) - (colour == "red") - 1
    frame = pd.DataFrame({"size": np.where(blank, np.nan, size), "colour": colour})
    sample = sample_of(frame, random.random(4000) < expit(truth))
    matrix = sample.features.matrix
    [(linear, _)] = Linear.fit(training := Training.of(sample, [], 0))
    blocks = {WITH_RATES: matrix, NORMAL_SCORES: training.scaling.normal_scores(matrix)}
    assert np.abs(linear.log_odds(blocks) - truth).mean() < 0.12


def two_members(rows):
    """The first knows the truth, and the second is noise."""
    random = np.random.default_rng(0)
    members = random.normal(0, 2, (rows, 2))
    sample = sample_of(
        pd.DataFrame({"x": members[:, 0]}), random.random(rows) < expit(members[:, 0])
    )
    return members, sample, make_folds(sample, 0)


def test_shares_leave_equality_only_on_evidence():
    few, many = (stack(*two_members(rows))[0][0] for rows in (20, 5000))
    assert 0.5 < few < 0.8
    assert many > 0.93


def test_a_folds_labels_have_no_say_in_its_shares():
    members, sample, folds = two_members(500)
    tested = np.isin(np.arange(500), folds[0].test)
    before = stack(members, sample, folds)[1]
    after = stack(members, replace(sample, labeling=Labels.of(sample.labels ^ tested)), folds)[1]
    assert (after[tested] == before[tested]).all()
    assert (after[~tested] != before[~tested]).all()


@pytest.mark.parametrize(("positives", "folds"), [(500, 5), (33_000, 5), (40_000, 3), (50_000, 2)])
def test_only_ample_rows_of_both_classes_get_fewer_folds(positives, folds):
    rows = np.arange(110_000)
    assert len(make_folds(sample_of(pd.DataFrame({"x": rows % 7}), rows < positives), 0)) == folds


def test_the_shortcuts_for_large_samples_change_no_number(monkeypatch):
    folds = make_folds(SAMPLE, 0)
    _, expected = BlendLearner().fit(SAMPLE, folds, 0)
    monkeypatch.setattr("fbetacut.core.learners.boosting._ROWS_WORTH_TABLES", 30)
    monkeypatch.setattr("fbetacut.core.learners.linear._ROWS_AT_ONCE", 70)
    np.testing.assert_array_equal(BlendLearner().fit(SAMPLE, folds, 0)[1], expected)


def test_thinning_a_huge_class_keeps_the_linear_members_odds():
    random = np.random.default_rng(0)
    size = random.normal(size=200_000)
    sample = sample_of(pd.DataFrame({"size": size}), random.random(200_000) < expit(size - 3))
    [(_, held_out)] = Linear.fit(Training.of(sample, make_folds(sample, 0, 2), 0))
    assert np.abs(held_out - (size - 3)).mean() < 0.06


def test_the_bend_straightens_scores_that_no_sigmoid_fits_and_keeps_their_order():
    random = np.random.default_rng(0)
    scores = np.sort(random.normal(-1, 2, 20_000))
    truth = np.where(scores < 0, scores, scores / 4)
    sample = sample_of(pd.DataFrame({"x": scores}), random.random(20_000) < expit(truth))
    bend, held_out = fit_bend(scores, sample, make_folds(sample, 0))

    def error(log_odds):
        calibrated = fit_sigmoid(log_odds, sample.labels, sample.weights)(log_odds)
        return np.abs(calibrated - expit(truth)).mean()

    assert error(bend(scores)) < error(scores) / 3
    assert (np.diff(bend(scores)) > 0).all()
    assert np.abs(held_out - bend(scores)).mean() < 0.05


@pytest.mark.parametrize("calibrate", [True, False])
def test_only_a_model_that_is_calibrated_is_bent(calibrate):
    rows, labels = logistic(2000, 0)
    model = FScoreClassifier(calibrate=calibrate, random_state=0).fit(rows, labels)
    assert (model.rule_.eta.scorer.bend != STRAIGHT) == calibrate
    assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(labels.mean(), abs=0.01)
