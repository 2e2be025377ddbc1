"""Hold each segment's figures against its outcome, with one threshold and with one for each.

    python -m benchmarks.segments FOLDER

A table's segments are the values of each of its first three text columns with 2 to 20 of them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import Cell, Record, fscore, make_cell, read_tables
from benchmarks.accuracy.ours import fit, scored_pool
from fbetacut.core import procedure
from fbetacut.core.segments import cut_by_segment, measure_by_segment
from fbetacut.core.settings import Learning
from fbetacut.core.threshold.segment_cuts import SegmentedRows
from fbetacut.core.threshold.segmenting import Segmenting


def outcomes(cell: Cell, columns: list[str]) -> Iterator[Record]:
    """One for each segment that has a positive in the pool."""
    fitted, screened = fit(cell)
    pool = scored_pool(fitted, cell)
    common = procedure.solve(fitted, screened, pool, Learning(), 1.0, cell.split)
    for column, solves in ((c, solves) for c in columns for solves in (False, True)):
        rows = SegmentedRows(pool.log_odds, pool.weights, cell.pool[column])
        result = cut_by_segment(common, rows, Segmenting(column, 100, solves))
        result = measure_by_segment(procedure.evaluate(result))
        flags = result.rule.decide(cell.pool)["flag"].to_numpy()
        codes = result.cut.segmenting.codes(cell.pool[column])
        for code, each in enumerate(result.segments.each):
            if not cell.truth[own := codes == code].any():
                continue
            real, (low, high) = fscore(cell.truth[own], flags[own]), each.expected_fscore.interval
            least, most = each.fscore.interval or (np.nan, np.nan)
            yield {
                "table": cell.table,
                "own thresholds": solves,
                "segment's F1": real,
                "overall F1": fscore(cell.truth, flags),
                "stated cost": result.segments.cost or 0.0,
                "forecast error": abs(each.expected_fscore.value - real),
                "forecast held": float(low <= real <= high),
                "measured error": abs(each.fscore.value - real) if each.fscore.interval else np.nan,
                "measured held": float(least <= real <= most) if each.fscore.interval else np.nan,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    given, records = parser.parse_args(), []
    for name, table in read_tables(given.folder):
        texts = table.select_dtypes(["str", "category", "object"])
        if columns := [column for column in texts if 2 <= texts[column].nunique() <= 20][:3]:
            for split in range(given.splits):
                records += outcomes(make_cell(name, table, 1000, split), columns)
    found = pd.DataFrame(records)
    print(f"{len(found) // 2} segments, over all splits")
    for keys in (["table", "own thresholds"], ["own thresholds"]):
        print(found.groupby(keys).mean(numeric_only=True).round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
