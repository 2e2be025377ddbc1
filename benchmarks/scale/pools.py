"""`train` and `score` on a pool, and on one ten times as long."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet

from benchmarks.scale import tables
from benchmarks.scale.commands import Outcome, fbetacut, train_arguments
from benchmarks.scale.timing import Line

# The first run also creates the stores and fills the compiler's cache, and is not counted.
WARM_UP_ROWS = 500_000


def csv_pools(rows: int) -> Iterator[Line]:
    return pools(rows, "CSV")


def pools(rows: int, kind: str = "Parquet") -> Iterator[Line]:
    with TemporaryDirectory() as scratch:
        pool = Path(scratch, f"pool.{kind.lower()}")
        _, small, large = (_run(pool, n) for n in (WARM_UP_ROWS, rows // 10, rows))
    for command in ("train", "score"):
        short, long = small[command], large[command]
        growth, slowdown = long.megabytes / short.megabytes, long.cpu_seconds / short.cpu_seconds
        yield Line(
            f"`{command}` on {rows:,} rows of {kind}",
            _shown(long),
            f"{rows // 10:,} rows: {_shown(short)}",
            f"{growth:.2f}× the memory, {slowdown:.1f}× the CPU time",
            "within 25%, under 1.5 GB, linear",
            max(growth, 1 / growth) <= 1.25 and long.megabytes < 1500 and slowdown <= 10,
        )


def _run(pool: Path, rows: int) -> dict[str, Outcome]:
    folder = pool.parent
    tables.write_pool(pool, rows, tables.NARROW)
    arguments, model = train_arguments(folder, tables.NARROW), f"--model=rows-{rows}"
    train = fbetacut(folder, *arguments, f"--pool={pool.name}", model)
    score = fbetacut(folder, "score", pool.name, "--out=scores.parquet", model)
    written = pyarrow.parquet.read_metadata(folder / "scores.parquet").num_rows
    if (written, score.result["flagged"]) != (rows, train.result["metrics"]["pool_flagged"]):
        raise SystemExit(f"train and score disagree on {rows:,} rows: {score.result}")
    return {"train": train, "score": score}


def _shown(run: Outcome) -> str:
    return f"{run.megabytes:,.0f} MB, {run.seconds:.0f} s ({run.cpu_seconds:.0f} s CPU)"
