import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import fbeta_score

from fbetacut.core.gate.comparison import Comparison, compare
from tests.core.samples import logistic, sample_of


def two_rules(rows, seed):
    frame, labels = logistic(rows, seed)
    x = frame["x"].to_numpy()
    blurred = x + np.random.default_rng(seed + 10_000).normal(0, 0.4, rows)
    return frame, labels, x > 0.7, blurred > 0.7


def compared(frame, labels, flags, rival, groups=None, beta=1.0):
    return compare(flags, rival, sample_of(frame, labels, groups), np.arange(len(frame)), beta)


def test_both_scores_are_scikit_learns():
    frame, labels, flags, rival = two_rules(500, 0)
    found = compared(frame, labels, flags, rival, beta=2)
    assert found.fscore == pytest.approx(fbeta_score(labels, flags, beta=2))
    assert found.rival_fscore == pytest.approx(fbeta_score(labels, rival, beta=2))


def test_the_interval_covers_the_true_difference():
    _, labels, flags, rival = two_rules(1_000_000, 999)
    truth = fbeta_score(labels, flags, beta=1) - fbeta_score(labels, rival, beta=1)
    found = [compared(*two_rules(300, seed)) for seed in range(60)]
    assert 0.82 <= np.mean([each.low <= truth <= each.high for each in found]) <= 0.99


def test_copies_within_a_group_are_no_new_evidence():
    frame, labels, flags, rival = two_rules(300, 1)
    once = compared(frame, labels, flags, rival)
    rows = np.repeat(np.arange(300), 10)
    copies = frame.iloc[rows], labels[rows], flags[rows], rival[rows]
    grouped, naive = compared(*copies, groups=rows), compared(*copies)
    assert grouped.high - grouped.low == pytest.approx(once.high - once.low, rel=0.25)
    assert naive.high - naive.low < 0.5 * (once.high - once.low)


def test_agreeing_on_a_few_rows_proves_nothing_and_on_many_does():
    few, many = (two_rules(rows, 2)[:3] for rows in (40, 5000))
    assert compared(*few, few[2]).standing(0.005) == "unsure"
    assert compared(*many, many[2]).standing(0.005) == "as_good"


def test_rows_without_a_positive_could_hide_anything():
    nobody = np.zeros(20, dtype=bool)
    assert compared(pd.DataFrame({"x": range(20)}), nobody, nobody, ~nobody).hidden_loss == 1


@pytest.mark.parametrize(
    ("low", "high", "standing"),
    [
        (0.001, 0.02, "better"),
        (-0.004, 0.02, "as_good"),
        (-0.004, -0.001, "as_good"),
        (-0.03, -0.001, "worse"),
        (-0.03, 0.01, "unsure"),
    ],
)
def test_standing(low, high, standing):
    assert Comparison(100, 0.5, 0.5, low, high).standing(0.005) == standing
