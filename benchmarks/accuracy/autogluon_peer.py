"""Bagged AutoGluon on the benchmark's rows. Runs in an environment of its own."""

import argparse
import gc
import tempfile
import time
from importlib import import_module
from pathlib import Path

from benchmarks.accuracy.cells import TARGET, Cell, Record, cached, fscore, make_cell, read_tables

AUTOGLUON_SIZES = (500, 4000)


def run_autogluon(cell: Cell) -> list[Record]:
    """Fit the default models with no time limit, in this process so that its CPU is counted."""
    from autogluon.core.metrics import make_scorer
    from autogluon.tabular import TabularPredictor, __version__

    # The stock F1 has the same values, but checks its input anew after every tree.
    metric = make_scorer("f1", fscore, needs_class=True)
    # AutoGluon collects garbage after each fold; spare it the walk through imported modules.
    gc.freeze()
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(TARGET, eval_metric=metric, path=folder, verbosity=0)
        started = time.process_time()
        predictor.fit(
            cell.X.assign(**{TARGET: cell.y}),
            num_bag_folds=5,
            calibrate_decision_threshold=True,
            num_cpus=1,
            num_gpus=0,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        seconds = time.process_time() - started
        return [
            {
                "method": "autogluon",
                "beta": 1.0,
                "fscore": fscore(cell.truth, predictor.predict(cell.pool).to_numpy()),
                "cpu": seconds,
                "version": __version__,
                "models": predictor.model_names(),
            }
        ]


def main() -> None:
    """Fill the cache for the first split of every table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--tables", nargs="*", default=())
    arguments = parser.parse_args()
    for library in ("catboost", "fastai.tabular.all", "lightgbm", "xgboost"):
        import_module(library)  # a missing one would silently weaken the peer
    for size in AUTOGLUON_SIZES:
        for name, table in read_tables(arguments.data, arguments.tables):
            cell = make_cell(name, table, size, split=0)
            cached(arguments.cache / "autogluon", cell, run_autogluon)


if __name__ == "__main__":
    main()
