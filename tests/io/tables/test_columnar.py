"""What Parquet and Feather files carry beside their cells."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from fbetacut.errors import InputError
from tests.reading import checked, read, validate
from tests.tables import customers

ROWS = customers(200).drop(columns="id")


@pytest.mark.parametrize("how", ["parquet", "csv", "reset"])
def test_a_saved_index_with_repeats_is_left_out_and_no_pool_needs_it(tmp_path, how):
    joined = pd.concat([ROWS[:100], ROWS[100:].reset_index(drop=True)])
    joined = joined.reset_index() if how == "reset" else joined
    (joined.to_csv if how == "csv" else joined.to_parquet)(labeled := tmp_path / "labeled")
    customers(300, 1).to_parquet(pool := tmp_path / "pool.parquet")
    columns = validate(labeled, pool=str(pool)).columns
    assert {name for name in columns if columns[name] != "ignored"} == set(ROWS) - {"churn"}


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pyarrow.feather.write_feather])
@pytest.mark.parametrize(
    "index", [pd.RangeIndex(1001, 1401, 2), pd.Index(np.arange(200) ** 2 % 1009)], ids=type
)
def test_a_named_index_can_be_the_id_and_is_no_feature(tmp_path, save, index):
    save(ROWS.set_axis(index.rename("customer")), path := tmp_path / "indexed")
    assert checked(path, id="customer").sample.features.frame["customer"].tolist() == [*index]
    assert validate(path).columns["customer"] == "ignored"
    assert validate(path, read={"columns": {"customer": "number"}}).columns["customer"] == "number"


@pytest.mark.parametrize("save", [pq.write_table, pyarrow.feather.write_feather])
def test_a_range_that_no_longer_fits_the_rows_gives_no_ids(tmp_path, save):
    table = pa.Table.from_pandas(ROWS.set_axis(pd.RangeIndex(1001, 1201, name="customer")))
    save(table[50:], path := tmp_path / "filtered")
    assert "customer" not in read(path).frame


def test_sparks_timestamps_read_as_written(tmp_path):
    written = [dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1), dt.datetime(2025, 1, 1, 8, 30)]
    table = pa.table({"valid_to": pa.array(written, pa.timestamp("us"))})
    pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(tmp_path / "t").frame["valid_to"].tolist() == written


def test_parts_need_not_all_have_a_saved_index(tmp_path):
    ROWS[:100].to_parquet(tmp_path / "part-1.parquet")
    ROWS[100:].sample(frac=1, random_state=0).to_parquet(tmp_path / "part-2.parquet")
    assert validate(tmp_path).rows == 200


def repeated(text, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [text])


LONG = "x" * 2**20
WRITERS = {
    "parquet": lambda c, path: pq.write_table(pa.table({"x": c}), path, compression="zstd"),
    "parquet of another program": lambda c, path: pq.write_table(
        pa.table({"x": c}), path, compression="zstd", store_schema=False
    ),
    "in lists": lambda c, path: pq.write_table(
        pa.table({"x": pa.ListArray.from_arrays(range(len(c) + 1), c)}),
        path,
        compression="zstd",
        store_schema=False,
    ),
    "delta": lambda c, path: write_deltalake(path, pa.table({"x": c})),
    "feather": lambda c, path: pyarrow.feather.write_feather(pa.table({"x": c}), path),
    "polars": lambda c, path: pl.DataFrame(
        {"x": pl.Series(c.dictionary.to_pylist()).gather(np.array(c.indices))}
    ).write_ipc(path, compression="zstd"),
}


@pytest.mark.parametrize("how", WRITERS)
def test_a_long_text_that_is_stored_once_counts_each_time(tmp_path, how):
    WRITERS[how](repeated(LONG, 300), tmp_path / "large")
    with pytest.raises(InputError, match="unpacks to over 200 times"):
        read(tmp_path / "large")
    WRITERS[how](repeated(LONG, 3), tmp_path / "small")
    assert len(read(tmp_path / "small").frame) == 3


def test_short_words_may_repeat_without_end(tmp_path):
    WRITERS["parquet of another program"](repeated("x" * 50, 10**6), tmp_path / "t")
    assert len(read(tmp_path / "t").frame) == 10**6
