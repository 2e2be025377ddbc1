"""A frame in Python is read, checked and warned about as the same table is from Parquet."""

import datetime as dt
import uuid
import warnings
from decimal import Decimal

import mlflow.pyfunc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sklearn
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fbetacut import FScoreClassifier
from fbetacut.core.features.dataframes import to_pandas
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.features.labels import Classes
from fbetacut.core.features.settings import ColumnReading
from fbetacut.core.frames import read_frame
from fbetacut.core.probability.reasons import Background
from fbetacut.errors import InputError
from fbetacut.registry.pyfunc import save_model
from fbetacut.registry.saved_model import SavedModel
from tests.reading import read, validate
from tests.tables import features_and_labels

START = dt.datetime(2020, 1, 1)


def moment(n):
    return START + dt.timedelta(days=97 * n, hours=5 * n)


# How a small whole number is written, and the kind that a column of those must get.
WORD, LONG_ID = "w{}".format, (10**17).__add__
ARROW = {
    **dict.fromkeys((pa.int8(), pa.uint16(), pa.int32(), pa.int64(), pa.uint64()), (int, "number")),
    **{t: (lambda n: n / 4, "number") for t in (pa.float16(), pa.float32(), pa.float64())},
    pa.bool_(): (lambda n: n % 2 == 0, "boolean"),
    **dict.fromkeys((pa.string(), pa.large_string(), pa.string_view()), (WORD, "category")),
    **{t: (lambda n: b"\xff%d" % n, "category") for t in (pa.binary(), pa.large_binary())},
    pa.decimal128(9, 2): (lambda n: Decimal(n) / 4, "number"),
    pa.decimal128(30, 2): (lambda n: Decimal(LONG_ID(n)), "category"),
    **{t: (lambda n: moment(n).date(), "datetime") for t in (pa.date32(), pa.date64())},
    **{pa.timestamp(u, z): (moment, "datetime") for u in ("s", "ns") for z in (None, "Asia/Tokyo")},
    pa.time64("us"): (lambda n: dt.time(n, 30), "datetime"),
    **{pa.duration(u): (lambda n: dt.timedelta(hours=n), "number") for u in ("ms", "ns")},
    pa.dictionary(pa.int32(), pa.string()): (WORD, "category"),
    pa.dictionary(pa.int8(), pa.int64()): (int, "category"),
    pa.list_(pa.float64()): (lambda n: [n, 0.5][: 1 + n % 2], "category"),
    pa.large_list(pa.string()): (lambda n: [WORD(n)] * (n % 3), "category"),
    pa.struct({"a": pa.int64(), "b": pa.string()}): (lambda n: {"a": n, "b": None}, "category"),
    pa.map_(pa.string(), pa.int64()): (lambda n: [("k", n)], "category"),
    pa.uuid(): (lambda n: uuid.UUID(int=n).bytes, "category"),
}
PANDAS = [
    *(
        (dtype, int, "number")
        for dtype in ("Int8", "UInt32", "Int64", "Float32", "float32", object)
    ),
    *((dtype, LONG_ID, "category") for dtype in ("Int64", object)),
    *((dtype, WORD, "category") for dtype in ("str", "string[python]", "category", object)),
    *((dtype, lambda n: n % 2 == 0, "boolean") for dtype in ("boolean", object)),
    *((dtype, moment, "datetime") for dtype in ("datetime64[s]", "datetime64[us, CET]", object)),
    *((d, lambda n: dt.timedelta(days=n), "number") for d in ("timedelta64[ns]", object)),
    ("category", int, "category"),
    ("period[M]", lambda n: pd.Period(moment(n), "M"), "datetime"),
    ("interval[float64, right]", lambda n: pd.Interval(n, n + 0.5), "category"),
    (object, lambda n: Decimal(n) / 4, "number"),
    (object, lambda n: moment(n).date(), "datetime"),
    (object, lambda n: dt.time(n, 30), "datetime"),
    (object, lambda n: WORD(n).encode(), "category"),
    (object, lambda n: [n, 0.5][: 1 + n % 2], "category"),
    (object, lambda n: np.array([n, n + 1]), "category"),
    (object, lambda n: {"b": n} if n % 2 else {"b": n, "a": "x"}, "category"),
]
POLARS = [
    *((dtype, int, "number") for dtype in (pl.Int8, pl.UInt64, pl.Float32)),
    (pl.Int64, LONG_ID, "category"),
    *((dtype, WORD, "category") for dtype in (pl.String, pl.Categorical)),
    (pl.Enum([WORD(n) for n in range(24)]), WORD, "category"),
    (pl.Boolean, lambda n: n % 2 == 0, "boolean"),
    (pl.Binary, lambda n: WORD(n).encode(), "category"),
    (pl.Decimal(9, 2), lambda n: Decimal(n) / 4, "number"),
    (pl.Date, lambda n: moment(n).date(), "datetime"),
    (pl.Datetime("ms", "UTC"), moment, "datetime"),
    (pl.Time, lambda n: dt.time(n, 30), "datetime"),
    (pl.Duration("ms"), lambda n: dt.timedelta(days=n), "number"),
    (pl.List(pl.String), lambda n: [WORD(n)], "category"),
    (pl.Array(pl.Int32, 2), lambda n: [n, n], "category"),
    (pl.Struct({"a": pl.Int8}), lambda n: {"a": n}, "category"),
]
CASES = [
    *((library, t, *ARROW[t]) for library in ("arrow", "pandas on arrow") for t in ARROW),
    *(("pandas", *case) for case in PANDAS),
    *(("polars", *case) for case in POLARS),
]


