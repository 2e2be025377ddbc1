from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fbetacut.core.base.findings import has_errors
from fbetacut.core.evaluation.held_out import evaluate
from fbetacut.core.features.encoded import Features
from fbetacut.core.gate.contest import Candidate, Champion
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.gate.verdict import judge
from fbetacut.core.learners.own_scores import OwnScoresLearner
from fbetacut.core.probability.eta import fit_eta
from fbetacut.core.probability.scores import ScoresInMemory
from fbetacut.core.screening.near_copies import find_near_copies
from fbetacut.core.screening.seen_labels import find_seen_labels
from fbetacut.core.settings import Gate
from fbetacut.core.threshold.cut import solve_cut
from fbetacut.core.threshold.own_scale import own_cut
from fbetacut.core.threshold.rule import DecisionRule
from fbetacut.core.threshold.solver import fscore_curve
from tests.core.samples import logistic, pool_of, sample_of

LABELED, LABELS = logistic(1000, 4)
POOL, TRUTH = logistic(20_000, 1)
SCALES = {
    "margin": lambda x: x,
    "probability": lambda x: expit(9 * x),
    "tiny": lambda x: 1e-9 * np.exp(3 * x),
    "points, low is bad": lambda x: (600 - 50 * x).round(),
    "five stars": lambda x: (x + 3).round().clip(1, 5),
    "a flag": lambda x: 1.0 * (x > 0.5),
}


def cut(scale, labeled=LABELED):
    sample = sample_of(scale(labeled), LABELS)
    eta = fit_eta(sample, OwnScoresLearner(), 0).eta
    found = solve_cut(eta, pool_of(scale(POOL), sample), 1.0, 0)
    return DecisionRule(eta, found.threshold, 1.0), found


@pytest.mark.parametrize("name", SCALES)
def test_any_scale_is_cut_near_its_best_and_the_cut_on_that_scale_gives_the_same_flags(name):
    rule, found = cut(SCALES[name])
    decided, sign = rule.decide(pool := SCALES[name](POOL)), -1 if "low" in name else 1
    rising, flags = sign * pool["x"].to_numpy(), decided["flag"].to_numpy() == 1
    assert np.array_equal(flags, rising > sign * own_cut(rule.eta, rule.threshold))
    assert decided["score"][np.argsort(rising)].is_monotonic_increasing
    assert decided["score"].nunique() > 0.999 * len(np.unique(rising))

    fscore = 2 * np.sum(flags & TRUTH) / (flags.sum() + TRUTH.sum())
    assert fscore > fscore_curve(rising, TRUTH, np.ones(len(pool)), 1)[1].max() - 0.01
    assert found.expected_fscore == pytest.approx(fscore, abs=0.04)


def test_scores_that_crowd_near_zero_are_no_copies():
    for seed in range(8):
        frame, labels = logistic(4000, seed, intercept=-5.5)
        frame["x"] = expit(9 * frame["x"] + 8 * labels - 18)
        sample = sample_of(frame[:1000], labels[:1000])
        assert find_near_copies(sample, frame[1000:].to_numpy()) is None


def test_blank_and_endless_scores():
    gaps = LABELED.mask(pd.DataFrame({"x": LABELS & (np.arange(1000) % 4 == 0)}))
    odd = pd.DataFrame({"x": [np.nan, 1e300, -1e300]})
    assert cut(SCALES["margin"], gaps)[0].decide(odd)["flag"].tolist() == [1, 1, 0]
    assert cut(SCALES["margin"])[0].decide(odd)["flag"].tolist() == [0, 1, 0]


