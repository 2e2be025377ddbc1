"""NannyML's CBPE, given fbetacut's scores and flags. Runs in an environment of its own."""

import argparse
import os
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import (
    SIZES,
    Cell,
    Record,
    cache_path,
    cached,
    make_cell,
    read_tables,
)


def run_cbpe(cell: Cell, scores_folder: Path) -> list[Record]:
    """Out-of-fold scores are the reference, and the whole pool is one chunk."""
    from nannyml import CBPE

    saved = np.load(cache_path(scores_folder, cell).with_suffix(".npz"))

    def frame(scores: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"score": scores, "flag": (scores > saved["threshold"]).astype(int)})

    estimator = CBPE(
        metrics=["f1"],
        y_pred_proba="score",
        y_pred="flag",
        y_true="label",
        problem_type="classification_binary",
        chunk_number=1,
    ).fit(frame(saved["reference"]).assign(label=cell.y))
    estimates = estimator.estimate(frame(saved["pool"])).filter(period="analysis").to_df()
    return [{"method": "cbpe", "beta": 1.0, "claim": float(estimates["f1", "value"].iloc[0])}]


def main() -> None:
    """Fill the cache for every cell."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--tables", nargs="*", default=())
    parser.add_argument("--splits", type=int, default=5)
    arguments = parser.parse_args()
    os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
    warnings.filterwarnings("ignore", "The resulting number of chunks")  # one is intended
    run = partial(run_cbpe, scores_folder=arguments.cache / "scores")
    for name, table in read_tables(arguments.data, arguments.tables):
        for split in range(arguments.splits):
            for size in SIZES:
                cached(arguments.cache / "cbpe", make_cell(name, table, size, split), run)


if __name__ == "__main__":
    main()
