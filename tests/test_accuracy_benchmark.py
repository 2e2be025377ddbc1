import numpy as np
import pytest
from sklearn.metrics import fbeta_score

from benchmarks.accuracy.cells import TARGET, cached, fscore, make_cell
from benchmarks.accuracy.ours import run_fbetacut
from fbetacut import FScoreClassifier
from tests.tables import features_and_labels

FEATURES, LABELS = features_and_labels(1200)
TABLE = FEATURES.assign(**{TARGET: np.asarray(LABELS, dtype=int)})


def test_label_sets_are_nested_and_never_meet_the_pool():
    numbered = TABLE.assign(row=range(len(TABLE)))
    small, large = (make_cell("t", numbered, size, 0) for size in (250, 4000))
    assert set(small.X["row"]) < set(large.X["row"])
    assert small.pool.equals(large.pool)
    assert not set(large.X["row"]) & set(large.pool["row"])


def test_a_cell_is_run_once_and_again_for_other_labels(tmp_path):
    runs = []
    for table in (TABLE, TABLE, TABLE.assign(**{TARGET: 1 - TABLE[TARGET]})):
        cached(tmp_path, make_cell("t", table, 250, 0), lambda cell: runs.append(cell) or [{}])
    assert len(runs) == 2


def test_the_benchmark_measures_what_the_estimator_does():
    cell = make_cell("t", TABLE, 250, 0)
    model = FScoreClassifier(beta=2, random_state=0).fit(cell.X, cell.y, cell.pool)
    flags = model.predict(cell.pool)
    [record] = (r for r in run_fbetacut(cell) if (r["method"], r["beta"]) == ("fbetacut", 2))
    assert record["claim"] == pytest.approx(model.expected_fscore_)
    assert record["fscore"] == fscore(cell.truth, flags, 2)
    assert record["fscore"] == pytest.approx(fbeta_score(cell.truth, flags, beta=2))
