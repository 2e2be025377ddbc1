"""What the checks of the labels cost on clean tables, and how often they change anything."""

import time

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import SIZES, Cell, Record, make_cell
from benchmarks.accuracy.command import arguments, each_table, show
from benchmarks.accuracy.ours import screen_cell
from fbetacut import FScoreClassifier
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.probability.eta import correct_shift, fit_eta
from fbetacut.core.sample import Labels, Pool, Rows, Sample
from fbetacut.core.settings import Learning
from fbetacut.core.threshold.cut import solve_cut


def unchecked(cell: Cell, times: np.ndarray | None) -> tuple[float, float]:
    """The estimator's fit with no check, and no allowance for drift."""
    features = Features(cell.X, infer_contract(cell.X)[0])
    sample = Sample(Rows(features, times=times), Labels.of(cell.y == 1))
    pool = Pool(Rows(Features(cell.pool, features.contract)), np.ones(len(cell.pool)))
    fitted = correct_shift(fit_eta(sample, BlendLearner(1), cell.split), Learning(), pool)
    return solve_cut(fitted.eta, pool, 1.0, cell.split, fitted.out_of_fold).forecast.fscore_interval


def time_both(cell: Cell, times: np.ndarray | None) -> Record:
    """CPU seconds."""
    start = time.process_time()
    unchecked(cell, times)
    middle = time.process_time()
    FScoreClassifier(n_jobs=1, random_state=cell.split).fit(cell.X, cell.y, cell.pool, times=times)
    return {"unchecked": middle - start, "checked": time.process_time() - middle}


def is_touched(cell: Cell) -> bool:
    """Where the screening finds nothing, the fit and every figure are as without it."""
    screened = screen_cell(cell)
    return bool(screened.findings or screened.sample.groups is not None)


def main() -> None:
    """Time the first split, and screen them all."""
    options, timings, touched = arguments(__doc__, splits=5).parse_args(), [], []
    for name, table in each_table(options.data, options.tables):
        for size in SIZES:
            cells = [make_cell(name, table, size, split) for split in range(options.splits)]
            touched += [(name, size, cell.split) for cell in cells if is_touched(cell)]
            if not timings:
                time_both(cells[0], None)  # the first fit of a process compiles and imports
            for timed in (False, True):
                times = np.arange(len(cells[0].y)) * 1.0 if timed else None
                timings.append({"size": size, "timed": timed} | time_both(cells[0], times))
    totals = pd.DataFrame(timings).groupby(["timed", "size"]).sum()
    ratios = (totals["checked"] / totals["unchecked"]).unstack()
    lines = [
        ["Yes" if timed else "No", *(f"{r:.2f}" for r in row)] for timed, row in ratios.iterrows()
    ]
    show("CPU time against a fit with no check", ["Time column", *SIZES], lines)
    print(f"\nTouched, of {len(timings) // 2 * options.splits} clean label sets: {touched}")


if __name__ == "__main__":
    main()