def frame_and_file(library, dtype, cells, path):
    if library == "polars":
        (frame := pl.DataFrame({"x": pl.Series(cells, dtype=dtype)})).write_parquet(path)
    elif library == "pandas":
        (frame := pd.DataFrame({"x": pd.Series(cells, dtype=dtype)})).to_parquet(path)
    else:
        pq.write_table(frame := pa.table({"x": pa.array(cells, dtype)}), path)
        frame = frame if library == "arrow" else frame.to_pandas(types_mapper=pd.ArrowDtype)
    return to_pandas(frame), read(path).frame


def outcome(frame, contract):
    features, findings = read_frame(frame, contract, "")
    return features.matrix.tobytes(), [(f.severity, f.message.split("(")[0]) for f in findings]


@pytest.mark.parametrize(("library", "dtype", "cell", "kind"), CASES, ids=lambda v: str(v)[:20])
def test_any_dtype_reads_as_it_does_from_parquet(tmp_path, library, dtype, cell, kind):
    random, path = np.random.default_rng([*f"{library}{dtype}".encode()]), tmp_path / "x.parquet"

    def both(numbers):
        cells = [None if random.random() < 0.1 else cell(int(n)) for n in numbers]
        return frame_and_file(library, dtype, [cell(1), *cells], path)

    ours, theirs = both(random.integers(0, 20, 100))
    (contract, remarks), (by_file, on_file) = infer_contract(ours), infer_contract(theirs)
    assert (contract.columns[0].kind, remarks) == (kind, on_file)
    assert outcome(ours, contract) == outcome(theirs, by_file)

    ours, theirs = both(random.integers(0, 24, 50))  # some are unseen
    expected = outcome(theirs, by_file)
    assert (
        outcome(ours, contract) == outcome(ours, by_file) == outcome(theirs, contract) == expected
    )
    alone = read_frame(ours.iloc[:1], by_file, "")[0].matrix
    np.testing.assert_array_equal(alone, by_file.encode(theirs)[:1])
    assert not np.isnan(alone).any()


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.to_timedelta([90, None, 0.5], unit="s"), [90, np.nan, 0.5]),
        (pd.arrays.SparseArray([0, np.nan, 2.5], fill_value=0), [0, np.nan, 2.5]),
        (pd.Series([1, "2.5", None], dtype=object), [1, 2.5, np.nan]),
        (pd.Series([np.int8(1), 2.5, pd.NA], dtype=object), [1, 2.5, np.nan]),
        (pd.Series([{"b", "a"}, ("a", "b"), {"c"}]), [0, 0, 1]),
        (pd.cut([1, 7, 2], [0, 5, 10]), [0, 1, 0]),
    ],
)
def test_the_values_of_columns_that_parquet_cannot_hold(column, expected):
    frame = pd.DataFrame({"x": column})
    np.testing.assert_array_equal(infer_contract(frame)[0].encode(frame)[:, 0], expected)


def shop(rows, seed):
    random = np.random.default_rng(seed)
    wait, amount = random.exponential(48, rows), random.lognormal(4, 1, rows).round(2)
    plan = random.choice(["basic", "plus"], rows)
    X = pd.DataFrame({"wait": pd.to_timedelta(wait, "h"), "amount": amount, "plan": plan})
    return X, (random.logistic(size=rows) < wait / 12 - 6).astype(int)


@pytest.fixture(scope="module")
def fitted():
    return FScoreClassifier(random_state=0).fit(*shop(300, 0), X_unlabeled=shop(500, 1)[0])


@pytest.fixture(scope="module", params=["estimator", "MLflow"])
def flags(request, fitted, tmp_path_factory):
    if request.param == "estimator":
        return fitted.predict
    saved = SavedModel(fitted.rule_, Classes("1", "0"), {}, Background([]), {}, fitted._reference)
    save_model(saved, path := str(tmp_path_factory.mktemp("saved") / "model"))
    model = mlflow.pyfunc.load_model(path)
    return lambda rows: model.predict(rows)["flag"].to_numpy()


