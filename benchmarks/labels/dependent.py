"""Labels that are not independent: each spoilt export beside the clean table that it came from."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import TARGET, Cell, Record, cached, make_cell
from benchmarks.accuracy.command import arguments, each_table, show
from benchmarks.labels.exports import EXPORTS
from benchmarks.labels.training import train
from fbetacut.errors import InputError


def run_exports(cell: Cell, with_pool: bool) -> list[Record]:
    """The rows of each export are shuffled, and the pool's customers are all new."""
    records = []
    rows = cell.pool.assign(customer=[f"n{row}" for row in cell.pool.index])
    for export, spoil in EXPORTS.items():
        random = np.random.default_rng(cell.split)
        table = spoil(cell.X.assign(**{TARGET: cell.y}), random)
        table = table.sample(frac=1, random_state=random, ignore_index=True)
        X, y = table.drop(columns=TARGET), table[TARGET].to_numpy()
        try:
            trained = train(replace(cell, X=X, y=y, pool=rows if with_pool else rows[:0]))
        except InputError:
            records.append({"export": export, "refused": True})
            continue
        real = trained.real_fscore(rows, cell.truth)
        records.append({"export": export, "refused": False, "real": real} | trained.claims())
    return records


def main() -> None:
    """Run what is not cached, and print the table."""
    parser = arguments(__doc__, splits=3)
    parser.add_argument("--labels", type=int, default=500)
    parser.add_argument("--no-pool", action="store_true", help="train without the pool")
    options = parser.parse_args()
    cache = options.cache / ("exports-no-pool" if options.no_pool else "exports")
    run, records = partial(run_exports, with_pool=not options.no_pool), []
    for name, table in each_table(options.data, options.tables):
        for split in range(options.splits):
            records += cached(cache, make_cell(name, table, options.labels, split), run)

    results, lines = pd.DataFrame(records).set_index(["table", "split"]), []
    clean = results.loc[results["export"] == "Clean", "real"]
    for export, runs in results.groupby("export", sort=False):
        line = [export, f"{runs['refused'].sum()} of {len(runs)}"]
        line.append(f"{(runs['real'] - clean).mean():+.3f}")
        for claim in ("forecast", "measured"):
            error = runs[claim] - runs["real"]
            line += [f"{error.mean():+.3f}", f"{error.abs().mean():.3f}"]
        lines.append([cell.removesuffix("+nan").removesuffix("nan") for cell in line])
    header = ["Export", "Refused", "F1 against clean", "Forecast: bias", "error"]
    show("Labels that are not independent", [*header, "Measured: bias", "error"], lines)


if __name__ == "__main__":
    main()
