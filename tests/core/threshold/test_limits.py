from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from fbetacut import optimal_threshold
from fbetacut.core.evaluation.held_out import evaluate
from fbetacut.core.gate.verdict import judge
from fbetacut.core.probability.calibration import IDENTITY
from fbetacut.core.probability.eta import fit_eta
from fbetacut.core.probability.scores import ScoresInMemory
from fbetacut.core.settings import Limits
from fbetacut.core.threshold.budget import NO_ALERTS, grant, shortlist
from fbetacut.core.threshold.cut import solve_cut
from fbetacut.core.threshold.limits import UnmetLimitError, limit_cut, limit_pool
from fbetacut.core.threshold.metrics import measure
from tests.core.gate.test_gate import DEFAULT, candidate, crowned, sharp_and_blurred
from tests.core.samples import FirstColumn, logistic, pool_of, sample_of

shares = st.none() | st.floats(0.02, 0.98)


def on_pool(scores, limits):
    pool = ScoresInMemory(logit(scores), np.ones(len(scores)))
    nothing = ScoresInMemory.empty()
    return limit_pool(optimal_threshold(scores), pool, nothing, IDENTITY, limits).met()


@given(st.integers(0, 999), shares, shares, shares, st.sampled_from([0.5, 1, 3]))
def test_the_cut_is_the_best_of_all_that_keep_to_the_limits(seed, share, precision, recall, beta):
    random = np.random.default_rng(seed)
    scores, weights = random.random(40).round(1 + seed % 3) * 0.9 + 0.05, random.random(40)
    every = [measure(scores >= cut, scores, weights, beta) for cut in np.unique(scores)]
    allowed = [
        each.fscore
        for each in every
        if each.flagged_share <= (share or 2)
        and each.precision >= (precision or 0)
        and each.recall >= (recall or 0)
    ]
    theta = optimal_threshold(scores, beta, weights)
    found = limit_cut(
        theta, scores, weights, Limits(max_share=share, min_precision=precision, min_recall=recall)
    )
    assert (found.unmet is None) == bool(allowed)
    if allowed:
        reached = measure(scores > found.threshold, scores, weights, beta).fscore
        assert reached == pytest.approx(max(allowed))
        assert (found.binding is None) == (found.threshold == theta)


@pytest.mark.parametrize(
    "limits",
    [
        Limits(max_share=0.0123),
        Limits(alerts_per_day=5, rows_per_day=100),
        Limits(min_precision=0.7),
        Limits(min_recall=0.99),
    ],
)
def test_a_streamed_pool_gets_the_same_flags_as_one_in_memory(limits):
    scores = np.random.default_rng(0).beta(1, 4, 200_000)
    whole = limit_cut(optimal_threshold(scores), scores, np.ones(len(scores)), limits)
    streamed = on_pool(scores, limits)
    assert streamed.binding == whole.binding != None  # noqa: E711
    assert np.sum(scores > streamed.threshold) == np.sum(scores > whole.threshold)


def test_a_limit_holds_few_scores_even_if_they_lie_close_together():
    class Watched(ScoresInMemory):
        def total(self, measure):
            sizes.append(np.size(np.concatenate(answer := super().total(measure), axis=None)))
            return answer

    sizes, log_odds = [], np.random.default_rng(0).normal(-2, 1e-4, 500_000)
    pool, nothing = Watched(log_odds, np.ones(len(log_odds))), ScoresInMemory.empty()
    found = limit_pool(0.1, pool, nothing, IDENTITY, Limits(max_share=0.3))
    assert np.sum(IDENTITY(log_odds) > found.threshold) == 150_000
    assert max(sizes) < 100_000


def test_a_floor_above_the_best_precision_cannot_be_met():
    with pytest.raises(UnmetLimitError, match=r"min_precision cannot be met.* is 0\.600"):
        on_pool(np.linspace(0.01, 0.6, 1000), Limits(min_precision=0.9))


def test_800_tied_rows_and_a_budget_of_500():
    scores = np.concatenate([np.full(800, 0.8), np.linspace(0.01, 0.5, 9200)])
    with pytest.raises(UnmetLimitError, match="alerts_per_day, which can split"):
        on_pool(scores, Limits(max_share=0.05))
    cut = on_pool(scores, Limits(alerts_per_day=5, rows_per_day=100)).threshold
    rows = pd.DataFrame({"score": scores, "flag": scores > cut, "key": np.arange(10_000)})
    chosen = []
    for seed in (0, 1):
        mixed = rows.assign(gain=scores - cut).sample(frac=1, random_state=seed)
        mixed["subject"] = mixed["key"].astype("uint64") * 1000
        kept, _ = grant(shortlist([mixed[:3000], mixed[3000:]], 500, NO_ALERTS), 500, NO_ALERTS)
        chosen.append(set(mixed["key"].iloc[kept]))
    assert chosen[0] == chosen[1] == set(range(300, 800))


def test_the_forecast_and_the_measurement_are_of_the_limited_rule():
    sample = sample_of(*logistic(3000, 0))
    fitted, pool = fit_eta(sample, FirstColumn(), 0), pool_of(logistic(1000, 1)[0], sample)
    free, loose, tight = (
        solve_cut(fitted.eta, pool, 1, 0, fitted.out_of_fold, limits)
        for limits in (Limits(), Limits(max_share=0.9), Limits(max_share=0.03))
    )
    assert (loose.threshold, loose.binding) == (free.threshold, None)
    assert (tight.pool_flagged, tight.binding) == (30, "max_share")
    measured = evaluate(fitted, tight, None).measured
    assert measured.flagged_share == pytest.approx(0.03, abs=0.005)
    assert tight.expected_fscore == pytest.approx(measured.fscore, abs=0.08)
    assert tight.expected_fscore < free.expected_fscore - 0.1


def test_the_gate_judges_both_models_within_the_limits_and_holds_floors_to_labels():
    sharp, blurred, labels = sharp_and_blurred(3000)
    champion, rival = crowned(candidate(blurred, labels)), candidate(sharp, labels)
    free = judge(rival, champion, DEFAULT).comparison
    limited = judge(replace(rival, limits=Limits(max_share=0.02)), champion, DEFAULT).comparison
    assert limited.fscore < free.fscore - 0.1
    assert limited.rival_fscore < free.rival_fscore - 0.1
    short = judge(replace(rival, limits=Limits(min_precision=0.95)), None, DEFAULT)
    assert (short.outcome, short.passed) == ("under_floor", False)


def test_a_budget_counts_rows_whatever_they_weigh():
    scores = np.random.default_rng(0).beta(1, 3, 5000)
    weights = np.where(scores > 0.7, 0.2, 1.0) * (np.arange(5000) % 7 > 0)
    pool, nothing = ScoresInMemory(logit(scores), weights), ScoresInMemory.empty()
    found = limit_pool(0.3, pool, nothing, IDENTITY, Limits(max_share=0.02))
    assert np.sum(scores > found.threshold) == 100


def test_a_budget_too_tight_to_show_a_loss_does_not_let_a_worse_model_in():
    sharp, blurred, labels = sharp_and_blurred(3000)
    champion = crowned(candidate(sharp[:2700], labels[:2700]))
    verdict = judge(
        replace(candidate(blurred, labels), limits=Limits(alerts_per_day=1, rows_per_day=1000)),
        champion,
        DEFAULT,
    )
    assert (verdict.outcome, verdict.passed) == ("worse", False)
