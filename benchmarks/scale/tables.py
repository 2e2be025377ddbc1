"""Synthetic tables of any length, and the demo's real one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scipy.special import expit

from fbetacut.conf import DEMO_JOB

BLOCK_ROWS = 500_000
FIRST_ID = 10**9
# How many numeric and how many text columns.
WIDE, NARROW = (27, 3), (5, 1)
_LEVELS = pa.array([f"level {letter}" for letter in "abcdefghijkl"])


def synthetic(rows: int, shape: tuple[int, int], seed: int = 0, first_id: int = 0) -> pa.Table:
    """An id, the features with 3% gaps, and a label `y` with interactions, about 20% positive."""
    random, (numbers, words) = np.random.default_rng(seed), shape
    x = random.standard_normal((numbers, rows)).round(2)
    codes = random.integers(len(_LEVELS), size=(words, rows))
    effect = (1 / np.arange(1, numbers + 1)) @ x + x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 1)
    effect += 0.6 * np.cos(codes).sum(axis=0)
    columns = {"id": np.arange(first_id, first_id + rows)}
    columns |= {f"x{i}": pa.array(c, mask=random.random(rows) < 0.03) for i, c in enumerate(x)}
    columns |= {f"k{i}": _LEVELS.take(column) for i, column in enumerate(codes)}
    return pa.table(columns | {"y": (random.random(rows) < expit(effect - 2.2)).astype(int)})


def write_pool(path: Path, rows: int, shape: tuple[int, int]) -> None:
    """As one Parquet or CSV file, in which no block of rows repeats another."""
    schema = synthetic(1, shape).drop_columns("y").schema
    kind = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
    with kind(path, schema) as writer:
        for first in range(0, rows, BLOCK_ROWS):
            block = synthetic(min(BLOCK_ROWS, rows - first), shape, first + 1, FIRST_ID + first)
            writer.write_table(block.drop_columns("y"))


def wide_frames(labeled: int, pool: int) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    frame = synthetic(labeled + pool, WIDE).drop_columns("id").to_pandas()
    labels = frame.pop("y")
    return _with_categories(frame[:labeled], labels[:labeled], frame[labeled:])


def adult_frames(pool: int) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """The demo's labeled rows, and rows drawn from its pool."""
    folder = DEMO_JOB.parent / "adult"
    labeled, rows = (
        pd.read_csv(folder / f"{name}.csv.gz").drop(columns="person")
        for name in ("labeled", "pool")
    )
    labels = labeled.pop("income") == ">50K"
    rows = rows.sample(pool, replace=True, random_state=0, ignore_index=True)
    return _with_categories(labeled, labels, rows)


def _with_categories(
    features: pd.DataFrame, labels: pd.Series, pool: pd.DataFrame
) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """LightGBM takes text only as pandas categories, so both sides are given those."""
    kinds = dict.fromkeys(features.select_dtypes("str"), "category")
    return features.astype(kinds), labels, pool.astype(kinds)
