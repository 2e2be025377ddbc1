from dataclasses import replace

import numpy as np
import pytest

from fbetacut.core.evaluation.held_out import evaluate, predict_out_of_fold
from fbetacut.core.folds import make_folds
from fbetacut.core.probability.eta import fit_eta
from fbetacut.core.sample import Labels
from fbetacut.core.threshold.cut import solve_cut
from fbetacut.errors import InputError
from tests.core.samples import FirstColumn, logistic, pool_of, sample_of

FRAME, LABELS = logistic(900, 0)
GROUPS = np.random.default_rng(1).integers(40, size=900)
TIMES = np.random.default_rng(2).integers(24, size=900).astype(float)


@pytest.mark.parametrize(
    ("roles", "method"),
    [
        ({}, "out_of_fold"),
        ({"groups": GROUPS}, "whole_groups"),
        ({"times": TIMES}, "forward_in_time"),
        ({"times": TIMES, "groups": GROUPS}, "forward_in_time"),
    ],
)
def test_no_row_is_predicted_from_itself_its_group_or_its_future(roles, method):
    sample = sample_of(FRAME, LABELS, **roles)
    fitted = fit_eta(sample, FirstColumn(), 0)
    assert len(fitted.out_of_fold.folds) > 1
    for train, test in fitted.out_of_fold.folds:
        assert not set(train) & set(test)
        assert "groups" not in roles or not set(GROUPS[train]) & set(GROUPS[test])
        assert "times" not in roles or TIMES[train].max() < TIMES[test].min()
    cut = solve_cut(fitted.eta, pool_of(FRAME, sample), 1.0, 0)
    evaluation = evaluate(fitted, cut, None)
    assert evaluation.method == method
    assert "times" in roles or len(evaluation.held_out.rows) == 900


def test_a_folds_own_labels_have_no_say_in_its_calibrator_or_cuts():
    out_of_fold = fit_eta(sample_of(FRAME, LABELS), FirstColumn(), 0).out_of_fold
    own = out_of_fold.folds[0].test
    labels = LABELS.copy()
    labels[own] = ~labels[own]
    changed = replace(out_of_fold, sample=replace(out_of_fold.sample, labeling=Labels.of(labels)))
    before, after = (predict_out_of_fold(each, 1.0) for each in (out_of_fold, changed))
    for name in ("scores", "flags", "tuned_flags"):
        assert np.array_equal(getattr(before, name)[own], getattr(after, name)[own])
    assert not np.array_equal(before.scores, after.scores)


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"groups": np.zeros(900, dtype=int)}, "same group"),
        ({"groups": LABELS.astype(int)}, "single period or group"),
        ({"times": np.arange(900.0) % 2}, "2 distinct values"),
    ],
)
def test_rows_that_cannot_be_split_are_refused(roles, cause):
    with pytest.raises(InputError, match=cause):
        make_folds(sample_of(FRAME, LABELS, **roles), 0)
