import subprocess
import sys
from functools import cache

import lightgbm as lgb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbetacut.core.base.threads import limit_threads, map_slices, thread_count
from fbetacut.core.learners.forest import compiled, plain
from fbetacut.core.learners.forest.engine import Forest

TINY = float(np.float32(1e-35))
ODD = [np.nan, np.inf, -np.inf, 0.0, -0.0, TINY, -TINY, 1e-40, -0.5, -1.0, 0.9, 3.5, 1e300, 2.0**31]
MODELS = {
    "usual": {},
    "random cuts": {"extra_trees": True, "objective": "regression"},
    "32 leaves": {"num_leaves": 31},
    "many thresholds": {"num_leaves": 64, "max_bin": 2000, "min_data_in_bin": 1},
    "gaps read as zero": {"use_missing": False},
    "trees run dry": {"min_gain_to_split": 2.0, "feature_fraction": 0.3},
}


def table(rows=2500):
    """Columns: smooth, with gaps, mostly zero, with infinities, 4 categories, 150, and constant."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 7))
    X[:, 4], X[:, 5], X[:, 6] = random.integers(4, size=rows), random.integers(150, size=rows), 1
    for column, value in [(1, np.nan), (2, 0), (3, np.inf), (3, -np.inf), (5, np.nan)]:
        X[random.random(rows) < 0.2, column] = value
    signal = np.sin(9 * X[:, 0]) + np.isnan(X[:, 1]) + (X[:, 2] == 0) + np.tanh(X[:, 3])
    return X, signal + (X[:, 4] == 2) + (X[:, 5] % 3 == 0) + random.normal(size=rows) > 1


def fit(y=None, **params):
    X, labels = table()
    usual = {"objective": "binary", "num_leaves": 16, "min_data_per_group": 5, "cat_smooth": 1}
    quiet = {"verbosity": -1, "num_threads": 1, "min_data_in_leaf": 5}
    data = lgb.Dataset(X, labels if y is None else y, categorical_feature=[4, 5])
    return lgb.train(usual | quiet | params, data, 70)


@cache
def forest(name):
    return Forest(fit(**MODELS[name]).model_to_string())


def reference(model, X):
    return model.booster.predict(X, raw_score=True, num_threads=1)


@cache
def telling_values(name):
    """For each column: every threshold, its two neighbours, every code, and the odd values."""
    nodes = forest(name).booster.trees_to_dataframe()
    for_column = []
    for column in range(7):
        own = nodes[(nodes.split_feature == f"Column_{column}") & (nodes.decision_type == "<=")]
        cuts = own.threshold.to_numpy(float) if len(own) else np.arange(-2.0, 200)
        beside = [np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf)]
        for_column.append(np.concatenate([ODD, cuts, *beside]))
    return for_column


@pytest.mark.parametrize("kernel", [plain, compiled])
@pytest.mark.parametrize("name", MODELS)
def test_every_value_on_or_beside_a_split_scores_as_in_lightgbm(name, kernel):
    random, columns = np.random.default_rng(1), telling_values(name)
    rows = max(2051, *map(len, columns))
    X = np.column_stack([random.permutation(np.resize(values, rows)) for values in columns])
    assert (kernel.add_trees(forest(name).tables, X) == reference(forest(name), X)).all()


@given(st.sampled_from(list(MODELS)), st.integers(1, 6), st.data())
def test_any_few_rows_score_as_in_lightgbm(name, rows, data):
    cells = [
        st.sampled_from(ODD) | st.floats() | st.integers(0, len(values) - 1).map(values.item)
        for values in telling_values(name)
    ]
    X = np.array([data.draw(st.tuples(*cells)) for _ in range(rows)])
    for kernel in (plain, compiled):
        assert (kernel.add_trees(forest(name).tables, X) == reference(forest(name), X)).all()


@pytest.mark.parametrize(
    "params",
    [
        {"num_leaves": 80},
        {"zero_as_missing": True},
        {"linear_tree": True},
        {"boosting": "rf", "bagging_fraction": 0.5, "bagging_freq": 1},
        {"min_gain_to_split": 1e9},
    ],
    ids=str,
)
def test_other_models_are_left_to_lightgbm(params):
    model, X = Forest(fit(**params).model_to_string()), table(50)[0]
    assert model.tables is None
    np.testing.assert_array_equal(model.sums(np.hstack([X, X])), reference(model, X))


def test_too_few_columns_are_refused():
    with pytest.raises(ValueError, match="need 7 columns"):
        forest("usual").sums(np.zeros((3, 6)))


def test_only_a_large_job_loads_the_compiler(tmp_path):
    forest("usual").booster.save_model(tmp_path / "model.txt")
    script = f"""
import sys, numpy
from fbetacut.core.learners.forest.engine import WORK_WORTH_COMPILING, Forest, expect_work
forest = Forest(open({str(tmp_path / "model.txt")!r}).read())
small = forest.sums(numpy.ones((20_000, 7)))
assert "numba" not in sys.modules and "lightgbm" not in sys.modules
expect_work(WORK_WORTH_COMPILING)
assert (forest.sums(numpy.ones((20_000, 7))) == small).all()
assert sys.modules["fbetacut.core.learners.forest.compiled"]._add_trees.signatures
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_keep_the_rows_in_order(threads):
    matrix = np.arange(60_000.0).reshape(-1, 2)
    with limit_threads(threads):
        assert thread_count() == threads
        assert (map_slices(lambda rows: matrix[rows, 1], len(matrix)) == matrix[:, 1]).all()


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=64, unique=True)
    | st.lists(st.integers(-999, 999), min_size=2, max_size=64, unique=True),
    st.lists(st.floats(), max_size=5),
)
def test_compiled_interpolation_is_numpys(knots, others):
    knots = np.sort(np.array(knots, float))
    heights = np.random.default_rng(0).random(len(knots)).cumsum() - 3
    with np.errstate(all="ignore"):
        beside = [np.nextafter(knots, end) for end in (-np.inf, np.inf)]
    between = knots[1:] / 3 + knots[:-1] / 1.5
    values = np.concatenate([knots, *beside, between, others, [np.nan, np.inf, -np.inf]])
    found = compiled.interpolate(values, knots, heights)
    # Where NumPy's build fuses the multiplication and the addition, it rounds once less.
    np.testing.assert_allclose(found, np.interp(values, knots, heights), rtol=0, atol=1e-14)
