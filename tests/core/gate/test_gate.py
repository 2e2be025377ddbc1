import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fbetacut.core.evaluation.held_out import evaluate
from fbetacut.core.gate.comparison import Comparison
from fbetacut.core.gate.contest import Candidate, Champion, Contest, hold_contest
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.gate.verdict import decide, judge
from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.probability.eta import fit_eta
from fbetacut.core.settings import Gate
from fbetacut.core.threshold.cut import solve_cut
from tests.core.samples import FirstColumn, logistic, pool_of, sample_of
from tests.tables import features_and_labels

DEFAULT = Gate()


class Memoriser:
    """Perfect on the rows that it has seen, and blind on all others."""

    def fit(self, sample, folds, seed):
        self.known = dict(zip(sample.features.hashes, sample.labels, strict=True))
        return self, np.random.default_rng(7).normal(size=len(sample)) + sample.labels

    def log_odds(self, features):
        return np.array([20.0 * self.known.get(key, 0.5) - 10 for key in features.hashes])


def candidate(frame, labels, learner=None, test=None, beta=1.0, **roles):
    def refit(part):
        return fit_eta(part, learner or FirstColumn(), 0)

    sample = sample_of(frame, labels, **roles)
    fitted = refit(sample)
    cut = solve_cut(fitted.eta, pool_of(frame.iloc[:0], sample), beta, 0, fitted.out_of_fold)
    return Candidate(fitted, evaluate(fitted, cut, test), beta, refit)


def crowned(winner, **roles):
    return Champion(winner.fitted.eta, TrainingRows.of(winner.fitted, roles), roles)


def sharp_and_blurred(rows, seed=0):
    """The same rows twice; FirstColumn reads the good column of one and the poor of the other."""
    frame, labels = logistic(rows, seed)
    frame["blurred"] = frame["x"] + np.random.default_rng(seed + 99).normal(0, 1.2, rows)
    return frame, frame[["blurred", "x"]], labels


def test_the_first_model_must_beat_flagging_everyone():
    frame, labels = logistic(1000, 0)
    assert judge(candidate(frame, labels), None, DEFAULT).passed
    for seed in range(5):
        noise = np.random.default_rng(seed + 1).permutation(labels)
        verdict = judge(candidate(frame, noise), None, Gate(when_unsure="promote"))
        assert (verdict.outcome, verdict.passed) == ("no_skill", False)


@pytest.mark.parametrize("ground", ["test rows", "new rows", "out-of-fold rows"])
def test_the_better_model_wins_on_every_ground(ground):
    sharp, blurred, labels = sharp_and_blurred(3000)
    known = 1500 if ground == "new rows" else 3000
    for old, new, outcome in [(sharp, blurred, "worse"), (blurred, sharp, "better")]:
        test = None
        if ground == "test rows":
            frame, _, truth = sharp_and_blurred(1500, 1)
            test = sample_of(frame[new.columns], truth)
        champion = crowned(candidate(old[:known], labels[:known]))
        verdict = judge(candidate(new, labels, test=test), champion, DEFAULT)
        assert (verdict.outcome, verdict.passed) == (outcome, outcome == "better")
        assert f"{3000 if known == 3000 and test is None else 1500:,} {ground}" in verdict.reason


def test_a_loss_that_a_few_new_rows_miss_is_caught_on_all_rows():
    sharp, blurred, labels = sharp_and_blurred(3000)
    champion = crowned(candidate(sharp[:2990], labels[:2990]))
    verdict = judge(candidate(blurred, labels), champion, Gate(when_unsure="promote"))
    assert (verdict.outcome, verdict.comparison.rows) == ("worse", 3000)


def test_the_champion_is_never_judged_on_a_row_that_it_learned_in_whatever_order_they_come():
    frame, labels = logistic(2000, 0)
    champion = crowned(candidate(frame, labels, Memoriser()))
    order = np.random.default_rng(0).permutation(2000)
    others = logistic(2000, 1)
    for rival in (
        candidate(frame.iloc[order], labels[order]),
        candidate(*others, test=sample_of(frame, labels)),
    ):
        assert judge(rival, champion, DEFAULT).comparison.rival_fscore < 0.6


def test_new_rows_of_a_group_that_the_champion_saw_do_not_count():
    frame, labels = logistic(1500, 0)
    frame["shop"] = np.concatenate([np.arange(1200) % 50, 50 + np.arange(300) % 30])
    groups = frame["shop"].to_numpy()
    champion = crowned(candidate(frame[:1000], labels[:1000], groups=groups[:1000]), group="shop")
    rival = candidate(frame, labels, groups=groups)
    contest = hold_contest(rival, champion, champion.recall(rival.sample))
    assert (contest.main.rows, contest.overall.rows) == (300, 1300)


