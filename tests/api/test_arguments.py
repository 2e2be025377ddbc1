"""What a call's frames and keywords come to, and what is refused before anything runs."""

import datetime as dt
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fbetacut
from fbetacut.api.frames import pack
from fbetacut.api.wording import Wording
from fbetacut.core.features.dataframes import to_pandas
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.frames import read_frame
from fbetacut.errors import InputError
from fbetacut.io.tables import read_table
from tests.core.test_frames import PANDAS, POLARS
from tests.tables import customers

ROWS = customers(40)


def test_importing_is_light():
    script = """
import sys, fbetacut
loaded = lambda *names: [name for name in names if name in sys.modules]
assert not loaded("numpy", "pydantic")
from fbetacut import audit, load_model, score, select, train
assert not loaded("prefect", "mlflow", "sklearn", "matplotlib")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_flow_reads_any_dtype_as_a_loaded_model_does(settle):
    numbers = [None, *range(24)] * 4

    def cells(cell):
        return [n if n is None else cell(n) for n in numbers]

    of_pandas = [pd.Series(cells(cell), dtype=dtype) for dtype, cell, _ in PANDAS]
    of_pandas += [
        pd.cut(pd.Series(numbers, dtype=float), 3),
        pd.Series(cells(lambda n: [n, f"w{n}", n + 0.5, True][n % 4]), dtype=object),
        pd.Series(numbers, dtype="Sparse[float]"),
    ]
    of_polars = {f"x{at}": pl.Series(cells(c), dtype=t) for at, (t, c, _) in enumerate(POLARS)}
    for frame in (pd.DataFrame(dict(enumerate(of_pandas))), pl.DataFrame(of_polars)):
        table = read_table(settle(fbetacut.score, frame).file)
        contract, _ = infer_contract(table.frame)
        assert len(contract.inputs) == frame.shape[1]
        sent, kept = (
            read_frame(f, contract, "")[0].matrix for f in (table.frame, to_pandas(frame))
        )
        np.testing.assert_array_equal(sent, kept)


def test_only_an_index_with_a_name_is_read_and_it_is_no_feature(settle):
    def read(frame):
        return read_table(settle(fbetacut.score, frame).file)

    assert [*read(ROWS.iloc[::-1]).frame] == [*ROWS]
    assert [*read(ROWS.set_index("id", drop=False)).frame] == [*ROWS]
    table = read(ROWS.set_index(["id", "plan"]))
    assert table.layout.index == ("id", "plan")
    assert [*table.frame["id"]] == [*ROWS["id"]]


def test_equal_frames_are_the_same_bytes_however_they_came_about():
    rows = ROWS.astype({"plan": "category", "visits": "Int64", "paperless": "boolean"})
    part = rows.iloc[3:20].copy()
    part.loc[5, ["visits", "paperless"]] = pd.NA
    again = pd.DataFrame(part.to_dict("list")).astype(part.dtypes)
    again["plan"] = again["plan"].cat.set_categories(["unused", "pro", "plus", "basic"])
    assert pack(part, "") == pack(again, "") == pack(pd.concat([part[:4], part[4:]]), "")
    assert pack(part, "") != pack(part.assign(usage=part["usage"].shift()), "")


def test_keywords_in_pythons_types_merge_into_the_job(settle, tmp_path):
    (job := tmp_path / "jobs/job.yaml").parent.mkdir()
    job.write_text("labeled: l.csv\ntarget: churn\nbeta: 2\nlimits: {min_precision: 0.5}")
    settings = settle(
        fbetacut.train,
        job,
        pool=Path("pool.csv"),
        test=pl.from_pandas(ROWS).lazy(),
        target=0,
        positive=np.True_,
        beta=None,
        seed=np.int64(3),
        drop=ROWS.columns[:2],
        date=pd.Timestamp("2026-03-01 14:00"),
        limits={"max_share": np.float32(0.25)},
    )
    assert (settings.labeled, settings.pool) == (f"{job.parent}/l.csv", f"{tmp_path}/pool.csv")
    assert (settings.target, settings.positive, settings.beta, settings.seed) == ("0", "true", 2, 3)
    assert (settings.drop, settings.date) == (["id", "usage"], dt.date(2026, 3, 1))
    assert (settings.limits.min_precision, settings.limits.max_share) == (0.5, 0.25)
    assert (table := read_table(settings.test)).name == "test frame"
    assert len(table.frame) == len(ROWS)


def test_a_frames_rows_never_replace_those_of_the_jobs_own_table(settle, tmp_path):
    job = tmp_path / "job.yaml"
    job.write_text("score: {file: day.csv, out: scored.csv, rejects: bad.csv}")
    own, of_frame = settle(fbetacut.score, job), settle(fbetacut.score, ROWS, config=job)
    assert (own.out, own.rejects) == (f"{tmp_path}/scored.csv", f"{tmp_path}/bad.csv")
    assert of_frame.out.startswith("memory://")
    assert of_frame.rejects.startswith("memory://")
    named = settle(fbetacut.score, ROWS, config=job, out="mine.csv")
    assert (named.out, named.rejects) == (f"{tmp_path}/mine.csv", of_frame.rejects)
    # A database table replaces the rows of a day's run with the same input.
    assert of_frame.file == named.file != settle(fbetacut.score, ROWS[1:]).file


@pytest.mark.parametrize(
    ("labeled", "keywords", "message"),
    [
        (ROWS, {"traget": "churn"}, "traget: there is no such setting. Did you mean 'target'"),
        (ROWS, {"pol": ROWS}, "pol: there is no such setting. Did you mean 'pool'"),
        (ROWS, {"limits": {"min_precison": 0.5}}, "Did you mean 'min_precision'"),
        (ROWS, {"target": None}, "target: it is missing; give it as a keyword"),
        (ROWS, {"target": ROWS["churn"]}, "target= cannot take .* Series.* by its name"),
        (ROWS, {"target": np.zeros(10_000)}, r"(?s)^.{1,400}$"),
        (ROWS, {"id": ROWS}, "id= takes no frame"),
        (ROWS, {"pool": ["a.csv", "b.csv"]}, "pool= takes a path or, for a table, a frame"),
        (ROWS, {"pool": ROWS[:0]}, "pool: the frame has no rows"),
        (ROWS, {"config": {"beta": 2}}, "config= takes the path of a job file"),
        ("job.yaml", {"config": "job.yaml"}, "Give one of them"),
        (ROWS.to_numpy(), {}, "labeled= cannot take .* ndarray"),
        (ROWS.set_axis([1, "1", *ROWS.columns[2:]], axis=1), {}, "labeled: .* '1' repeat"),
        (pd.concat({"a": ROWS}, axis=1), {}, "labeled: Its columns have several levels"),
        (ROWS[[]], {}, "labeled: It has no columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments(settle, labeled, keywords, message):
    with pytest.raises(InputError, match=message):
        fbetacut.train(labeled, **{"target": "churn", **keywords})


def test_remedies_name_keywords_and_functions():
    text = Wording("score", {}).text
    assert text("Pass --overwrite, or --max-rejected.") == "Pass overwrite=True, or max_rejected=."
    assert text("Run `fbetacut select --purpose measure --count 20`.") == (
        "Run `fbetacut.select(frame, purpose='measure', count=20)`."
    )
    for kept in ("Run `fbetacut promote 3 --model churn`.", "Column '--id' is blank."):
        assert text(kept) == kept
