"""With 100,000 labels and more, does the recipe keep up with default LightGBM?"""

import time

import pandas as pd
from sklearn.model_selection import TunedThresholdClassifierCV

from benchmarks.accuracy.cells import (
    TARGET,
    Cell,
    Record,
    cached,
    cell_of_rows,
    fscore,
    stratified_order,
)
from benchmarks.accuracy.command import arguments, each_table, show
from benchmarks.accuracy.peers import default_lightgbm, with_categories
from fbetacut import FScoreClassifier

POOL_ROWS = 50_000


def run_large(cell: Cell) -> list[Record]:
    """Both sides as a user would call them."""
    X, pool = with_categories(cell)
    started = time.process_time()
    tuner = TunedThresholdClassifierCV(default_lightgbm(cell.split), scoring="f1").fit(X, cell.y)
    tuned = time.process_time()
    ours = FScoreClassifier(n_jobs=1, random_state=cell.split).fit(cell.X, cell.y, cell.pool)
    finished = time.process_time()
    return [
        {
            "LightGBM at 0.5": fscore(cell.truth, tuner.estimator_.predict(pool)),
            "Tuner": fscore(cell.truth, tuner.predict(pool)),
            "fbetacut": fscore(cell.truth, ours.predict(cell.pool)),
            "Forecast": ours.expected_fscore_,
            "CPU ÷ tuner's": (finished - tuned) / (tuned - started),
        }
    ]


def main() -> None:
    """Run every size that a table has the rows for, and print mean F1."""
    parser = arguments(__doc__, splits=1)
    parser.add_argument("--sizes", nargs="+", type=int, default=(100_000, 200_000))
    options = parser.parse_args()
    records = []
    for name, table in each_table(options.data, options.tables):
        for split in range(options.splits):
            order = stratified_order(table[TARGET].to_numpy(), split)
            pool, rest = order[:POOL_ROWS], order[POOL_ROWS:]
            for size in (size for size in options.sizes if size <= len(rest)):
                cell = cell_of_rows(name, table, size, split, rest[:size], pool)
                records += cached(options.cache / "large", cell, run_large)
    if not records:
        raise SystemExit(f"No table has {min(options.sizes) + POOL_ROWS:,} rows.")
    means = pd.DataFrame(records).drop(columns="split").groupby(["table", "size"]).mean()
    rows = (
        [name, f"{size:,}", *values, f"{cost:.1f}"]
        for (name, size), (*values, cost) in means.iterrows()
    )
    show("F1 with many labels", ["Table", "Labels", *means.columns], rows)


if __name__ == "__main__":
    main()
