import numpy as np
import pytest
from scipy.special import expit

from fbetacut import optimal_threshold
from fbetacut.core.probability.calibration import IDENTITY, fit_sigmoid
from fbetacut.core.threshold.forecast import forecast
from fbetacut.core.threshold.intervals import bootstrap, interval
from fbetacut.core.threshold.metrics import measure
from fbetacut.core.threshold.summary import ScoreSummary
from tests.core.samples import logistic


def rows_of(count, seed):
    frame, labels = logistic(count, seed)
    return frame["x"].to_numpy(), labels, np.ones(count)


def outlook(labeled, pool, seed=0):
    calibrator = fit_sigmoid(*rows_of(labeled, seed))
    x, labels, weights = rows_of(pool, seed + 1000)
    threshold = optimal_threshold(calibrator(x))
    realised = measure(calibrator(x) > threshold, labels, weights, 1.0)
    summary = ScoreSummary.of(calibrator, threshold, x, weights)
    return forecast(calibrator, summary, threshold, 1.0, seed), realised


def holds(bounds, value):
    return bounds[0] <= value <= bounds[1]


def test_the_forecasts_intervals_cover_what_happens():
    best_threshold = optimal_threshold(expit(2 * rows_of(400_000, 0)[0] - 2))
    hits = []
    for seed in range(60):
        expected, realised = outlook(400, 1000, seed)
        hits.append(
            [
                holds(expected.fscore_interval, realised.fscore),
                holds(expected.precision_interval, realised.precision),
                holds(expected.recall_interval, realised.recall),
                holds(expected.threshold_interval, best_threshold),
            ]
        )
    assert np.mean(hits, axis=0).min() >= 0.85
    assert np.mean(hits) < 0.99


def test_the_interval_narrows_with_labels_and_with_the_pool_but_needs_both():
    def width(labeled, pool):
        return np.ptp(outlook(labeled, pool)[0].fscore_interval)

    assert width(20_000, 100_000) < 0.025
    assert width(200, 100_000) > 0.1
    assert width(20_000, 200) > 0.1


def test_an_empty_alert_list_has_no_interval_for_precision():
    summary = ScoreSummary.of(IDENTITY, 0.9, np.full(50, -3.0), np.ones(50))
    expected = forecast(IDENTITY, summary, 0.9, 1.0, 0)
    assert expected.precision_interval is None
    assert expected.fscore_interval == (0, 0)


def test_copies_within_a_group_do_not_make_the_calibration_surer():
    x, labels, weights = rows_of(2000, 0)
    copies = np.repeat(np.arange(2000), 5)
    grouped = fit_sigmoid(x[copies], labels[copies], weights[copies], copies)
    alone = fit_sigmoid(x, labels, weights)
    assert np.diag(grouped.covariance) == pytest.approx(np.diag(alone.covariance), rel=0.3)


def test_two_groups_do_not_make_the_calibration_surer():
    rows = rows_of(2000, 0)
    grouped, alone = fit_sigmoid(*rows, np.arange(2000) % 2), fit_sigmoid(*rows)
    assert np.linalg.det(grouped.covariance) > 0.7 * np.linalg.det(alone.covariance)


def measured_interval(x, labels, weights, groups=None):
    [draws] = bootstrap([x > 0.6], labels, weights, groups, 1.0)
    return interval(draws["fscore"])


def test_the_measured_interval_is_as_wide_as_fresh_samples_vary():
    samples = [rows_of(1500, seed) for seed in range(400)]
    fscores = [measure(x > 0.6, labels, weights, 1.0).fscore for x, labels, weights in samples]
    bounds = measured_interval(*samples[0])
    assert holds(bounds, fscores[0])
    assert np.ptp(bounds) == pytest.approx(np.ptp(interval(np.array(fscores))), rel=0.2)


def test_copies_within_a_group_do_not_narrow_the_measured_interval():
    rows, copies = rows_of(300, 0), np.repeat(np.arange(300), 9)
    grouped = measured_interval(*(column[copies] for column in rows), groups=copies)
    assert grouped == pytest.approx(measured_interval(*rows))
