from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.special import logit

from fbetacut import optimal_threshold
from fbetacut.core import procedure
from fbetacut.core.gate.verdict import judge
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.probability.calibration import IDENTITY
from fbetacut.core.probability.eta import fit_eta
from fbetacut.core.probability.scores import ScoresInMemory
from fbetacut.core.sample import Labels, Sample
from fbetacut.core.screening.screen import screen
from fbetacut.core.settings import Learning, Limits
from fbetacut.core.threshold import weighted_limits
from fbetacut.core.threshold.gain import GainFloor, row_thresholds
from fbetacut.core.threshold.limits import limit_cut
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.weighted_limits import limit_rows, limit_weighted_pool
from tests.core.gate.test_gate import DEFAULT, crowned
from tests.core.samples import FirstColumn, logistic, pool_of, sample_of


def accounts(rows, seed=0):
    random = np.random.default_rng(seed)
    return random.beta(1.5, 2, rows), random.lognormal(5, 1.2, rows)


def limited(scores, stakes, limits, beta=1):
    theta = optimal_threshold(scores, beta, stakes)
    found = limit_rows(theta, scores, stakes, stakes, limits, beta)
    flags = scores > found.thresholds(stakes)
    return found, flags, measure(flags, scores, stakes, beta)


@pytest.mark.parametrize("beta", [0.5, 1, 3])
def test_no_other_rows_within_the_budget_have_a_better_fscore(beta):
    lists = [np.isin(range(12), rows) for k in (1, 2, 3) for rows in combinations(range(12), k)]
    for seed in range(10):
        scores, stakes = accounts(12, seed)
        _, flags, reached = limited(scores, stakes, Limits(max_share=0.25), beta)
        assert flags.sum() <= 3
        best = max(measure(each, scores, stakes, beta).fscore for each in lists)
        assert reached.fscore == pytest.approx(best)


def test_floors_are_met_at_the_least_cost_or_refused_with_the_best_figure():
    scores, stakes = accounts(5000)
    free = limited(scores, stakes, Limits(max_share=0.1))[2]
    for name, floor in (("precision", free.precision + 0.1), ("recall", free.recall + 0.003)):
        found, flags, reached = limited(
            scores, stakes, Limits(max_share=0.1, **{f"min_{name}": floor})
        )
        assert (found.unmet, flags.sum()) == (None, 500)
        assert floor <= getattr(reached, name) < floor + 0.01
    most = np.sort(scores * stakes)[-500:].sum() / (scores @ stakes)
    assert f"{most:.3f}" in limited(scores, stakes, Limits(max_share=0.1, min_recall=0.9))[0].unmet


def test_with_alerts_to_spare_the_weights_choose_nobody():
    scores, stakes = accounts(1000)
    found = limited(scores, stakes, Limits(max_share=0.95))[0]
    assert (found.threshold, found.gain_floor) == (optimal_threshold(scores, 1, stakes), None)


def test_a_row_without_a_weight_is_cut_by_score_and_one_of_no_weight_is_never_flagged():
    own = row_thresholds(0.7, GainFloor(0.2, 10), np.array([100, np.nan, 0, -0.0, 5]))
    assert own.tolist() == pytest.approx([0.3, 0.7, 1, 1, 1])
    assert row_thresholds(0.7, GainFloor(0.2, 10), None) == 0.7


@pytest.mark.parametrize("held", [100, 100_000])
def test_a_pool_in_pieces_fills_the_budget_as_one_in_memory_does(held, monkeypatch):
    class InPieces(ScoresInMemory):
        def total(self, measure):
            parts = (measure(self.log_odds[at::3], self.weights[at::3]) for at in range(3))
            return next(parts) + next(parts) + next(parts)

    monkeypatch.setattr(weighted_limits, "_MOST_ROWS_HELD", held)
    (scores, stakes), limits = accounts(20_000), Limits(alerts_per_day=5, rows_per_day=100)
    pool = InPieces(logit(scores), stakes / stakes.mean(), mean_weight=stakes.mean())
    by_score = limit_cut(0.3, scores, stakes, limits, np.ones(len(scores)))
    found = limit_weighted_pool(by_score, pool, IDENTITY, limits, 1)
    assert np.sum(flags := scores > found.thresholds(stakes)) == 1000
    best = limited(scores, stakes, limits)[2].fscore
    assert measure(flags, scores, stakes, 1).fscore == pytest.approx(best, abs=1e-5)


def test_the_forecast_the_measurement_and_the_gate_speak_of_the_rule_that_scores():
    plain, stakes = sample_of(*logistic(4000, 0)), accounts(8000)[1]
    sample = Sample(
        replace(plain.rows, stakes=stakes[:4000]), Labels.of(plain.labels, stakes[:4000])
    )
    fitted, own = fit_eta(sample, FirstColumn(), 0), stakes[4000:]
    features = pool_of(logistic(4000, 1)[0], sample).features
    screened = screen(plain, Subsample.unscored(features, np.ones(4000)), Learning())

    def solved(weights):
        unit = weights.mean()
        pool = procedure.PoolInMemory.scored(fitted.eta, features, weights / unit, unit)
        found = procedure.solve(fitted, screened, pool, Learning(), 1, 0, Limits(max_share=0.03))
        return procedure.evaluate(found)

    result, scores = solved(own), fitted.eta.predict(features)
    rule, figures = replace(result.rule, weight="amount"), result.figures
    flags = rule.decide(features.frame.assign(Amount=own))["flag"].to_numpy() == 1
    assert flags.sum() == figures.pool_flagged == rule.decide(features)["flag"].sum() == 120
    assert figures.expected.fscore.value == pytest.approx(measure(flags, scores, own, 1).fscore)
    assert figures.weight.caught == pytest.approx((scores * own)[flags].sum())
    assert figures.weight.missed == pytest.approx((scores * own)[~flags].sum())
    by_score = measure(scores > rule.threshold, scores, own, 1).fscore
    assert figures.expected.fscore.value > by_score + 0.15

    assert result.measured.held_out.flags.mean() == pytest.approx(0.03, abs=0.005)
    low, high = figures.expected.fscore.interval
    assert by_score < low < result.measured.measured.fscore < high
    rival = result.as_candidate(None)
    met = judge(rival, crowned(rival), DEFAULT).comparison
    assert low < met.fscore == pytest.approx(met.rival_fscore)

    # Weights that the pool lacks say how many rows each stands for, and choose nobody.
    unweighted = solved(np.ones(4000))
    assert (unweighted.rule.gain_floor, unweighted.figures.weight) == (None, None)
    assert unweighted.measured.measured.fscore < low
