"""What small commands cost in CPU time, beside a process that only imports their libraries."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
import pyarrow.csv

from benchmarks.scale import tables
from benchmarks.scale.timing import Line

ROUNDS = 3
IMPORTS = "from prefect import flow, task; import mlflow, sklearn, lightgbm, pandera.pandas"
SCORE = "score pool.csv --out scores.csv"
TRAIN = "train labeled.csv --target y --id id --pool pool.csv"
# The work, its command, the exit status and the target. Each round has a day and a seed of its own.
_WITHOUT_SERVERS = [
    ("`score` of 2,000 rows, no server running", SCORE + " --date 2025-01-1{}", 0, 2),
    ("`train` on 500 labels, against a champion", TRAIN + " --seed 1{}", 0, 2.8),
    ("A wrong path", "score none.csv --out scores.csv", 2, 0.6),
    ("A wrong column", TRAIN + " --drop none", 2, 0.6),
    ("A wrong setting", TRAIN + " --beta none", 2, 0.6),
    (
        "A column that only the model in the registry misses",
        "score few.csv --out few.parquet",
        2,
        0.6,
    ),
]


def start() -> Iterator[Line]:
    with TemporaryDirectory() as name:
        _write_tables(folder := Path(name))
        for warming in (TRAIN, SCORE):  # makes the stores, and caches the bytecode
            _fbetacut(folder, warming)
        imports, seconds = [], [list[float]() for _ in _WITHOUT_SERVERS]
        for turn in range(ROUNDS):
            imports.append(_cpu_seconds(folder, ["-c", IMPORTS]))
            for own, (_, command, status, _) in zip(seconds, _WITHOUT_SERVERS, strict=True):
                own.append(_fbetacut(folder, command.format(turn), status))
        for own, (work, _, _, target) in zip(seconds, _WITHOUT_SERVERS, strict=True):
            yield _line(work, own, imports, target)
        yield from _beside_up(folder)


def _beside_up(folder: Path) -> Iterator[Line]:
    imports, own, served = [], [], []
    with _up(folder) as servers:
        _fbetacut(folder, SCORE)  # a server's first answers are slow
        for turn in range(ROUNDS):
            imports.append(_cpu_seconds(folder, ["-c", IMPORTS]))
            before = _spent(servers)
            own.append(_fbetacut(folder, f"{SCORE} --date 2025-02-1{turn}"))
            time.sleep(1.5)  # Prefect stores task states once a second
            served.append(_spent(servers) - before)
    yield _line("`score` of 2,000 rows while `up` runs", own, imports, 1.2)
    yield _line("What the servers of `up` spend meanwhile", served, imports)


def _line(work: str, ours: list[float], imports: list[float], target: float | None = None) -> Line:
    ratio = median(ours) / median(imports)
    cells = (
        f"{median(ours):.1f} s CPU",
        f"the imports: {median(imports):.1f} s CPU",
        f"{ratio:.2f}×",
    )
    return Line(work, *cells, f"{target}×", ratio <= target) if target else Line(work, *cells)


def _write_tables(folder: Path) -> None:
    pool = tables.synthetic(2000, tables.WIDE, seed=1, first_id=500).drop_columns("y")
    pyarrow.csv.write_csv(tables.synthetic(500, tables.WIDE), folder / "labeled.csv")
    pyarrow.csv.write_csv(pool, folder / "pool.csv")
    pyarrow.csv.write_csv(pool.drop_columns("x0"), folder / "few.csv")


def _environment(folder: Path) -> dict[str, str]:
    hidden = ("PREFECT_", "MLFLOW_", "FBETACUT_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(hidden)} | {
        "FBETACUT_HOME": str(folder / "home"),
        "PREFECT_HOME": str(folder / "prefect"),
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "1",
    }


def _fbetacut(folder: Path, command: str, status: int = 0) -> float:
    return _cpu_seconds(folder, ["-m", "fbetacut", *command.split()], status)


def _cpu_seconds(folder: Path, arguments: list[str], status: int = 0) -> float:
    """Of the process, and of all that it has started and waited for."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command, env = [sys.executable, *arguments], _environment(folder)
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@contextmanager
def _up(folder: Path) -> Iterator[list[psutil.Process]]:
    command = [sys.executable, "-m", "fbetacut", "up", "--prefect-port", "0", "--mlflow-port", "0"]
    with (log := folder / "up.log").open("w") as output:
        up = psutil.Popen(
            command, cwd=folder, env=_environment(folder), stdout=output, stderr=output
        )
    try:
        while "Ready." not in log.read_text():
            if up.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.2)
        yield [up, *up.children(recursive=True)]
    finally:
        if up.poll() is None:
            up.terminate()
        up.wait()


def _spent(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)
