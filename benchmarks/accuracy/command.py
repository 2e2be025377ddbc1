"""What the three commands share: their arguments, the loop over cells, and Markdown tables."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.cells import read_tables


def arguments(description: str | None, splits: int) -> argparse.ArgumentParser:
    """The options of every command."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="Parquet or CSV tables with a 0/1 column 'target'")
    parser.add_argument("--tables", nargs="+", default=(), help="only these tables")
    parser.add_argument("--splits", type=int, default=splits)
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path("build/accuracy"),
        help="finished cells, one folder a runner; delete a folder to run it again",
    )
    return parser


def each_table(folder: Path, names: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """The tables, with a progress bar, while every library is held to one thread."""
    tables = list(read_tables(folder, names)) if folder.is_dir() else []
    if not tables:
        raise SystemExit(f"{folder} holds no Parquet or CSV table to run.")
    with threadpool_limits(1):
        yield from track(tables, "Tables", console=Console(stderr=True), transient=True)


def mean_and_error(differences: pd.Series) -> str:
    """The mean of paired differences, with its standard error over the tables."""
    by_table = differences.dropna().groupby("table").mean()
    return f"{by_table.mean():+.3f} ± {by_table.sem():.3f}" if len(by_table) else ""


def covered(records: pd.DataFrame, figure: str, interval: str) -> pd.Series:
    """Whether each interval holds the figure. An undefined interval counts as a miss."""
    return records[figure].between(records[interval].str[0], records[interval].str[1])


def show(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    print(f"\n### {title}\n")
    for line in [header, [":--", *["--:"] * (len(header) - 1)], *rows]:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in line)
        print(f"| {' | '.join(cells)} |")
