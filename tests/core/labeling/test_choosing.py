"""Which rows are chosen, and whether their chances are true."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from fbetacut import FScoreClassifier
from fbetacut.core.labeling.learning import Chooser
from fbetacut.core.labeling.measuring import Queue
from fbetacut.errors import InputError
from tests.tables import features_and_labels

SCORES = expit(np.random.default_rng(0).normal(-2, 2, 600))
KEYS = pd.util.hash_array(np.arange(600))


@given(st.integers(1, 80), st.integers(1, 9), st.sampled_from([None, 0.3]), st.integers(50, 600))
def test_how_a_table_is_cut_has_no_say(count, parts, threshold, distinct):
    chooser, same = Chooser(count, threshold, (1,)), np.arange(600) % distinct
    ranked = chooser.rank(SCORES[same].round(2), KEYS, KEYS[same])
    pieces = [ranked.iloc[rows] for rows in np.array_split(np.arange(600), parts)]
    stacked = pd.concat(piece.iloc[chooser.shortlist(piece)] for piece in pieces)
    (rows, chances), (again, their_chances) = chooser.choose(ranked), chooser.choose(stacked)
    assert stacked.index[again].tolist() == rows.tolist()
    assert their_chances.tolist() == chances.tolist()
    assert len(set(same[rows])) == len(rows) == min(count, distinct)


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_rows_over_their_chances_add_up_to_the_table(threshold):
    totals = []
    for seed in range(300):
        chooser = Chooser(100, threshold, (seed,))
        rows, chances = chooser.choose(chooser.rank(SCORES, KEYS, KEYS))
        totals.append([np.sum(1 / chances), SCORES[rows] @ (1 / chances)])
    assert np.mean(totals, axis=0) == pytest.approx([600, SCORES.sum()], rel=0.05)


def test_a_drawn_row_stands_for_its_copies():
    decisions = pd.DataFrame({"score": SCORES, "flag": SCORES > 0.3, "weight": 1.0, "key": KEYS})
    contents, totals = np.where(np.arange(600) < 200, np.uint64(0), KEYS), []
    for seed in range(300):
        queue = Queue.of(decisions, np.ones(600, bool), 1.0, seed)
        drawn, chances = queue.draw(contents[queue.order[:400]], 100)
        rows = queue.order[drawn]
        assert len(set(contents[rows])) == 100
        totals.append(np.sum(1 / chances[rows]))
    assert np.mean(totals) == pytest.approx(600, rel=0.03)


def test_the_estimator_chooses_from_no_label_on():
    X, y = features_and_labels(3000)
    X, y = pd.concat([X, X], ignore_index=True), pd.concat([y, y], ignore_index=True)
    model = FScoreClassifier(random_state=0)
    first = model.select(X, 100)
    assert first.tolist() == model.select(X, 100).tolist()
    model = pickle.loads(pickle.dumps(model.fit(X.iloc[first], y[first], X_unlabeled=X)))
    second = model.select(X, 100)
    rows = np.concatenate([first, second])
    assert len(set(rows % 3000)) == 200
    distance = np.abs(model.predict_proba(X)[:, 1] - (model.threshold_ + 0.5) / 2)
    assert np.median(distance[second]) < np.median(distance) / 2
    model.set_params(chosen_by_features=True).fit(X.iloc[rows], y[rows], X_unlabeled=X)
    assert len(model.select(X.iloc[[*first, 0, 0]], 5)) <= 1
    with pytest.raises(InputError, match="count must be a whole number"):
        model.select(X, 0.5)


def test_arrays_can_be_chosen_from():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    model = FScoreClassifier(random_state=0)
    first = model.select(rows, 80)
    second = model.fit(rows[first], rows[first].sum(axis=1) > 1).select(rows, 20)
    assert len({*first, *second}) == 100
