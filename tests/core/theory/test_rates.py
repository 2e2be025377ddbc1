"""The paper's results, on studies small enough for every test run."""

import math

import numpy as np
import pytest

from fbetacut import LocalPolynomialClassifier, optimal_threshold
from fbetacut.core.theory.answers import Means, as_table, summarise
from fbetacut.core.theory.cell import Cell
from fbetacut.core.theory.plan import TrialGroup, cells_for
from fbetacut.core.theory.trials import Trial, TrialResult, bisect_threshold
from fbetacut.errors import InputError

CONE = Cell(2, 1, 2)


def ask(question, cell, sizes, repeats, ratios=()):
    outcomes = TrialGroup(question, cell, 1.0, 0, sizes, range(repeats), ratios).run()
    return summarise(as_table(outcomes), [cell])


@pytest.fixture(scope="module")
def cone():
    return ask("rates", CONE, [1024, 32768], 40).rates[0]


def test_the_excess_falls_at_the_theorys_rate_and_faster_than_the_earlier_bound(cone):
    assert (CONE.theory, CONE.earlier_bound) == (-0.75, -0.5)
    assert cone.exact.slope.value == pytest.approx(-0.75, abs=0.15)
    assert cone.exact.slope.high < -0.5


def test_a_rough_threshold_keeps_the_rate(cone):
    assert max(cone.bisection_steps) == 3
    assert cone.rough.excess != cone.exact.excess
    assert cone.rough.slope.value < -0.75 + 0.15


def test_more_labels_never_reveal_the_signs_of_the_bumps():
    rate = ask("rates", Cell(0.5, 1, 1, hard=True), [512, 16384], 30).rates[0]
    assert rate.exact.slope.value == pytest.approx(-0.5, abs=0.15)
    assert max(rate.flawless_share) < 0.2


def test_across_a_gap_the_mistakes_stop():
    rate = ask("rates", Cell(math.inf, 1, 1), [128, 512, 2048, 16384], 30).rates[0]
    early, late, last = rate.local_slopes
    assert late < min(early, -1)
    assert (last, rate.flawless_share[-1], rate.agrees) == (None, 1, None)


def test_a_pool_of_n_rows_is_enough_and_beats_tuning_on_labels():
    effect = ask("pool", Cell(1, 2, 2), [1024], 25, [0.01, 1, 30]).pools[0]
    tiny, equal, large = effect.pools
    assert large.excess.value == pytest.approx(equal.excess.value, rel=0.1)
    assert equal.excess.value == pytest.approx(effect.true.excess.value, rel=0.2)
    assert tiny.threshold_error.value > 2 * equal.threshold_error.value
    assert effect.tuned.excess.value > 1.3 * equal.excess.value
    assert effect.true.threshold_error.value == 0


def test_the_default_recipe_comes_near_the_best_classifier():
    found = ask("lightgbm", Cell(1, 2, 2), [512], 2).comparisons[0]
    assert 0 < found.lightgbm.excess[0].value < 0.02
    assert found.lightgbm.excess != found.local.excess


@pytest.mark.parametrize("beta", [0.5, 1, 3])
@pytest.mark.parametrize("tolerance", [2, 0.03, 1e-9])
def test_bisection_ends_within_its_tolerance_and_no_later(beta, tolerance):
    scores = np.random.default_rng(0).beta(1, 4, 500)
    rough, steps = bisect_threshold(scores, beta, tolerance)
    assert abs(rough - optimal_threshold(scores, beta)) <= tolerance / 2
    assert steps == 0 or 2.0 ** (1 - steps) / (1 + beta**2) > tolerance


def falling_as(slope, repeats, random, method="exact"):
    return [
        TrialResult(CONE.key, n, repeat, method, 1, n**slope * random.gamma(4), 0, 0)
        for n in (100, 10_000)
        for repeat in range(repeats)
    ]


@pytest.mark.parametrize("repeats", [3, 20])
def test_slope_intervals_cover_a_known_slope_even_with_few_repeats(repeats):
    random = np.random.default_rng(0)
    tables = (as_table(falling_as(-0.9, repeats, random)) for _ in range(80))
    slopes = [Means.of(table).decay().slope for table in tables]
    assert 0.83 <= np.mean([slope.low < -0.9 < slope.high for slope in slopes]) < 0.99


@pytest.mark.parametrize(("slope", "agrees"), [(-0.5, False), (-0.7, True), (-1, False)])
def test_a_slope_too_flat_or_too_steep_disagrees(slope, agrees):
    random = np.random.default_rng(0)
    outcomes = falling_as(slope, 30, random) + falling_as(slope, 30, random, "bisection")
    assert summarise(as_table(outcomes), [CONE]).rates[0].agrees is agrees


def test_a_size_without_mistakes_is_not_dropped_from_a_ratio():
    flawed = as_table(falling_as(-1, 3, np.random.default_rng(0)))
    perfect_later = flawed.assign(excess=flawed["excess"].where(flawed["labels"] == 100, 0))
    assert Means.of(flawed).over(Means.of(flawed)).value == 1
    assert Means.of(flawed).over(Means.of(perfect_later)) is None


def test_a_trial_fits_what_the_public_classifier_fits():
    trial = Trial(Cell(1, 2, 2), 1.0, 500, 0, 0)
    public = LocalPolynomialClassifier(2, bandwidth="theory").fit(*trial.sample)
    queries = trial.distribution.sample_unlabeled(200, 0)
    assert trial.eta_hat(queries) == pytest.approx(public.predict_proba(queries)[:, 1], abs=1e-12)


def test_a_trial_depends_on_its_seed_and_not_on_its_batch():
    alone = Trial(CONE, 1.0, 200, 1, seed=0).exact_and_rough()
    assert TrialGroup("rates", CONE, 1.0, 0, [100, 200], range(2)).run()[-2:] == alone
    assert Trial(CONE, 1.0, 200, 1, seed=1).exact_and_rough() != alone


def test_each_distribution_is_compared_once():
    rough, smooth, gap = Cell(1, 1, 1), Cell(1, 2, 1), Cell(math.inf, 1, 1)
    assert cells_for("lightgbm", [smooth, rough, gap]) == [smooth, gap]
    assert cells_for("pool", [smooth, rough, gap]) == [smooth]
    assert cells_for("pool", [gap]) == [gap]


def test_a_sample_that_lacks_a_class_names_the_remedy():
    with pytest.raises(InputError, match="Start from more labels"):
        Trial(CONE, 1.0, 8, 0, 0).exact_and_rough()