def test_both_are_judged_at_the_current_beta():
    frame, labels = logistic(3000, 0)
    champion = crowned(candidate(frame, labels, beta=0.5))
    verdict = judge(candidate(frame, labels, beta=2), champion, DEFAULT)
    assert (verdict.outcome, verdict.comparison.gain) == ("as_good", 0)
    assert "F2 " in verdict.reason


def test_older_labels_do_not_replace_newer_ones():
    frame, labels = logistic(3000, 0)
    champion = crowned(candidate(frame, labels))
    verdict = judge(candidate(frame[:2000], labels[:2000]), champion, DEFAULT)
    assert (verdict.outcome, verdict.passed) == ("older", False)


def test_labels_that_have_changed_their_meaning_are_another_task():
    frame, labels = logistic(1000, 0)
    frame["minus"] = -frame["x"]
    champion = crowned(candidate(frame, frame["minus"] > 0.5))
    verdict = judge(candidate(frame, labels), champion, DEFAULT)
    assert not verdict.passed
    assert "--model" in verdict.reason


def test_under_drift_a_recent_champion_does_not_hold_its_successor_back():
    class Latest(FirstColumn):
        """Reads whichever column has told the labels of its last 300 rows best."""

        def fit(self, sample, folds, seed):
            def best(rows):
                matrix, labels = sample.features.matrix[rows][-300:], sample.labels[rows][-300:]
                return np.argmax((labels - labels.mean()) @ matrix)

            held_out = np.full(len(sample), np.nan)
            for fold in folds:
                held_out[fold.test] = sample.features.matrix[fold.test, best(fold.train)]
            fitted = Latest()
            fitted.column = best(slice(None))
            return fitted, held_out

        def log_odds(self, features):
            return features.matrix[:, self.column]

    random, times = np.random.default_rng(0), np.arange(6000.0)
    frame = pd.DataFrame(random.normal(size=(6000, 2)), columns=["early", "late"])
    labels = random.random(6000) < expit(3 * np.where(times < 5100, *frame.to_numpy().T) - 2)
    before = candidate(frame[:5600], labels[:5600], Latest(), times=times[:5600])
    after = candidate(frame, labels, Latest(), times=times)
    verdict = judge(after, crowned(before, time="time"), DEFAULT)
    assert verdict.comparison.rows == 400
    assert verdict.comparison.fscore > 0.6


def test_ten_routine_retrainings_do_not_leave_the_first_model_live():
    frame, labels = features_and_labels(500)
    live, champion = [], None
    for rows in range(300, 501, 20):
        trained = candidate(frame[:rows], labels[:rows], BlendLearner(1))
        if judge(trained, champion, DEFAULT).passed:
            live, champion = [*live, rows], crowned(trained)
    assert live[0] == 300
    assert live[-1] >= 420


@pytest.mark.parametrize(
    ("when_unsure", "freshness", "gain", "passed"),
    [
        ("fresher", 1, -0.01, True),
        ("fresher", 1, -0.03, False),
        ("fresher", 0, -0.01, False),
        ("fresher", 0, 0.01, True),
        ("keep", 1, 0.01, False),
        ("promote", 0, -0.03, True),
    ],
)
def test_too_little_evidence_is_a_verdict_of_its_own(when_unsure, freshness, gain, passed):
    contest = Contest("test", Comparison(80, 0.6 + gain, 0.6, gain - 0.05, gain + 0.05))
    verdict = decide(contest, freshness, Gate(when_unsure=when_unsure), 1)
    assert (verdict.outcome, verdict.passed) == ("unsure", passed)
    assert f"could hide a loss of up to {0.05 - gain:.3f}" in verdict.reason


def test_an_unproven_successor_may_replace_only_a_champion_that_is_as_weak():
    frame, labels = logistic(1200, 0)
    times = np.arange(1200.0)

    def blurred(seed):
        noise = np.random.default_rng(seed).normal(0, 12, 1200)
        return frame.assign(blurred=frame["x"] + noise)[["blurred", "x"]]

    def is_unproven(rows):
        alone = judge(candidate(rows, labels, times=times), None, DEFAULT)
        return alone.outcome == "no_skill" and alone.comparison.gain > 0

    weak = next(filter(is_unproven, map(blurred, range(1, 50))))
    successor = candidate(weak, labels, times=times)
    as_weak, strong = (
        crowned(candidate(rows[:1170], labels[:1170], times=times[:1170]), time="t")
        for rows in (weak, frame)
    )
    assert judge(successor, as_weak, DEFAULT).passed
    assert judge(successor, strong, DEFAULT).outcome == "no_skill"
    assert judge(successor, as_weak, Gate(when_unsure="keep")).outcome == "no_skill"
