"""Labels that are unlike the pool: what is measured, what the gate says, and the intervals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from fbetacut import FScoreClassifier
from fbetacut.core.base.findings import has_errors
from fbetacut.core.evaluation.held_out import evaluate
from fbetacut.core.gate.comparison import Comparison
from fbetacut.core.gate.contest import Candidate, Champion, Contest
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.gate.verdict import decide, judge
from fbetacut.core.learners.custom import CustomLearner
from fbetacut.core.monitoring.drift import compare_with_training
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.probability.eta import fit_eta
from fbetacut.core.procedure import PoolInMemory, profile_pool, profile_training, solve
from fbetacut.core.screening.screen import Screened, screen
from fbetacut.core.settings import Gate, Learning, PoolCheck
from fbetacut.core.threshold.misses import NO_MISSES
from fbetacut.errors import InputError
from tests.core.gate.test_gate import Memoriser
from tests.core.samples import pool_of, sample_of, two_bells
from tests.labels import riskiest, visits
from tests.tables import customers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

POLICY = Gate()
REGRESSION = LogisticRegression(solver="newton-cholesky")  # the default is slow on unscaled columns
LINEAR = CustomLearner(REGRESSION)


def rows(count, seed):
    return customers(count, seed, signal=0.7).drop(columns="id")


POOL = rows(6000, 100)


class Run:
    def __init__(self, table, pool=POOL, times=None, learner=LINEAR, is_screened=True):
        sample = sample_of(table.drop(columns="churn"), table["churn"], times=times)
        unlabeled = pool_of(pool, sample)
        found = Screened(sample)
        if is_screened:
            found = screen(
                sample, Subsample.unscored(unlabeled.features, unlabeled.weights), Learning()
            )
        fitted = fit_eta(found.sample, learner, 0)
        self.pool = PoolInMemory.scored(fitted.eta, unlabeled.features)
        self.result = solve(fitted, found, self.pool, Learning(), 1.0, 0)
        self.fitted, self.cut = self.result.trained.fitted, self.result.cut
        self.evaluation = evaluate(self.fitted, self.cut, None)
        self.candidate = Candidate(
            self.fitted, self.evaluation, 1.0, lambda s: fit_eta(s, learner, 0)
        )
        self.real = f1_score(pool["churn"], self.scores(pool) > self.cut.threshold)

    def scores(self, table):
        return self.fitted.eta.predict(pool_of(table, self.fitted.out_of_fold.sample).features)

    def champion(self):
        share, training_rows = (
            self.cut.pool_flagged / self.cut.pool_rows,
            TrainingRows.of(self.fitted, {}),
        )
        return Champion(self.fitted.eta, training_rows, {}, None, self.cut.threshold, share)


def reviewed(seed):
    return pd.concat([rows(200, seed), riskiest(rows(5000, seed + 50), 400, seed)])


@pytest.mark.parametrize("order", ["appended", "shuffled", "timed"])
def test_the_figures_of_verdicts_on_flagged_rows_speak_of_the_pool(order):
    errors, everyone = [], 2 * POOL["churn"].mean() / (1 + POOL["churn"].mean())
    for seed in range(6):
        table = (
            reviewed(seed).sample(frac=1, random_state=0) if order == "shuffled" else reviewed(seed)
        )
        run = Run(table, times=np.arange(600.0) // 100 if order == "timed" else None)
        found, (low, high) = run.evaluation, run.evaluation.intervals["fscore"]
        assert found.unknown is None
        assert high - low > 0.08
        claims = found.measured.fscore, run.cut.expected_fscore
        errors.append(
            [*np.subtract(claims, run.real), found.baselines["flag_everyone"].fscore - everyone]
        )
    assert np.abs(np.mean(errors, axis=0)).max() < 0.04
    assert Run(reviewed(0), is_screened=False).evaluation.measured.fscore > run.real + 0.15


def test_verdicts_on_the_flags_of_a_poor_model_are_found_too():
    table = pd.concat([rows(200, 0), rows(5000, 1).nlargest(200, "tenure")])
    run = Run(table, times=np.arange(400.0) // 20)
    assert (run.evaluation.method, run.evaluation.is_like_pool) == ("out_of_fold", True)
    assert Run(rows(400, 0), times=np.arange(400.0) // 20).evaluation.method == "forward_in_time"


def test_labels_that_were_drawn_by_their_score_are_taken_at_the_users_word():
    errors, pool = [], POOL.drop(columns="churn")
    for seed in range(5):
        table = rows(6000, seed)
        chances = 0.05 + 0.5 * expit(1.3 * table["usage"] - 2)
        table = table[np.random.default_rng(seed + 9).random(6000) < chances]
        model = FScoreClassifier(REGRESSION, chosen_by_features=True)
        model.fit(table.drop(columns="churn"), table["churn"], pool)
        errors.append(model.expected_fscore_ - model.score(pool, POOL["churn"]))
        assert np.ptp(model.expected_fscore_interval_) < 0.15
    assert abs(np.mean(errors)) < 0.05


def test_verdicts_top_no_pool_up_and_raise_no_pool_warning():
    run, limits = Run(reviewed(0), POOL[:400]), PoolCheck()
    assert run.cut.top_up_rows == 0
    views = profile_training(run.result, profile_pool(run.result.eta, run.pool), limits)

    def findings(batch):
        features = pool_of(batch, run.fitted.out_of_fold.sample).features
        subsample = Subsample.of(features, run.scores(batch), np.ones(len(batch)))
        profile = Profile.of(subsample, features.contract)
        return compare_with_training(views, profile, run.cut.threshold, limits)

    assert findings(POOL[:400]) == findings(POOL[400:]) == []
    assert has_errors(findings(POOL.assign(amount=POOL["amount"] * 100)))


@pytest.mark.parametrize("times", [None, np.arange(400.0)])
def test_labels_on_flagged_rows_alone_are_refused(times):
    with pytest.raises(InputError, match=r"no labeled row like it.*drawn at random"):
        Run(riskiest(rows(5000, 0), 400), times=times)


@pytest.mark.parametrize("is_timed", [False, True])
def test_the_gate_is_not_misled_by_the_champions_own_flags(is_timed):
    errors = []
    for seed in range(3):
        table = rows(200, seed)
        days, live = np.arange(200.0) % 7, None
        for week in range(1, 5):
            run = Run(table, POOL[:3000], days if is_timed else None)
            if live is not None:
                verdict = judge(run.candidate, live.champion(), POLICY)
                assert verdict.comparison.low < run.real - live.real + 0.02
                assert verdict.outcome != "worse"
                errors.append(verdict.comparison.rival_fscore - live.real)
            batch, live = rows(2000, 10 * seed + week + 200), run
            table = pd.concat([table, batch.iloc[np.argsort(-live.scores(batch))[:100]]])
            days = np.append(days, np.full(100, 7.0 * week))
    # One estimate rests on 200 random labels, and differs between processors.
    assert np.mean(np.abs(errors)) < 0.1


@pytest.mark.parametrize(("overall", "passes"), [(-0.01, True), (-0.029, False)])
def test_the_gain_that_a_verdict_gives_is_the_one_held_to_the_limit(overall, passes):
    new = Comparison(30, 0.5 - 0.039 - overall, 0.5, -0.2, 0.2)
    contest = Contest("new_rows", new, Comparison(900, 0.5 + overall, 0.5, -0.06, 0.04))
    verdict = decide(contest, 1, POLICY, 1.0)
    assert (verdict.passed, verdict.metrics()["gate_gain"]) == (passes, pytest.approx(overall))


def test_a_near_copy_of_a_row_that_the_champion_learned_is_not_new_to_it():
    table = visits(rows(400, 0)).drop(columns="customer")
    champion = Run(table[::4], learner=Memoriser()).champion()
    sample = Run(table).candidate.sample
    recalled = champion.recall(sample)
    assert recalled.seen.mean() > 0.98
    assert f1_score(sample.labels, recalled.scores > champion.live_threshold) < 0.6


def test_a_champion_that_learned_from_copies_does_not_keep_its_place():
    class Leaky(Memoriser):
        def fit(self, sample, folds, seed):
            return super().fit(sample, folds, seed)[0], 9.0 * sample.labels

    table = pd.concat([rows(400, 0)] * 3)
    champion = Run(table, learner=Leaky(), is_screened=False).champion()
    verdict = judge(Run(table).candidate, champion, POLICY)
    assert verdict.passed
    assert "rest on copies" in verdict.reason


def test_where_the_class_rate_may_have_moved_nothing_is_measured_and_the_interval_spans_both():
    (frame, labels), (pool, truth) = two_bells(2000, 0.1, 0), two_bells(5000, 0.4, 1)
    run = Run(frame.assign(churn=labels) / [2, 1], pool.assign(churn=truth) / [2, 1])
    low, high = run.cut.forecast.fscore_interval
    assert "class_rate" in run.evaluation.unknown
    assert low < run.real < high
    assert high - low > np.ptp(replace(run.cut, other_odds=0).forecast.fscore_interval)


def history(seed, drift, periods=30, size=400):
    random = np.random.default_rng(seed)
    period = np.repeat(np.arange(periods + 1), size)
    x = random.normal(size=len(period))
    labels = random.random(len(x)) < expit(
        1.5 * x - 1.5 + random.normal(0, drift, periods + 1)[period]
    )
    past = period < periods
    model = FScoreClassifier(LogisticRegression(), random_state=0)
    model.fit(x[past, None], labels[past], x[~past, None], times=period[past])
    return model.expected_fscore_interval_, model.score(x[~past, None], labels[~past])


def test_the_interval_widens_by_as_much_as_forecasts_have_missed():
    widths = {}
    for drift, runs in ((0.0, 10), (0.7, 30)):
        bounds, real = map(
            np.array, zip(*(history(s, drift, 20) for s in range(runs)), strict=True)
        )
        assert np.mean((bounds[:, 0] <= real) & (real <= bounds[:, 1])) >= 0.8
        widths[drift] = np.mean(bounds[:, 1] - bounds[:, 0])
    assert widths[0.0] < 0.17 < 0.25 < widths[0.7] < 0.45


def test_an_audits_misses_widen_the_interval_unless_chance_explains_them():
    cut = Run(rows(2000, 0)).cut

    def width(misses):
        return np.ptp(replace(cut, misses=NO_MISSES.with_audit(misses)).forecast.fscore_interval)

    assert width([(0.02, 0.05), (-0.04, 0.05)]) == width([]) < 0.12
    assert width([(0.1, 0.01), (-0.1, 0.01)]) == pytest.approx(2 * 1.645 * 0.125, abs=0.04)