def test_every_library_gives_the_same_flags_and_no_warning(fitted, flags):
    X, y = shop(500, 2)
    assert fitted.score(X, y) > 0.7  # which only the waits can give
    others = [pl.from_pandas(X), pa.table(X), X.rename(columns=str.upper), X.set_index("plan")]
    with warnings.catch_warnings(action="error", category=UserWarning):
        for rows in [X, *others]:
            assert flags(rows).tolist() == fitted.predict(X).tolist()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"plan": "gold"}, "'plan' has 500 rows with a category that training never saw"),
        ({"amount": lambda X: X.amount * 100}, "'amount' seems to be in another unit"),
        ({"amount": None}, "'amount' has been emptied"),
    ],
)
def test_rows_that_are_unlike_trainings_get_the_commands_warning(flags, change, said):
    with pytest.warns(UserWarning, match="olumn") as warned:
        flags(shop(500, 2)[0].assign(**change))
    assert any(said in str(each.message) for each in warned)


def test_fit_says_of_a_pool_what_validate_says(tmp_path):
    (X, y), (pool, _) = shop(200, 0), shop(500, 1)
    pool.loc[::3, "plan"] = "gold"
    X.assign(churn=y).to_parquet(tmp_path / "labeled.parquet")
    pool.to_parquet(tmp_path / "pool.parquet")
    said = validate(tmp_path / "labeled.parquet", pool=str(tmp_path / "pool.parquet")).warnings
    with pytest.warns(UserWarning, match="'plan'") as warned:
        FScoreClassifier(make_pipeline(StandardScaler(), LogisticRegression())).fit(
            X, y, X_unlabeled=pool
        )
    ours = [str(each.message).removeprefix("X_unlabeled: ") for each in warned]
    assert len(said) == 2
    assert {text.split(": ", 1)[1] for text in said} <= set(ours)


def test_fit_refuses_numbers_with_two_readings():
    X = pd.DataFrame({"amount": ["950", "1.250", "2.500", "720"] * 10})
    with pytest.raises(InputError, match="may mark decimals or thousands"):
        FScoreClassifier().fit(X, [0, 1] * 20)
    assert infer_contract(X, ColumnReading(decimal=","))[0].encode(X)[1, 0] == 1250


@pytest.mark.parametrize(
    "spelled",
    [
        lambda y: pd.Series(y, dtype="boolean"),
        lambda y: pd.Series(y).astype(str).astype("category"),
        lambda y: pd.Series(y, dtype="int8[pyarrow]"),
        lambda y: pl.Series(y).cast(pl.Boolean),
        lambda y: pa.chunked_array([np.where(y, "Yes", "no ")]),
        lambda y: pd.DataFrame({"y": y * 1.0}),
    ],
)
def test_score_takes_labels_of_any_dtype(fitted, spelled):
    X, y = shop(200, 3)
    assert fitted.score(X, spelled(y)) == fitted.score(X, y) > 0.6


@pytest.mark.parametrize("asked", ["nobody", "the classifier", "both"])
def test_weights_reach_a_pipeline_under_metadata_routing(asked):
    X, y = np.random.default_rng(0).normal(size=(201, 2)), np.arange(201) % 2
    weights = np.where((X[:, 0] > 0) == y, 20, 1)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [StandardScaler(), LogisticRegression()]
        for step in steps[{"nobody": 2, "the classifier": 1, "both": 0}[asked] :]:
            step.set_fit_request(sample_weight=True)
        model = FScoreClassifier(make_pipeline(*steps)).fit(X, y, sample_weight=weights)
    assert model.rule_.eta.scorer.estimator[-1].coef_[0, 0] > 2


@pytest.mark.parametrize("holder", [pd.Series, list, np.array, pl.Series])
def test_one_column_of_texts_goes_into_a_vectoriser(holder):
    y = np.arange(300) % 4 == 0
    texts = [f"{'win cash' if spam else 'see you'} at {n}" for n, spam in enumerate(y)]
    model = FScoreClassifier(make_pipeline(TfidfVectorizer(), LogisticRegression()))
    model.fit(holder(texts[:100]), y[:100], X_unlabeled=holder(texts[100:]))
    assert model.predict(holder(["win cash now", "see you"])).tolist() == [True, False]


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"x": pl.Series(["b", None, "7"], dtype=pl.Object)}),
        pa.table({"x": pa.array(["b", None, "7"]).dictionary_encode(null_encoding="encode")}),
        pa.table({"x": pa.DictionaryArray.from_arrays([2, None, 1], ["b", "7", "b"])}),
    ],
)
def test_cells_come_out_of_unusual_containers(frame):
    cells = to_pandas(frame)["x"]
    assert (cells[0], cells[2], cells.isna().tolist()) == ("b", "7", [False, True, False])


def test_labels_may_be_objects_and_no_rows_have_no_score():
    X, y = features_and_labels(100)
    model = FScoreClassifier(LogisticRegression()).fit(X, y.astype(object))
    assert model.classes_.tolist() == [0, 1]
    with pytest.raises(InputError, match="no rows"):
        model.score(X[:0], y[:0])
