"""The whole `score` command on one Dask worker and on two, each a process with one thread."""

import filecmp
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import LocalCluster

from benchmarks.scale import tables
from benchmarks.scale.commands import fbetacut, train_arguments
from benchmarks.scale.timing import Line

FILE_ROWS = 1_000_000
WARM_UP_FILES = 2


def dask(rows: int) -> Iterator[Line]:
    """Needs two idle cores. The workers are warm, as a standing cluster's are."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        fbetacut(folder, *train_arguments(folder, tables.WIDE))
        tables.write_pool(folder / "rows.parquet", FILE_ROWS, tables.WIDE)
        for name, count in {"warm-up": WARM_UP_FILES, "pool": rows // FILE_ROWS}.items():
            (folder / name).mkdir()
            for number in range(count):
                (folder / name / f"{number:04}.parquet").hardlink_to(folder / "rows.parquet")
        one, two = (_seconds(folder, workers) for workers in (1, 2))
        if not filecmp.cmp(folder / "1.parquet", folder / "2.parquet", shallow=False):
            raise SystemExit("One worker and two wrote different scores.")
    yield Line(
        f"`score` of {rows:,} rows on two Dask workers",
        f"{two:.0f} s",
        f"one worker: {one:.0f} s",
        f"{one / two:.2f}× as fast",
        "1.7×, on a minute or more",
        one >= 1.7 * two and one >= 60,
    )


def _seconds(folder: Path, workers: int) -> float:
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    quiet = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR"}
    with LocalCluster(n_workers=workers, threads_per_worker=1, env=quiet, **loopback) as cluster:
        options = [f"--out={workers}.parquet", f"--scheduler={cluster.scheduler_address}"]
        options.append(f"--date=2025-01-0{workers}")  # or the record would know the second batch
        fbetacut(folder, "score", "warm-up", *options)
        return fbetacut(folder, "score", "pool", *options).seconds
