from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from fbetacut import optimal_threshold
from fbetacut.core.probability.calibration import IDENTITY, Sigmoid
from fbetacut.core.probability.scores import ScoresInMemory
from fbetacut.core.threshold.cut import solve_in_passes
from fbetacut.core.threshold.forecast import forecast
from fbetacut.core.threshold.summary import ScoreSummary, Split

POOLS = {
    "usual": lambda random, n: random.normal(-2, 2, n),
    "very rare class": lambda random, n: random.normal(-16, 3, n),
    "one in the pool": lambda random, n: np.where(np.arange(n) == 7, 3.0, -25),
    "all tied": lambda random, n: np.full(n, -2.2),
    "mostly tied": lambda random, n: np.where(random.random(n) < 0.98, -1.3, random.normal(size=n)),
    "all in one bin": lambda random, n: random.normal(-9.001, 1e-5, n),
    "certain": lambda random, n: random.choice([-800.0, 800.0], n),
    "hopeless": lambda random, n: np.full(n, -800.0),
}


class Counted(ScoresInMemory):
    passes = 0

    def total(self, measure):
        Counted.passes += 1
        return super().total(measure)


def in_parts(log_odds, weights, parts, beta, calibrator=IDENTITY):
    Counted.passes = 0
    found = solve_in_passes([Counted(log_odds[p], weights[p]) for p in parts], calibrator, beta)
    return *found, Counted.passes / len(parts)


@given(
    st.sampled_from(list(POOLS)),
    st.sampled_from([1e-9, 0.02, 0.5, 1, 2, 100]),
    st.lists(st.integers(0, 3000), max_size=4),
    st.booleans(),
    st.integers(0, 99),
)
def test_any_chunking_and_order_gives_the_threshold_of_the_whole(name, beta, ends, weighted, seed):
    random = np.random.default_rng(seed)
    log_odds = POOLS[name](random, 3000)
    weights = random.choice([0, 0.1, 7], 3000) if weighted else np.ones(3000)
    parts = np.split(random.permutation(3000), sorted(ends))
    theta, summary, _ = in_parts(log_odds, weights, parts, beta)
    assert theta == pytest.approx(
        optimal_threshold(expit(log_odds), beta, weights), rel=1e-12, abs=0
    )
    assert summary.flagged.rows == summary.rows @ summary.flags == np.sum(expit(log_odds) > theta)


@pytest.mark.parametrize("name", POOLS)
@pytest.mark.parametrize("choices", [[1.0], [0, 0.1, 7]])
def test_a_summary_that_is_moved_to_a_cut_is_the_one_made_at_it(name, choices):
    random, calibrator = np.random.default_rng(0), Sigmoid(0.5, -0.25, IDENTITY.covariance)
    edges = np.arange(-90, 90, 0.5)
    log_odds = np.concatenate([POOLS[name](random, 2000), edges, np.nextafter(edges, -99)])
    weights = random.choice(choices, len(log_odds))
    uncut = ScoreSummary.of(calibrator, 1.0, log_odds, weights)
    for cut in [0.0, 1e-300, 0.5, 1 - 1e-16, 1.0, *calibrator(random.choice(log_odds, 40))]:
        moved = uncut.at(Split.of(calibrator, cut, log_odds, weights))
        made = ScoreSummary.of(calibrator, cut, log_odds, weights)
        assert all(map(np.array_equal, vars(moved).values(), vars(made).values()))


def test_rows_of_weight_one_are_summed_like_any_others():
    log_odds = POOLS["usual"](np.random.default_rng(0), 2000)
    even = ScoreSummary.of(IDENTITY, 0.3, log_odds, np.ones(2000))
    doubled = ScoreSummary.of(IDENTITY, 0.3, log_odds, np.full(2000, 2.0))
    for name, factor in [("rows", 1), ("weights", 2), ("squared_weights", 4), ("mass", 2)]:
        assert np.array_equal(factor * getattr(even, name), getattr(doubled, name))
    assert np.array_equal(2 * even.weighted_log_odds, doubled.weighted_log_odds)
    assert astuple(even.everything + even.everything)[1:] == astuple(doubled.everything)[1:]


@pytest.mark.parametrize("name", ["usual", "very rare class", "all tied", "mostly tied"])
def test_a_large_pool_takes_few_passes_and_a_small_summary(name):
    log_odds = POOLS[name](np.random.default_rng(0), 500_000)
    theta, summary, passes = in_parts(log_odds, np.ones(500_000), [slice(None)], 1)
    assert theta == pytest.approx(optimal_threshold(expit(log_odds)), rel=1e-13, abs=0)
    assert passes <= 3
    assert len(summary.bins) < 10_000


def test_the_forecast_does_not_depend_on_the_chunking():
    calibrator = Sigmoid(0.9, -0.2, [[0.01, 0], [0, 0.02]])
    log_odds, weights = POOLS["usual"](np.random.default_rng(0), 5000), np.ones(5000)
    found = []
    for parts in ([slice(None)], np.array_split(np.arange(5000)[::-1], 7)):
        theta, summary, _ = in_parts(log_odds, weights, parts, 1, calibrator)
        found.append(np.concatenate(astuple(forecast(calibrator, summary, theta, 1, 0))))
    assert found[1] == pytest.approx(found[0], rel=1e-12)
    assert found[0][0] == pytest.approx(2 * theta, rel=1e-12)
