import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from fbetacut.core.evaluation.learning_curve import trace_learning_curve
from fbetacut.core.learners.custom import CustomLearner
from fbetacut.core.probability.eta import fit_eta
from tests.core.samples import FirstColumn, logistic, sample_of


def trace(sample, learner):
    """The curve, and the parts that it was fitted on."""
    parts = []

    def refit(part):
        parts.append(part)
        return fit_eta(part, learner, 0)

    return trace_learning_curve(fit_eta(sample, learner, 0), refit, 1.0, 0), parts


def test_a_pattern_that_needs_many_labels_shows_a_gain():
    frame = pd.DataFrame(np.random.default_rng(0).random((600, 2)), columns=["a", "b"])
    chessboard = (frame * 5).astype(int).sum(axis=1) % 2 == 1
    curve, _ = trace(sample_of(frame, chessboard), CustomLearner(KNeighborsClassifier(3)))
    assert [point.labels for point in curve.points] == [60, 120, 240, 480]
    assert 0 < curve.gain_interval[0] < curve.gain < curve.gain_interval[1]
    assert all(point.interval[0] < point.fscore < point.interval[1] for point in curve.points)


def test_a_model_with_nothing_left_to_learn_shows_none():
    curve, _ = trace(sample_of(*logistic(2000, 0)), FirstColumn())
    assert curve.gain_interval[0] < 0 < curve.gain_interval[1] < 0.02


@pytest.mark.parametrize("role", ["groups", "times"])
def test_no_part_holds_a_group_or_period_that_it_is_measured_on(role):
    units = np.arange(1200) // 10
    sample = sample_of(*logistic(1200, 0), **{role: units})
    curve, parts = trace(sample, FirstColumn())
    folds = fit_eta(sample, FirstColumn(), 0).out_of_fold.folds
    assert len(parts) == len(folds) * len(curve.points) > 0
    for position, part in enumerate(parts):
        measured_on = units[folds[position // len(curve.points)].test]
        assert not np.isin(units[part.features.frame.index], measured_on).any()


def test_too_few_positives_give_no_curve():
    sample = sample_of(logistic(200, 0)[0], np.arange(200) < 5)
    assert trace(sample, FirstColumn())[0] is None
