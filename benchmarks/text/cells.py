"""The rows of each experiment on text. The peers' environment imports this file too."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.accuracy.cells import TARGET, Cell, cell_of_rows, stratified_order

ROWS, SIZES = 6000, (500, 2000)
ENCODER = "all-MiniLM-L6-v2"


def text_tables(folder: Path, names: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """6,000 rows of each. A name may also be a 0/1 column of a table that has no target."""
    for path in sorted(folder.glob("*.parquet")):
        table = pd.read_parquet(path)
        if TARGET in table and (path.stem in names or not names):
            rows = stratified_order(table[TARGET].to_numpy(), 100)[:ROWS]
            yield path.stem, table.iloc[rows]
        for name in (name for name in names if name in table and TARGET not in table):
            yield name, table[[text_column(table), name]].rename(columns={name: TARGET})[:ROWS]


def text_column(table: pd.DataFrame) -> str:
    return str(table.select_dtypes("str").nunique().idxmax())


def text_cell(name: str, table: pd.DataFrame, size: int, split: int) -> Cell:
    order = stratified_order(table[TARGET].to_numpy(), split)
    return cell_of_rows(name, table, size, split, order[:size], order[max(SIZES) :])
