"""The whole `score` command on Dask workers, each a process with one thread.

The workers are warm, as a standing cluster's are. Start-up is what a small table takes on them.
"""

import datetime as dt
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from distributed import Client, LocalCluster
from pyarrow.parquet import read_table

from benchmarks.scale import tables
from benchmarks.scale.commands import SMALL_ROWS, fbetacut, train_arguments
from benchmarks.scale.timing import Line

# Enough for every worker to get a partition, and load the compiled scorer.
WARM_UP_ROWS = 2_000_000
ROUNDS = 2

# Each run has a day of its own, or the record would know its batch.
_days = (dt.date(2025, 1, 1) + dt.timedelta(day) for day in count())


@dataclass(frozen=True)
class Cost:
    """The clock's seconds, and CPU seconds: of the command, of Prefect's server, of the workers."""

    seconds: float
    command: float
    server: float
    workers: float


def dask(rows: int) -> Iterator[Line]:
    """Needs two idle cores."""
    with _tables(rows, tables.WIDE) as folder:
        one, two = (_beyond_start(folder, workers) for workers in (1, 2))
        if read_table(folder / "1") != read_table(folder / "2"):
            raise SystemExit("One worker and two wrote different scores.")
    yield Line(
        f"`score` of {rows:,} wide rows on two Dask workers, start-up aside",
        f"{two.seconds:.1f} s ({two.workers:.1f} s CPU)",
        f"one worker: {one.seconds:.1f} s ({one.workers:.1f} s CPU)",
        f"{one.seconds / two.seconds:.2f}× as fast",
        "1.8×",
        one.seconds >= 1.8 * two.seconds,
    )


def serial(rows: int) -> Iterator[Line]:
    with _tables(rows, tables.NARROW) as folder:
        (folder / "job.yaml").write_text("limits: {alerts_per_day: 1000}")
        cost = _beyond_start(folder, 2, "--config=job.yaml")
    whole = cost.command + cost.server + cost.workers
    yield Line(
        f"What stays in the command's process, of {rows:,} narrow rows with a budget",
        f"{cost.command:.1f} s CPU",
        f"the workers: {cost.workers:.0f} s CPU; Prefect's server: {cost.server:.1f} s CPU",
        f"{cost.command / whole:.1%}; with that server {1 - cost.workers / whole:.1%}",
        "under 2%",
        cost.command < 0.02 * whole,
    )


@contextmanager
def _tables(rows: int, shape: tuple[int, int]) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        fbetacut(folder := Path(scratch), *train_arguments(folder, shape))
        for name, own in {"small": SMALL_ROWS, "warm-up": WARM_UP_ROWS, "large": rows}.items():
            tables.write_pool(folder / f"{name}.parquet", own, shape)
        yield folder


def _beyond_start(folder: Path, workers: int, *options: str) -> Cost:
    """The least of each figure over the rounds."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    quiet = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR"}
    cluster = LocalCluster(n_workers=workers, threads_per_worker=1, env=quiet, **loopback)
    with cluster, Client(cluster) as client:

        def score(table: str) -> tuple[float, ...]:
            given = f"--out={workers}/", f"--scheduler={cluster.scheduler_address}", *options
            before = sum(client.run(time.process_time).values())
            run = fbetacut(folder, "score", f"{table}.parquet", f"--date={next(_days)}", *given)
            spent = sum(client.run(time.process_time).values()) - before
            return run.seconds, run.own_cpu_seconds, run.cpu_seconds - run.own_cpu_seconds, spent

        score("warm-up")
        small, large = np.min([(score("small"), score("large")) for _ in range(ROUNDS)], axis=0)
    return Cost(*(large - small))
