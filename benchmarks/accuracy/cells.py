"""The rows of each experiment, and the cache that makes a run resumable.

AutoGluon's environment imports this file too, so it needs only NumPy and pandas.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

TARGET = "target"
SIZES = (250, 500, 1000, 4000)
BETAS = (0.5, 1.0, 2.0)
POOL_ROWS = 8000

Record = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    """One table, label budget and split. The pool's labels serve for scoring only."""

    table: str
    size: int
    split: int
    X: pd.DataFrame
    y: np.ndarray
    pool: pd.DataFrame
    truth: np.ndarray
    fingerprint: str


def read_tables(folder: Path, names: Sequence[str] = ()) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each Parquet or CSV table of the folder, or only the named ones."""
    for path in sorted(folder.iterdir()):
        if path.suffix in {".parquet", ".csv"} and (not names or path.stem in names):
            table = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
            if TARGET not in table or set(table[TARGET]) != {0, 1}:
                raise SystemExit(f"{path} needs a column '{TARGET}' that holds 0 and 1.")
            yield path.stem, table


def stratified_order(y: np.ndarray, seed: int) -> np.ndarray:
    """Shuffle the rows so that every stretch of them has the table's class rate."""
    # RandomState's stream is frozen, so environments with different NumPy versions agree.
    random = np.random.RandomState(seed)
    position = np.empty(len(y))
    for label in (0, 1):
        rows = np.flatnonzero(y == label)
        position[rows] = (random.permutation(len(rows)) + 0.5) / len(rows)
    return np.argsort(position, kind="stable")


def make_cell(name: str, table: pd.DataFrame, size: int, split: int) -> Cell:
    """Cut a table so that a split's label sets are nested and share one pool."""
    order = stratified_order(table[TARGET].to_numpy(), split)
    reserved = min(max(*SIZES, size), len(table) // 2)
    return cell_of_rows(
        name, table, size, split, order[:reserved][:size], order[reserved:][:POOL_ROWS]
    )


def cell_of_rows(
    name: str, table: pd.DataFrame, size: int, split: int, labeled: np.ndarray, pool: np.ndarray
) -> Cell:
    """Build a cell from the positions of its labeled rows and of its pool."""
    y = table[TARGET].to_numpy(dtype=np.int64)
    features = table.drop(columns=TARGET)
    identity = np.concatenate([labeled, pool, y[labeled], y[pool]]).astype(np.int64)
    return Cell(
        name,
        size,
        split,
        X=features.iloc[labeled].reset_index(drop=True),
        y=y[labeled],
        pool=features.iloc[pool].reset_index(drop=True),
        truth=y[pool],
        fingerprint=hashlib.sha256(identity.tobytes()).hexdigest()[:10],
    )


def fscore(truth: np.ndarray, flags: np.ndarray, beta: float = 1.0) -> float:
    """F-beta of the flags, by a formula that owes nothing to the code under test."""
    hits = np.sum((truth == 1) & (flags == 1))
    return float((1 + beta**2) * hits / (beta**2 * np.sum(truth) + np.sum(flags)))


def cache_path(cache: Path, cell: Cell) -> Path:
    """Name the file that holds one runner's results for the cell."""
    return cache / f"{cell.table}-{cell.size}-{cell.split}-{cell.fingerprint}.json"


def cached(cache: Path, cell: Cell, run: Callable[[Cell], list[Record]]) -> list[Record]:
    """Run the cell unless its results are on disk."""
    path = cache_path(cache, cell)
    if not path.exists():
        records = run(cell)
        cache.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(records))
        partial.replace(path)
    return stored(cache, cell)


def stored(cache: Path, cell: Cell) -> list[Record]:
    """The cell's results, each tagged with the cell, or none if it has not been run."""
    path = cache_path(cache, cell)
    if not path.exists():
        return []
    where = {"table": cell.table, "size": cell.size, "split": cell.split}
    return [where | record for record in json.loads(path.read_text())]
