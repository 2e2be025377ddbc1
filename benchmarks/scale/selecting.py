"""`select` beside `score`, on the same table."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scale import tables
from benchmarks.scale.commands import fbetacut, train_arguments
from benchmarks.scale.timing import Line


def select(rows: int) -> Iterator[Line]:
    with TemporaryDirectory() as scratch:
        tables.write_pool((folder := Path(scratch)) / "pool.parquet", rows, tables.NARROW)
        fbetacut(folder, *train_arguments(folder, tables.NARROW))
        fbetacut(folder, "score", "pool.parquet", "--out=first.parquet", "--date=2026-01-01")
        score = fbetacut(folder, "score", "pool.parquet", "--out=scores.parquet")
        for purpose in ("learn", "measure"):
            arguments = f"--purpose={purpose}", f"--out={purpose}.csv"
            run = fbetacut(folder, "select", "pool.parquet", *arguments)
            time, memory = run.cpu_seconds / score.cpu_seconds, run.megabytes / score.megabytes
            yield Line(
                f"`select` to {purpose} from {rows:,} rows",
                f"{run.megabytes:,.0f} MB, {run.cpu_seconds:.0f} s CPU",
                f"`score`: {score.megabytes:,.0f} MB, {score.cpu_seconds:.0f} s CPU",
                f"{memory:.2f}× the memory, {time:.2f}× the CPU time",
                "no more",
                max(time, memory) <= 1,
            )
