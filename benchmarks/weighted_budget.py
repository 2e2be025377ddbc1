"""The weighted F1 of a budget spent by gain, and of the same budget spent by score.

Give each public table as PATH:COLUMN, where the column is the weight and `target` the label.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.cells import TARGET, Cell, make_cell
from fbetacut.core import procedure
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.settings import Learning, Limits
from fbetacut.core.threshold.cut import solve_cut
from fbetacut.core.threshold.metrics import measure

LABELS, SHARES = 2000, (0.02, 0.1)


def simulated(spread: float) -> pd.DataFrame:
    """A fifth of the rows are positive. `spread` is the standard deviation of the log weight."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(20_000, 5)), columns=[*"abcde"])
    chances = expit(1.5 * table["a"] + table["b"] - 2)
    labels = (random.random(len(table)) < chances).astype(int)
    return table.assign(weight=random.lognormal(5, spread, len(table)), **{TARGET: labels})


def compare(cell: Cell, weight: str) -> Iterator[dict[str, object]]:
    """Both rules share one model and the pool, whose labels only judge them."""
    stakes, own = (rows[weight].to_numpy(float) for rows in (cell.X, cell.pool))
    features = Features(frame := cell.X.drop(columns=weight), infer_contract(frame)[0])
    sample = Sample(Rows(features), Labels.of(cell.y == 1, stakes))
    eta = procedure.fit(sample, Learning(threads=1), cell.split).eta
    rows, unit = Features(cell.pool, eta.contract), own.mean()
    pool = procedure.PoolInMemory.scored(eta, rows, own / unit, unit)
    scores = eta.calibrator(pool.log_odds)
    for share in SHARES:
        cut = solve_cut(eta, pool, 1, cell.split, None, Limits(max_share=share))
        by_score, by_gain = (
            measure(scores > each, cell.truth, own, 1).fscore
            for each in (cut.threshold, cut.limited.thresholds(own))
        )
        figures = {"by score": by_score, "by gain": by_gain, "forecast": cut.expected_fscore}
        yield {"table": cell.table, "budget": share, **figures}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--splits", type=int, default=5)
    arguments = parser.parse_args()
    tables = [(f"simulated, σ = {each}", simulated(each), "weight") for each in (0.5, 1.5)]
    for path, _, weight in (each.rpartition(":") for each in arguments.tables):
        tables.append((Path(path).stem, pd.read_parquet(path), weight))
    with threadpool_limits(1):
        found = pd.DataFrame(
            figures
            for name, table, weight in tables
            for split in range(arguments.splits)
            for figures in compare(make_cell(name, table, LABELS, split), weight)
        )
    found["lead"] = found["by gain"] - found["by score"]
    groups = found.groupby(["table", "budget"], sort=False)
    print(groups.mean().assign(error=groups["lead"].sem()).round(3).to_string())


if __name__ == "__main__":
    main()
