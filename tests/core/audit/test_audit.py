from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import fbeta_score

from fbetacut.core.audit.evidence import SIDES
from fbetacut.core.audit.joining import LateLabels, join_labels
from fbetacut.core.audit.outcome import Forecaster
from fbetacut.core.audit.review import find_misses, review
from fbetacut.core.probability.calibration import IDENTITY

FORECASTER = Forecaster({1: IDENTITY}, beta=2)


def judged(days=1, rows=1000, seed=0, shift=0.0):
    random, day = np.random.default_rng(seed), np.repeat(np.arange(days), rows)
    scores = expit(random.normal(-2, 2, len(day)))
    labels = random.random(len(day)) < expit(logit(scores) + shift)
    columns = {"key": np.arange(len(day)), "day": day, "period": [f"d{d:02}" for d in day]}
    return pd.DataFrame(columns).assign(
        version=1,
        score=scores,
        flag=(scores > 0.3) * 1,
        weight=1.0,
        mature=True,
        label=labels * 1.0,
    )


def misses(rows, alarmed=()):
    return find_misses(rows, FORECASTER, 0.02, frozenset(alarmed))


def test_the_figures_are_those_of_any_evaluation_of_the_same_rows():
    rows = judged().assign(weight=np.random.default_rng(1).random(1000))
    found, _ = FORECASTER.assess(rows)
    usual = fbeta_score(rows["label"], rows["flag"], beta=2, sample_weight=rows["weight"])
    assert found.fscore == pytest.approx(usual, abs=1e-12)
    low, high = found.intervals["fscore"]
    assert low < found.expected_fscore < high < low + 0.15


def test_the_reliability_curve_shows_the_high_scores_of_a_rare_class():
    rows = judged(rows=50_000)
    rows["score"] = expit(logit(rows["score"]) - 4)
    rows["label"] = 1.0 * (np.random.default_rng(1).random(len(rows)) < rows["score"])
    curve = review(rows, FORECASTER).reliability
    assert curve.x.max() > 0.4
    assert curve.y == pytest.approx(curve.x, abs=0.1)
    assert not len(review(rows.assign(label=np.nan), FORECASTER).reliability.x)


def test_a_day_with_no_positive_and_no_alert():
    quiet = judged(rows=50).assign(score=0.01, flag=0, label=0.0)
    [found] = review(quiet, FORECASTER).periods.values()
    assert (found.rows, found.labeled, found.fscore, found.precision) == (50, 50, None, None)
    assert misses(quiet) == []


def test_with_labels_only_for_flagged_rows_recall_is_unknown():
    rows = judged()
    found, _ = FORECASTER.assess(rows.assign(label=rows["label"].where(rows["flag"] == 1)))
    assert found.precision == pytest.approx(rows["label"][rows["flag"] == 1].mean())
    assert (found.recall, found.fscore, found.positive_rate) == (None, None, None)
    assert (found.flagged_coverage, found.unflagged_coverage) == (1, 0)


def test_a_sample_of_the_unflagged_rows_stands_for_them_all():
    rows = judged(rows=40_000)
    sampled = rows["label"].where((rows["flag"] == 1) | (rows["key"] % 10 == 0))
    told = replace(FORECASTER, random=SIDES["unflagged"])
    whole, part = (told.assess(each)[0] for each in (rows, rows.assign(label=sampled)))
    assert part.recall == pytest.approx(whole.recall, abs=0.03)
    assert np.ptp(part.intervals["recall"]) > 2 * np.ptp(whole.intervals["recall"])


def test_an_id_that_was_scored_again_counts_once_by_its_latest_decision():
    rows = judged()
    found = review(pd.concat([rows.assign(flag=1), rows], ignore_index=True), FORECASTER)
    assert found.overall == FORECASTER.assess(rows)[0]


def test_stable_days_seldom_raise_an_alarm_and_a_shift_does_at_once():
    assert sum(bool(misses(judged(4, 300, seed))) for seed in range(20)) <= 1
    rows = judged(5, shift=np.repeat([0, 0, 0, 0, -1.5], 1000))
    assert {(miss.first_period, miss.last_period) for miss in misses(rows)} == {("d04", "d04")}


def test_periods_that_raised_an_alarm_do_not_raise_the_next():
    rows = judged(4, shift=np.repeat([-2, -2, -2, 0], 1000))
    assert misses(rows)
    assert not misses(rows, alarmed=["d02"])


@pytest.mark.parametrize(("positives_only", "unlisted"), [(False, np.nan), (True, 0)])
def test_a_young_row_is_unknown_and_never_negative(positives_only, unlisted):
    decisions = pd.DataFrame({"key": [5, 1, 2, 3, 4], "day": [10, 10, 10, 11, 11]})
    rows = pd.DataFrame({"key": [5, 1, 3], "label": 1.0, "day": [9.0, 12, 12]})
    labels = LateLabels(rows, rows["key"] if positives_only else None)
    joined = join_labels(decisions, labels, last_mature_day=10)
    np.testing.assert_equal(joined["label"].tolist(), [np.nan, 1, unlisted, np.nan, np.nan])


def test_each_decision_on_an_id_is_judged_by_the_last_label_before_the_next():
    decisions = pd.DataFrame({"key": 1, "day": [1, 2, 30]})
    rows = pd.DataFrame({"key": 1, "label": [1.0, 0, 1], "day": [20.0, 25, 50]})
    assert join_labels(decisions, LateLabels(rows), 99)["label"].tolist() == [0, 0, 1]


def test_scoring_an_id_again_does_not_hide_its_mature_decision():
    rows = judged()
    both = pd.concat([rows, rows.assign(mature=False, label=np.nan)], ignore_index=True)
    assert FORECASTER.assess(both)[0].labeled == 1000
