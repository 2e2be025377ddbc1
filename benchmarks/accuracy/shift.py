"""F1 and the forecast's error when the pool is not like the labels."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import (
    POOL_ROWS,
    TARGET,
    Cell,
    Record,
    cached,
    cell_of_rows,
    fscore,
)
from benchmarks.accuracy.command import arguments, covered, each_table, mean_and_error, show
from benchmarks.accuracy.ours import fit, judge, scored_pool, screen_cell
from benchmarks.accuracy.peers import default_lightgbm, tune, with_categories
from fbetacut.core.probability.eta import FittedEta
from fbetacut.core.procedure import solve
from fbetacut.core.screening.screen import Screened
from fbetacut.core.settings import Learning
from fbetacut.errors import InputError

PERIODS, WARM_UP, LABELS_IN_TIME = 20, 4, 4000


def telling_ranks(table: pd.DataFrame) -> np.ndarray:
    """Ranks from 0 to 1 in the numeric column that follows the label best; high is positive."""
    ranks = table.drop(columns=TARGET).select_dtypes("number").rank(pct=True).fillna(0.5)
    correlations = ranks.loc[:, ranks.std() > 0].corrwith(table[TARGET])
    column = correlations.abs().idxmax()
    return (ranks[column] if correlations[column] > 0 else 1 - ranks[column]).to_numpy()


def shifted_pools(cell: Cell, ranks: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each shift's name, the pool rows that it keeps, and their labels."""
    random = np.random.default_rng(cell.split)
    truth, draw = cell.truth, random.random(len(cell.truth))
    kept = {
        "No shift": draw < 1,
        "Covariates: more risky rows": draw < ranks**2,
        "Covariates: more safe rows": draw < (1 - ranks) ** 2,
        "Class rate: odds × 3": (truth == 1) | (draw < 1 / 3),
        "Class rate: odds ÷ 3": (truth == 0) | (draw < 1 / 3),
    }
    for name, rows in kept.items():
        yield name, rows, truth[rows]
    changed = truth.copy()
    changed[draw < 0.3] = random.permutation(truth[draw < 0.3])
    yield "Concept: 30% of labels shuffled", draw < 1, changed


def tuner_on(cell: Cell) -> tuple[np.ndarray, float]:
    """The flags of scikit-learn's tuner over default LightGBM, and the F1 that it claims."""
    X, pool = with_categories(cell)

    def fit_rows(rows: tuple[int, ...]) -> Any:
        return default_lightgbm(cell.split).fit(X.iloc[list(rows)], cell.y[list(rows)])

    tuner = tune(fit_rows, X, cell.y, 1.0)
    return tuner.predict(pool), tuner.best_score_


def compare(
    fitted: FittedEta,
    screened: Screened | None,
    cell: Cell,
    shifts: dict[str, Learning],
    tuner: tuple[np.ndarray, float],
) -> list[Record]:
    """One model under several settings, and the tuner. `screened` is None for refused labels."""
    records = [{"method": "tuner", "fscore": fscore(cell.truth, tuner[0]), "claim": tuner[1]}]
    for method, shift in shifts.items():
        found = Screened(fitted.out_of_fold.sample) if shift.has_class_rate else screened
        if found is None:
            records.append({"method": method, "refused": True})
            continue
        result = solve(fitted, found, pool := scored_pool(fitted, cell), shift, 1.0, 0)
        scores = result.eta.calibrator(pool.log_odds)
        records.append({"method": method} | judge(result.cut, scores, cell.truth))
    return records


def run_shifts(cell: Cell, ranks: np.ndarray) -> list[Record]:
    """Labels drawn at random, not stratified, and one fit for every shifted pool."""
    (fitted, _), (flags, claim) = fit(cell), tuner_on(cell)
    records = []
    for name, rows, truth in shifted_pools(cell, ranks):
        if truth.any():
            shifts = {
                "default": Learning(),
                "class_rate": Learning(class_rate=float(truth.mean())),
                "prior_correction": Learning(prior_correction=True),
            }
            moved = replace(cell, pool=cell.pool[rows], truth=truth)
            screened = None
            with suppress(InputError):
                screened = screen_cell(moved)
            outcomes = compare(fitted, screened, moved, shifts, (flags[rows], claim))
            records += [{"shift": name} | outcome for outcome in outcomes]
    return records


def run_period(cell: Cell, times: np.ndarray) -> list[Record]:
    """Learn from the past, and flag the next period."""
    shifts = {
        "calibrate_on: all": Learning(calibrate_on="all"),
        "calibrate_on: recent": Learning(calibrate_on="recent"),
        "recent, prior_correction": Learning(calibrate_on="recent", prior_correction=True),
    }
    return compare(*fit(cell, times), cell, shifts, tuner_on(cell))


def summarise(records: pd.DataFrame, by: str) -> Iterator[list[object]]:
    """A line for each method within each value of `by`."""
    for (name, method), tried in records.groupby([by, "method"], sort=False):
        runs = tried.dropna(subset="fscore")
        refused = f", {len(tried) - len(runs)} of {len(tried)} refused" * (len(runs) < len(tried))
        error = runs["claim"] - runs["fscore"]
        coverage = (
            "" if method == "tuner" else f"{covered(runs, 'fscore', 'fscore_interval').mean():.0%}"
        )
        means = runs["fscore"].mean(), error.abs().mean()
        bounds = runs["fscore_interval"].dropna()
        width = (bounds.str[1] - bounds.str[0]).mean() if len(bounds) else ""
        yield [name, method + refused, *means, f"{error.mean():+.3f}", coverage, width]


def main() -> None:
    """Run what is not cached, and print the tables."""
    parser = arguments(__doc__, splits=3)
    parser.add_argument("--ordered", nargs="+", default=(), help="tables whose rows are in time")
    parser.add_argument("--draw", type=int, default=0, help="the seed of the labels in time")
    parser.add_argument("--labels", type=int, default=1000, help="for the made shifts")
    options = parser.parse_args()
    shifted, in_time = [], []
    for name, table in each_table(options.data, options.tables):
        ranks = telling_ranks(table)
        for split in range(options.splits):
            order = np.random.RandomState(split).permutation(len(table))
            labeled, pool = np.split(order, [min(options.labels, len(table) // 2)])
            cell = cell_of_rows(name, table, options.labels, split, labeled, pool[:POOL_ROWS])
            run = partial(run_shifts, ranks=ranks[pool[:POOL_ROWS]])
            shifted += cached(options.cache / "shift", cell, run)
        periods = np.array_split(np.arange(len(table)), PERIODS)
        for period in range(WARM_UP, PERIODS) if name in options.ordered else ():
            past = np.sort(
                np.random.RandomState(options.draw).permutation(periods[period][0])[:LABELS_IN_TIME]
            )
            cell = cell_of_rows(name, table, LABELS_IN_TIME, period, past, periods[period])
            in_time += cached(options.cache / "time", cell, partial(run_period, times=past * 1.0))

    columns = ["Method", "F1", "Forecast error", "Bias", "Coverage", "Width"]
    if shifted:
        show("Made shifts", ["Pool", *columns], summarise(pd.DataFrame(shifted), "shift"))
    if in_time:
        records = pd.DataFrame(in_time)
        both = pd.concat([records, records.assign(table="Mean")])
        show("Forward in time", ["Table", *columns], summarise(both, "table"))
        scores = records.pivot(index=["table", "split"], columns="method", values="fscore")
        gain = scores["calibrate_on: recent"] - scores["calibrate_on: all"]
        print(f"\nRecent labels against all: {mean_and_error(gain)}")


if __name__ == "__main__":
    main()
