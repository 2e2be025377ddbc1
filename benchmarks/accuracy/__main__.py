"""fbetacut and its peers on identical rows. Run it again to resume or to print the tables."""

import os
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.accuracy import summary
from benchmarks.accuracy.cells import SIZES, Cell, Record, cached, make_cell, stored
from benchmarks.accuracy.command import arguments, each_table
from benchmarks.accuracy.ours import run_fbetacut, run_floor
from benchmarks.accuracy.peers import run_lightgbm, time_tuner
from benchmarks.accuracy.plot import draw


def main() -> None:
    """Run what is not cached, and print the tables."""
    parser = arguments(__doc__, splits=5)
    parser.add_argument("--autogluon", metavar="PYTHON", help="a Python that has AutoGluon")
    parser.add_argument("--nannyml", metavar="PYTHON", help="a Python that has NannyML")
    parser.add_argument("--plot", type=Path, help="where to write the picture")
    options = parser.parse_args()
    cache = options.cache

    records: list[Record] = []
    timings: list[Record] = []
    ours = partial(run_fbetacut, scores_folder=cache / "scores")
    floor = partial(run_floor, scores_folder=cache / "scores")
    for cell in each_cell(options):
        records += cached(cache / "lightgbm", cell, run_lightgbm)
        records += cached(cache / "fbetacut", cell, ours)
        records += cached(cache / "floor", cell, floor)
        if cell.split == 0:
            timings += cached(cache / "tuner_cpu", cell, time_tuner)

    if options.autogluon:
        run_elsewhere(options.autogluon, "autogluon_peer", options)
    if options.nannyml:
        run_elsewhere(options.nannyml, "nannyml_peer", options, "--splits", str(options.splits))
    for cell in each_cell(options):
        records += stored(cache / "autogluon", cell) + stored(cache / "cbpe", cell)

    results = pd.DataFrame(records)
    summary.show_fscores(results)
    summary.show_tables(results)
    summary.show_forecasts(results)
    summary.show_intervals(results)
    summary.show_cpu(results, pd.DataFrame(timings))
    if options.plot:
        draw(results, options.plot)


def each_cell(options: Namespace) -> Iterator[Cell]:
    """Every table, split and size."""
    for name, table in each_table(options.data, options.tables):
        for split, size in product(range(options.splits), SIZES):
            yield make_cell(name, table, size, split)


def run_elsewhere(python: str, peer: str, options: Namespace, *more: str) -> None:
    """Let a peer fill the cache from its own environment, on one thread."""
    command = [python, "-m", f"benchmarks.accuracy.{peer}", options.data, options.cache, *more]
    one_thread = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
    subprocess.run([*command, "--tables", *options.tables], check=True, env=os.environ | one_thread)


if __name__ == "__main__":
    main()
