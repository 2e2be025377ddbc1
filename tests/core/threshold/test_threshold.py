from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import fbeta_score

from fbetacut import optimal_threshold
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.solver import fscore_curve, tuned_threshold
from fbetacut.errors import InputError

probabilities = st.sampled_from([0.0, 0.25, 0.5, 1.0]) | st.floats(2**-40, 1, width=32)
betas = st.floats(0.01, 100)


def weighted_scores(max_size):
    pairs = st.tuples(probabilities, st.sampled_from([0.0, 1.0]) | st.floats(0.01, 50))
    rows = st.lists(pairs, min_size=1, max_size=max_size)
    return rows.map(lambda r: np.array(r).T).filter(lambda columns: columns[1].any())


def bisection(scores, weights, beta):
    """The paper's own suggestion."""
    low, high = 0.0, 1.0
    for _ in range(100):
        middle = (low + high) / 2
        if beta**2 * middle * (weights @ scores) < weights @ np.maximum(scores - middle, 0):
            low = middle
        else:
            high = middle
    return low


@given(weighted_scores(60), betas)
def test_solves_the_equation_and_agrees_with_bisection(rows, beta):
    scores, weights = rows
    theta = optimal_threshold(scores, beta, weights)
    surplus = weights @ np.maximum(scores - theta, 0)
    assert beta**2 * theta * (weights @ scores) == pytest.approx(surplus, rel=1e-9, abs=1e-12)
    assert theta == pytest.approx(bisection(scores, weights, beta), abs=1e-12)
    assert 0 <= theta <= 1 / (1 + beta**2)


@given(weighted_scores(7), betas)
def test_no_subset_of_rows_has_a_better_expected_fscore(rows, beta):
    scores, weights = rows
    theta = optimal_threshold(scores, beta, weights)
    subsets = product([False, True], repeat=len(scores))
    best = max(measure(np.array(flags), scores, weights, beta).fscore or 0 for flags in subsets)
    assert (measure(scores > theta, scores, weights, beta).fscore or 0) == pytest.approx(best)
    assert (1 + beta**2) * theta == pytest.approx(best)


@given(st.lists(st.tuples(probabilities, st.integers(1, 4)), min_size=1, max_size=30), betas)
def test_a_whole_weight_is_a_repeated_row_in_float32_too(rows, beta):
    scores, counts = map(np.array, zip(*rows, strict=True))
    repeated = np.repeat(scores, counts).astype(np.float32)
    assert optimal_threshold(repeated, beta) == pytest.approx(
        optimal_threshold(scores, beta, counts), rel=1e-12
    )


LARGE = {
    "usual": lambda random, n: random.beta(0.5, 3, n),
    "sorted": lambda random, n: np.sort(random.random(n)),
    "every other": lambda random, n: random.random(2 * n)[::2],
    "all tied": lambda random, n: np.full(n, 0.1),
    "few values": lambda random, n: random.random(n).round(1),
    "too rare for the sample": lambda random, n: np.where(np.arange(n) < 2, 0.9, 1e-9),
    "zeros of both signs": lambda random, n: np.where(random.random(n) < 0.5, 0.0, -0.0),
    "zeros": lambda random, n: np.zeros(n),
}


@pytest.mark.parametrize("beta", [1e-9, 1, 30])
@pytest.mark.parametrize("name", LARGE)
def test_the_shortcut_for_many_scores_is_exact(name, beta):
    scores = LARGE[name](np.random.default_rng(0), 140_001)
    slow_way = optimal_threshold(scores, beta, np.ones(len(scores)))
    assert optimal_threshold(scores, beta) == pytest.approx(slow_way, rel=1e-13, abs=0)


@pytest.mark.parametrize("bad", [np.nan, -1e-300, 1.0000001, np.inf])
def test_one_bad_score_among_many_is_found(bad):
    with pytest.raises(InputError, match=r"scores\[140000\]"):
        optimal_threshold(np.append(np.full(140_000, 0.2), bad))


def test_known_roots():
    assert optimal_threshold([0.5] * 10) == pytest.approx(1 / 3)
    assert optimal_threshold([0, 0, 0]) == 0
    assert optimal_threshold([0, 1], beta=2) == pytest.approx(1 / 5)


@pytest.mark.parametrize("beta", [1e-200, 1e-12, 1e12, 1e200])
def test_an_extreme_beta_still_flags_the_top_row(beta):
    assert 0 <= optimal_threshold([0.1, 0.7, 0.9], beta, [1, 1, 0]) < 0.7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "empty"),
        (([0.1, np.nan],), r"scores\[1\] is NaN"),
        (([0.1, 1.5],), r"scores\[1\] is 1.5"),
        (([-0.1],), "between 0 and 1"),
        (([[0.1, 0.9]],), "one number a row"),
        ((["high"],), "must be numbers"),
        (([0.1], 0), "beta"),
        (([0.1], np.nan), "beta"),
        (([0.1], 1, [1, 2]), "2 values for 1 rows"),
        (([0.1], 1, [-1]), "not negative"),
        (([0.1], 1, [0]), "zero"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        optimal_threshold(*arguments)


def test_the_curve_and_the_tuned_cut_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    scores, weights = random.random(200).round(1), random.random(200)
    labels = random.random(200) < scores
    cuts, fscores = fscore_curve(scores, labels, weights, 2)
    reference = [fbeta_score(labels, scores > c, beta=2, sample_weight=weights) for c in cuts]
    assert len(cuts) == len(np.unique(scores))
    assert fscores == pytest.approx(reference)
    assert tuned_threshold(scores, labels, weights, 2) == cuts[np.argmax(reference)]
