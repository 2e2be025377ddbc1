import math

import numpy as np
import pytest
from sklearn.metrics import fbeta_score

from fbetacut import optimal_threshold
from fbetacut.core.theory.cell import Cell
from fbetacut.core.threshold.metrics import measure
from fbetacut.errors import InputError
from fbetacut.theory import excess_fscore, make_bumps, make_distribution

FINITE = [
    (0.5, 2, 1, "crossing"),
    (1 / 3, 4, 1, "crossing"),
    (1, 2, 1, "crossing"),
    (1, 2, 3, "crossing"),
    (2, 0.5, 1, "crossing"),
    (0.5, 3, 1, "touching"),
    (1.5, 1, 2, "touching"),
    (2, 1, 2, "touching"),
    (1.5, 3, 3, "touching"),
]
SHAPES = {
    "crossing": lambda beta: make_distribution(0.5, 2, 2, beta=beta),
    "cusp": lambda beta: make_distribution(2, 0.5, 1, beta=beta),
    "touching": lambda beta: make_distribution(2.5, 1, 3, beta=beta),
    "gap": lambda beta: make_distribution(math.inf, 2, 2, beta=beta),
    "bumps": lambda beta: make_bumps(0.5, 1, 2, labels=200, beta=beta, random_state=0),
}
every_shape = pytest.mark.parametrize("shape", SHAPES)


def distances(distribution, points=2**17):
    """|η − θ*|, with θ* solved afresh from η and not taken on trust."""
    eta = distribution.eta(distribution.quadrature(points, 0))
    return np.abs(eta - optimal_threshold(eta, distribution.beta))


def exponent(x, y):
    return np.polyfit(np.log(x), np.log(y), 1)[0]


def direct_fscore(distribution, classify):
    points = distribution.quadrature(2**16, 1)
    flags, eta = classify(points), distribution.eta(points)
    return measure(flags, eta, np.ones(len(eta)), distribution.beta).fscore


@pytest.mark.parametrize(("margin", "smoothness", "dimension", "shape"), FINITE)
def test_the_measured_margin_exponent_is_the_chosen_one(margin, smoothness, dimension, shape):
    assert Cell(margin, smoothness, dimension).shape == shape
    shares = [0.05, 0.1, 0.2, 0.4]
    widths = np.quantile(distances(make_distribution(margin, smoothness, dimension)), shares)
    assert exponent(widths, shares) == pytest.approx(margin, rel=0.05)


def test_an_infinite_margin_is_a_gap():
    assert distances(make_distribution(math.inf, 1, 2)).min() > 0.05


@pytest.mark.parametrize(("margin", "smoothness", "dimension"), [(0.5, 1, 1), (1, 1, 2), (2, 1, 2)])
def test_the_mass_of_the_bumps_falls_as_their_height_to_the_margin(margin, smoothness, dimension):
    heights, masses = [], []
    for labels in (10**3, 10**4, 10**5, 10**6):
        bumps = make_bumps(margin, smoothness, dimension, labels=labels, random_state=0)
        away = np.abs(bumps.eta(bumps.quadrature(2**17, 0)) - bumps.threshold)
        heights.append(away[away > 0].min())
        masses.append(np.isclose(away, heights[-1]).mean())
    assert exponent(heights, masses) == pytest.approx(margin, rel=0.1)
    rate = -smoothness / (2 * smoothness + dimension)
    assert exponent(10.0 ** np.arange(3, 7), heights) == pytest.approx(rate, abs=0.01)


@pytest.mark.parametrize(("margin", "smoothness", "dimension", "shape"), FINITE)
def test_eta_is_as_smooth_as_promised(margin, smoothness, dimension, shape):
    """Differences of an order above s shrink at least as the step to the s, where η is roughest."""
    distribution = make_distribution(margin, smoothness, dimension)
    centre = 0.8 if shape == "touching" else 0.5
    reach = 0.15 if shape == "touching" else 0.25 if dimension > 1 else 0.45
    steps, largest = [], []
    for count in (41, 161, 641):
        line = np.full((count, dimension), 0.5)
        line[:, 0] = centre + np.linspace(-reach, reach, count)
        steps.append(1 / (count - 1))
        largest.append(np.abs(np.diff(distribution.eta(line), int(smoothness) + 1)).max())
    assert max(largest) < 1e-12 or exponent(steps, largest) > smoothness - 0.15


@every_shape
@pytest.mark.parametrize("beta", [0.2, 1, 3])
def test_the_stated_threshold_rate_and_best_score_are_those_of_eta(shape, beta):
    distribution = SHAPES[shape](beta)
    eta = distribution.eta(distribution.quadrature(2**16, 0))
    assert distribution.threshold == pytest.approx(optimal_threshold(eta, beta), abs=1e-4)
    assert distribution.positive_rate == pytest.approx(eta.mean(), abs=1e-4)
    best = direct_fscore(distribution, distribution.best_flags)
    assert distribution.best_fscore == pytest.approx(best, abs=3e-4)


@every_shape
def test_sampled_labels_give_the_best_score(shape):
    distribution = SHAPES[shape](2)
    X, y = distribution.sample(40_000, 0)
    measured = fbeta_score(y, distribution.best_flags(X), beta=2)
    assert measured == pytest.approx(distribution.best_fscore, abs=0.008)


@every_shape
@pytest.mark.parametrize("beta", [0.5, 2])
def test_the_excess_identity_equals_the_direct_difference(shape, beta):
    distribution = SHAPES[shape](beta)
    assert excess_fscore(distribution, distribution.best_flags, 2**12) == 0
    for classify in (
        lambda X: distribution.eta(X) > 0.5,
        lambda X: np.sin(9 * X.sum(axis=1)) > 0,
        lambda X: np.ones(len(X), dtype=bool),
        lambda X: np.zeros(len(X), dtype=bool),
    ):
        direct = direct_fscore(distribution, distribution.best_flags) - direct_fscore(
            distribution, classify
        )
        assert excess_fscore(distribution, classify, 2**16, 1) == pytest.approx(direct, abs=3e-4)


def test_the_excess_refuses_probabilities():
    distribution = make_distribution()
    with pytest.raises(InputError, match="one 0 or 1 for each row"):
        excess_fscore(distribution, distribution.eta)


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ((2, 1, 1), "no such distribution exists.*Keep α·s ≤ d"),
        ((3, 2, 4), "no such distribution exists"),
        ((0.7, 3, 1), "none of the shapes.*order 1.42857 only"),
        ((1, 2, 1, True), "bumps need α·s ≤ d"),
        ((math.inf, 1, 1, True), "bumps need α·s ≤ d"),
        ((0, 1, 1), "margin must be above 0"),
        ((math.nan, 1, 1), "margin must be above 0"),
        ((1, -1, 1), "smoothness must be"),
        ((1, 1, 1.5), "dimension must be"),
    ],
)
def test_an_impossible_cell_says_why(numbers, message):
    with pytest.raises(InputError, match=message):
        Cell(*numbers)
