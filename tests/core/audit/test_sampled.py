"""F from a few drawn labels, against the F of all of them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from fbetacut.core.audit import review
from fbetacut.core.audit.evidence import BOTH
from fbetacut.core.audit.outcome import Forecaster
from fbetacut.core.audit.sampled import Draw, Sampled, with_chances
from fbetacut.core.labeling.measuring import Queue
from fbetacut.core.probability.calibration import IDENTITY

ROWS = 5000
FORECASTER = Forecaster({1: IDENTITY}, 1.0)


def decided(seed, kept=1.0, days=1):
    """Decisions with true scores, of whose positives only a share is kept."""
    random = np.random.default_rng(seed)
    scores = expit(random.normal(-3, 2, ROWS))
    rows = {"key": pd.util.hash_array(np.arange(ROWS)), "score": scores, "flag": 1 * (scores > 0.3)}
    day = np.arange(ROWS) * days // ROWS
    rows |= {"day": day, "period": [f"{each:03}" for each in day], "version": 1, "weight": 1.0}
    return pd.DataFrame(rows).assign(mature=True), 1.0 * (random.random(ROWS) < kept * scores)


def sampled(decisions, truth, seed, count=200, filled=1.0, also=()):
    queue = Queue.of(decisions, np.ones(ROWS, bool), 1.0, seed)
    places, chances = queue.draw(decisions["key"].to_numpy()[queue.order], count)
    rows = np.random.default_rng(seed).permutation(queue.order[places])
    draw = Draw(999, pd.Series(chances, decisions["key"]), decisions["key"].to_numpy()[rows])
    known = np.isin(np.arange(ROWS), [*rows[: int(filled * count)], *also])
    return with_chances(decisions.assign(label=np.where(known, truth, np.nan)), [draw], False)


@pytest.mark.parametrize(("kept", "filled"), [(1, 1), (0.35, 1), (1, 0.5)])
def test_the_interval_holds_nine_times_in_ten(kept, filled):
    errors, held = [], []
    for seed in range(60):
        decisions, truth = decided(seed, kept)
        found = Sampled.of(sampled(decisions, truth, seed, filled=filled), 1.0).figures["fscore"]
        errors.append(found.value - (real := f1_score(truth, decisions["flag"])))
        held.append(found.interval[0] < real < found.interval[1])
    assert 0.8 < np.mean(held) < 1
    assert abs(np.mean(errors)) < 0.02


def test_a_sample_does_not_measure_a_version_that_has_learned_from_it():
    first, truth = decided(0)
    keys, draws, is_free = first["key"].to_numpy(), [], np.ones(ROWS, bool)
    later = first.assign(day=1, version=2)
    for seed, learners in enumerate([frozenset({2}), frozenset()]):
        queue = Queue.of(first, is_free, 1.0, seed)
        places, chances = queue.draw(keys[queue.order], 200)
        is_free[rows := queue.order[places]] = False
        draws.append(Draw(seed, pd.Series(chances, keys), keys[rows], learners))
    both = pd.concat([first, later], ignore_index=True)
    both["label"] = np.tile(np.where(is_free, np.nan, truth), 2)

    once, twice = (with_chances(both, each, False) for each in (draws[:1], draws))
    assert once.groupby("version")["drawn"].sum().tolist() == [200, 0]
    assert Forecaster({2: IDENTITY}, 1.0, BOTH).assess(once[ROWS:])[0].fscore is None
    assert twice.groupby("version")["drawn"].sum().tolist() == [400, 200]
    assert (twice["chance"][ROWS:][np.isin(keys, draws[0].drawn)] == 1).all()


def test_complaints_beside_the_sample_change_nothing():
    decisions, truth = decided(0)
    complaints = np.flatnonzero((truth == 1) & (decisions["flag"] == 0))[:100]
    alone, mixed = (sampled(decisions, truth, 0, also=each) for each in ((), complaints))
    assert Sampled.of(mixed, 1.0).figures == Sampled.of(alone, 1.0).figures


def test_reviewed_flags_give_the_precision_and_the_sample_the_rest():
    decisions, truth = decided(1)
    flags = np.flatnonzero(decisions["flag"])
    outcome = FORECASTER.assess(sampled(decisions, truth, 1, also=flags))[0]
    assert outcome.precision == pytest.approx(truth[flags].mean())
    assert (
        outcome.fscore_interval[0] < f1_score(truth, decisions["flag"]) < outcome.fscore_interval[1]
    )
    assert (outcome.drawn, outcome.drawn_from, outcome.unknown) == (200, ROWS, {})


@pytest.mark.parametrize("days", [1, 12])
def test_a_sample_raises_the_alarm_only_after_a_real_change(days):
    for kept in (1, 0.3):
        rows = sampled(*decided(2, kept, days), 2)
        assert bool(review.find_misses(rows, FORECASTER, 0.02, frozenset())) == (kept < 1)
        assert not review.review(rows, FORECASTER).judged.unknown


def test_more_labels_are_asked_for_only_while_the_question_is_open():
    stable, broken = (FORECASTER.assess(sampled(*decided(3, kept), 3))[0] for kept in (1, 0.3))
    assert 0 < review.labels_to_settle(stable, 0.0) <= ROWS - 200
    assert review.labels_to_settle(stable, 0.3) is review.labels_to_settle(broken, 0.02) is None


def test_too_few_drawn_labels_tell_nothing():
    outcome = FORECASTER.assess(sampled(*decided(4), 4, filled=0.1))[0]
    assert outcome.fscore is outcome.fscore_interval is None


def test_random_labels_have_an_interval_too():
    held = []
    for seed in range(20):
        decisions, truth = decided(seed)
        rows = decisions.assign(label=np.where(np.arange(ROWS) < 600, truth, np.nan))
        low, high = Forecaster({1: IDENTITY}, 1.0, BOTH).assess(rows)[0].fscore_interval
        held.append(low < f1_score(truth, decisions["flag"]) < high < low + 0.25)
    assert np.mean(held) >= 0.75


def test_a_model_that_flags_next_to_nothing_is_measured_too():
    decisions, truth = decided(5)
    decisions["flag"] = 1 * (decisions["score"].rank(ascending=False) <= 8)
    low, high = FORECASTER.assess(sampled(decisions, truth, 5))[0].fscore_interval
    assert low <= f1_score(truth, decisions["flag"]) <= high
