"""The backtest's policies on tables whose rows are in time order, with the label in `target`."""

import argparse
import datetime as dt
import time
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from fbetacut.core import procedure
from fbetacut.core.backtest.replay import Replay
from fbetacut.core.backtest.standings import Standing, compare_policies
from fbetacut.core.probability.eta import FittedEta
from fbetacut.core.sample import Sample
from fbetacut.partitions.inputs import read_input
from fbetacut.schemas.settings.flows import BacktestSettings
from fbetacut.schemas.tables.backtest import check_history, plan_of


def backtest(path: Path, seed: int) -> tuple[dict[str, Standing], float]:
    """The standings, and the CPU time as a multiple of that of one training a period."""
    given = {"labeled": str(path), "target": "target", "time": "row", "learning": {"threads": 1}}
    settings, fitting = BacktestSettings.model_validate(given | {"seed": seed}), 0.0
    table = read_input(str(path), settings, dt.date.today())
    table.frame["row"] = range(len(table.frame))

    def fit(sample: Sample) -> FittedEta:
        nonlocal fitting
        start = time.process_time()
        fitted = procedure.fit(sample, settings.learning, settings.seed)
        fitting += time.process_time() - start
        return fitted

    start = time.process_time()
    timeline, _ = check_history(table, settings)
    replay = Replay(timeline, plan_of(settings, fit))
    standings = compare_policies([replay.step(period) for period in timeline.scored])
    return standings, (time.process_time() - start) / fitting


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    arguments, fscores = parser.parse_args(), {}
    for path in arguments.tables:
        with threadpool_limits(1):  # idle BLAS threads spin, which would count as work
            standings, cost = backtest(path, arguments.seed)
        fscores[path.stem] = {name: standing.fscore for name, standing in standings.items()}
        default = standings["default"]
        print(f"{path.stem}: {cost:.2f} times the fits' CPU time", end="; ")
        print(f"forecast error {default.forecast_error or 0:.3f}", end="; ")
        print(pd.Series([p.verdict for p in default.periods]).value_counts().to_dict(), flush=True)
    table = pd.DataFrame(fscores)
    print(table.assign(mean=table.mean(axis=1)).round(3))


if __name__ == "__main__":
    main()
