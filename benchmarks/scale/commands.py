"""Run `fbetacut` as a user does, in a folder and on embedded stores of its own."""

import json
import os
import resource
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import pyarrow.parquet

from benchmarks.scale import tables

LABELED_ROWS = 4000
# Scoring these takes a command's start-up, and next to nothing else.
SMALL_ROWS = 2000


@dataclass(frozen=True)
class Outcome:
    """All but `own_cpu_seconds` count Prefect's server too. `megabytes` is the sum's peak."""

    seconds: float
    cpu_seconds: float
    own_cpu_seconds: float
    megabytes: float
    result: dict[str, Any]


def fbetacut(folder: Path, *arguments: str) -> Outcome:
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_"))}
    env |= {"FBETACUT_HOME": str(folder / "home"), "PREFECT_HOME": str(folder / "prefect")}
    command = [sys.executable, "-m", "fbetacut", *arguments, "--json"]
    start, cpu_before, peak = time.perf_counter(), _cpu_of_children(), 0
    with (folder / "out").open("w") as out, (folder / "log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, env=env, stdout=out, stderr=log)
    ended = threading.Event()
    threading.Thread(target=_await, args=(process, ended), daemon=True).start()
    while not ended.wait(0.25):
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
    seconds, own = time.perf_counter() - start, sum(process.cpu_times()[:2])
    if process.wait():
        sys.exit((folder / "log").read_text())
    result = json.loads((folder / "out").read_text())
    return Outcome(seconds, _cpu_of_children() - cpu_before, own, peak / 1e6, result)


def _await(process: psutil.Popen, ended: threading.Event) -> None:
    """Leaves it unreaped, so that its own CPU time can still be read."""
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    ended.set()


def train_arguments(folder: Path, shape: tuple[int, int]) -> list[str]:
    """Writes the labeled table that they name."""
    pyarrow.parquet.write_table(tables.synthetic(LABELED_ROWS, shape), folder / "labeled.parquet")
    return ["train", "labeled.parquet", "--target", "y", "--id", "id"]


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