@pytest.mark.parametrize("sign", [1, -1])
def test_scores_that_have_seen_their_labels_are_told_from_other_uneven_labels(sign):
    def findings(scores, labels, pool=POOL):
        sample = sample_of(pd.DataFrame({"x": sign * np.asarray(scores)}), labels)
        return find_seen_labels(sample, sign * expit(4 * pool["x"].to_numpy() - 4))

    frame, labels = logistic(1000, 2)
    labels = np.random.default_rng(0).random(1000) < (honest := expit(4 * frame["x"] - 4))
    [refusal] = findings(seen := 0.63 * labels + 0.37 * honest, labels)
    assert refusal.severity == "error"
    assert "cross_val_predict" in refusal.message
    assert has_errors(findings(seen, labels, POOL[:0]))

    assert not findings(honest, labels)
    assert not findings(honest, labels, POOL[:0])
    for kept in (labels | (np.arange(1000) < 250), (honest > 0.3) | (np.arange(1000) < 250)):
        assert not findings(honest[kept], labels[kept])


@pytest.mark.parametrize("rows", [250, 1000])
def test_more_or_fewer_tied_rows_are_no_change_of_labels(rows):
    stars = SCALES["five stars"](LABELED)
    fitted = fit_eta(sample_of(stars[:500], LABELS[:500]), OwnScoresLearner(), 0)
    known = TrainingRows.of(fitted, {})
    assert not known.recall(fitted.eta, sample_of(stars[:rows], LABELS[:rows]), {}).relabeled.any()
    assert known.recall(fitted.eta, sample_of(stars[:500], ~LABELS[:500]), {}).relabeled.sum() > 250


@pytest.mark.parametrize(
    ("roles", "first"), [({}, 0), ({"id": "id"}, 0), ({"id": "id"}, 300), ({"time": "id"}, 300)]
)
def test_among_tied_rows_the_new_ones_are_not_told_by_their_label(roles, first):
    stars = SCALES["five stars"](LABELED)
    whole = sample_of(stars, LABELS, times=np.arange(1000.0) if "time" in roles else None)
    named = Features(stars.assign(id=np.arange(1000)), whole.features.contract)
    whole = replace(whole, rows=replace(whole.rows, features=named))
    fitted = fit_eta(whole.take(np.arange(700)), OwnScoresLearner(), 0)
    rows = np.random.default_rng(0).permutation(np.arange(first, 1000))
    new = rows[~TrainingRows.of(fitted, roles).recall(fitted.eta, whole.take(rows), roles).seen]
    assert (len(new), LABELS[new].sum()) == (300, LABELS[700:].sum())
    assert not roles or new.min() == 700


@pytest.mark.parametrize(
    ("scale", "noise", "passes"), [(1000, 0, True), (0.001, 0, True), (1, 2, False)]
)
def test_a_changed_model_meets_the_scores_that_the_champion_had(scale, noise, passes):
    def candidate(scores):
        sample = sample_of(scores, LABELS)
        named = Features(scores.assign(id=np.arange(1000)), sample.features.contract)
        sample = replace(sample, rows=replace(sample.rows, features=named))
        fitted, no_pool = fit_eta(sample, OwnScoresLearner(), 0), ScoresInMemory.empty()
        found = solve_cut(fitted.eta, no_pool, 1.0, 0, fitted.out_of_fold)
        return Candidate(fitted, evaluate(fitted, found, None), 1.0, None)

    fitted, roles = candidate(expit(LABELED).round(3)).fitted, {"id": "id"}
    champion = Champion(fitted.eta, TrainingRows.of(fitted, roles), roles, None, 0.3, 0.3)
    changed = LABELED + noise * np.random.default_rng(0).normal(size=(1000, 1))
    new = candidate(scale * expit(changed).round(3))
    verdict = judge(new, champion, Gate())
    assert (verdict.passed, verdict.comparison.rows) == (passes, 1000)
    assert not champion.has_chosen(champion.recall(new.sample), new.sample)


def test_a_rounded_cut_keeps_to_a_tight_budget_among_sure_rows():
    sure = LABELED["x"].to_numpy() + np.random.default_rng(0).normal(0, 0.2, 1000) > 0.5
    eta = fit_eta(sample_of(LABELED, sure), OwnScoresLearner(), 0).eta
    scores = DecisionRule(eta, 0.5, 1.0).decide(POOL)["score"]
    for threshold in np.quantile(scores, [0.97, 0.98, 0.99]):
        assert sum(POOL["x"] > own_cut(eta, threshold)) == sum(scores > threshold)
