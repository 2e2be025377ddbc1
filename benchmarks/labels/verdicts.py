"""Weekly retraining on a few random labels and the verdicts on each week's flagged rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import POOL_ROWS, TARGET, Cell, Record, cached, cell_of_rows
from benchmarks.accuracy.command import arguments, covered, each_table, show
from benchmarks.labels.training import Trained, train
from fbetacut.core.gate.verdict import judge
from fbetacut.core.settings import Gate
from fbetacut.errors import InputError

WEEKS, ALERTS, ROWS_A_WEEK = 6, 100, 2000
FIRST_LABELS, FIRST_POSITIVES = 200, 15


def run_weeks(start: Cell, table: pd.DataFrame, order: np.ndarray, timed: bool) -> list[Record]:
    """The first model goes live by hand. The truth is taken on the rows of all weeks to come."""
    labeled, rest = order[: start.size], order[start.size :]
    size = min(ROWS_A_WEEK, len(rest) // (WEEKS + 3))
    random, policy = np.random.default_rng(start.split), Gate()
    days, records = random.integers(7, size=len(labeled)), []
    live: Trained | None = None
    for week in range(WEEKS + 1):
        rows = rest[week * size :]
        cell = cell_of_rows(start.table, table, len(labeled), start.split, labeled, rows[:size])
        future = cell_of_rows(start.table, table, 0, 0, labeled, rows[:POOL_ROWS])
        try:
            trained = train(cell, days * 1.0 if timed else None)
        except InputError:
            records.append({"week": week, "verdict": "refused"})
        else:
            if live is None:
                live = trained
            else:
                verdict = judge(trained.candidate, live.as_champion(), policy)
                real, before = (t.real_fscore(future.pool, future.truth) for t in (trained, live))
                record = {"week": week, "verdict": verdict.outcome, "passed": verdict.passed}
                records.append(record | {"real": real, "champion": before} | trained.claims())
                live = trained if verdict.passed else live
        assert live is not None
        scores = live.scores(cell.pool)
        alerts = np.argsort(-scores)[: min(ALERTS, np.sum(scores > live.cut.threshold))]
        labeled = np.append(labeled, rows[alerts])
        days = np.append(days, 7 * (week + 1) + random.integers(7, size=len(alerts)))
    return records


def summarise(runs: pd.DataFrame) -> Iterator[object]:
    """A line of the table."""
    for claim in ("forecast", "measured"):
        made = runs.dropna(subset=claim)
        error = made[claim] - made["real"]
        yield from (f"{error.mean():+.3f}", error.abs().mean())
        yield f"{covered(made, 'real', f'{claim}_interval').mean():.0%}"
    is_wronged = (runs["verdict"] == "worse") & (
        runs["real"] >= runs["champion"] - Gate().tolerance
    )
    shares = runs["measured"].isna(), is_wronged, runs["passed"].eq(True), runs["warnings"] > 0
    yield from (f"{share.mean():.1%}" for share in shares)


def main() -> None:
    """Run what is not cached, and print the table."""
    options, lines = arguments(__doc__, splits=3).parse_args(), []
    for timed in (False, True):
        records = []
        for name, table in each_table(options.data, options.tables):
            first = max(FIRST_LABELS, round(FIRST_POSITIVES / table[TARGET].mean()))
            for split in range(options.splits):
                order = np.random.RandomState(split).permutation(len(table))
                start = cell_of_rows(name, table, first, split, order[:first], order[first:][:1])
                run = partial(run_weeks, table=table, order=order, timed=timed)
                records += cached(options.cache / f"verdicts-{timed}", start, run)
        lines.append(["Yes" if timed else "No", len(records), *summarise(pd.DataFrame(records))])
    header = ["Time column", "Runs", "Forecast: bias", "error", "held", "Measured: bias", "error"]
    header += ["held", "Not measured", "Wrongly worse", "Promoted", "Pool warning"]
    show("Verdicts on flagged rows", header, lines)


if __name__ == "__main__":
    main()
