import json
from dataclasses import replace

import pytest

from fbetacut.core.evaluation.held_out import evaluate
from fbetacut.core.features.labels import Classes
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.core.probability.eta import correct_shift, fit_eta
from fbetacut.core.result import Result, TrainingResult
from fbetacut.core.screening.screen import Screened
from fbetacut.core.settings import Learning
from fbetacut.core.threshold.cut import solve_cut
from fbetacut.reports.train import run_report
from fbetacut.reports.train_sections import assumption_sentence
from tests.core.samples import FirstColumn, logistic, pool_of, sample_of
from tests.reports.results import ran

FRAME, LABELS = logistic(600, 0)


def result_of(shift, times=None, calibrate=True):
    sample = sample_of(FRAME, LABELS, times=times)
    pool = pool_of(FRAME, sample)
    fitted = correct_shift(fit_eta(sample, FirstColumn(), 0, calibrate), shift, pool)
    cut = solve_cut(fitted.eta, pool, 1.0, 0)
    return Result(
        fitted.eta, cut, TrainingResult(Screened(sample), fitted, evaluate(fitted, cut, None))
    )


def page_of(result):
    return run_report(ran(result.figures), [], [], target="churn", classes=Classes("yes", "no"))


def test_every_estimate_stands_within_its_interval_in_the_metrics_and_the_report():
    result = result_of(Learning())
    metrics, page = result.figures.metrics(), page_of(result)
    measured = ["fscore", "precision", "recall"]
    for name in ["threshold", *measured, *(f"expected_{name}" for name in measured)]:
        assert metrics[f"{name}_low"] < metrics[name] < metrics[f"{name}_high"]
        assert f">{metrics[f'{name}_low']:.3f} to {metrics[f'{name}_high']:.3f}</td>" in page


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"shift": Learning()}, "had in the labeled data"),
        (
            {"shift": Learning(calibrate_on="recent"), "times": FRAME.index.to_numpy()},
            "latest labeled data",
        ),
        ({"shift": Learning(class_rate=0.02)}, "2.0% of the pool is positive"),
        ({"shift": Learning(prior_correction=True)}, "only the share of positives has moved"),
        ({"shift": Learning(), "calibrate": False}, "uncalibrated scores"),
    ],
)
def test_a_stored_model_still_states_its_assumption(options, words):
    trained = result_of(**options)
    calibrator = Sigmoid.from_dict(json.loads(json.dumps(trained.eta.calibrator.to_dict())))
    result = Result(replace(trained.eta, calibrator=calibrator), trained.cut)
    assert words in assumption_sentence(result.figures)
    assert words in page_of(result)


@pytest.mark.parametrize(
    ("labeled", "pooled", "subject"),
    [(600, 300, "the pool"), (600, 150, "rows like the labeled ones"), (100, 150, "the pool")],
)
def test_every_report_says_which_rows_the_forecast_is_for(labeled, pooled, subject):
    sample = sample_of(FRAME[:labeled], LABELS[:labeled])
    fitted = fit_eta(sample, FirstColumn(), 0)
    cut = solve_cut(fitted.eta, pool_of(FRAME[:pooled], sample), 1.0, 0, fitted.out_of_fold)
    result = Result(fitted.eta, cut)
    assert f"Expected on {subject}," in (page := page_of(result))
    assert ("of these alerts to be right" in page) == (subject == "the pool")
