"""Run `fbetacut` as a user does, in a folder and on embedded stores of its own."""

import json
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import pyarrow.parquet

from benchmarks.scale import tables

LABELED_ROWS = 4000


@dataclass(frozen=True)
class Outcome:
    """`megabytes` is the peak of the sum over the command's processes, Prefect's server too."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    result: dict[str, Any]


def fbetacut(folder: Path, *arguments: str) -> Outcome:
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_"))}
    env |= {"FBETACUT_HOME": str(folder / "home"), "PREFECT_HOME": str(folder / "prefect")}
    command = [sys.executable, "-m", "fbetacut", *arguments, "--json"]
    start, cpu_before, peak = time.perf_counter(), _cpu_of_children(), 0
    with (folder / "out").open("w") as out, (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=out, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                head = psutil.Process(process.pid)
                family = [head, *head.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.1)
    if process.returncode:
        sys.exit((folder / "log").read_text())
    seconds, cpu_seconds = time.perf_counter() - start, _cpu_of_children() - cpu_before
    return Outcome(seconds, cpu_seconds, peak / 1e6, json.loads((folder / "out").read_text()))


def train_arguments(folder: Path, shape: tuple[int, int]) -> list[str]:
    """Writes the labeled table that they name."""
    pyarrow.parquet.write_table(tables.synthetic(LABELED_ROWS, shape), folder / "labeled.parquet")
    return ["train", "labeled.parquet", "--target", "y", "--id", "id"]


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
