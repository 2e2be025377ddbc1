"""A warm `fbetacut demo` beside bare_demo.py, in turns, each on embedded stores of its own.

Memory is the peak, over the run, of the sum over all its processes. Pages that they share count
once (PSS), where the system can say so.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from fbetacut.cli.main import QUIET_ENVIRONMENT
from fbetacut.conf import DEMO_JOB


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[str], folder: Path, env: dict[str, str]) -> Cost:
    start, cpu_before, peak = time.perf_counter(), _cpu_of_children(), 0
    with (folder / "log").open("w+") as log:
        process = psutil.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                sizes = [member.memory_full_info() for member in family]
                peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.4)
        if process.returncode:
            sys.exit((folder / "log").read_text())
    return Cost(time.perf_counter() - start, _cpu_of_children() - cpu_before, peak / 1e6)


def compare(repeats: int = 3) -> dict[str, Cost]:
    """Medians, after one run of each that creates its databases."""
    commands = {
        "fbetacut demo": [sys.executable, "-m", "fbetacut", "demo", "--force"],
        "bare script": [
            sys.executable,
            str(Path(__file__).absolute().with_name("bare_demo.py")),
            str(DEMO_JOB.parent / "adult"),
        ],
    }
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_"))}
    with TemporaryDirectory() as scratch:
        env = inherited | QUIET_ENVIRONMENT
        env |= {
            "FBETACUT_HOME": f"{scratch}/home",
            "PREFECT_HOME": f"{scratch}/prefect",
            "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
            "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
            "MLFLOW_TRACKING_URI": f"sqlite:///{scratch}/bare.db",
        }
        rounds = [
            {name: measure(command, Path(scratch), env) for name, command in commands.items()}
            for _ in range(repeats + 1)
        ][1:]
    return {
        name: Cost(
            *map(statistics.median, zip(*(vars(r[name]).values() for r in rounds), strict=True))
        )
        for name in commands
    }


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    costs = compare(parser.parse_args().repeats)
    for name, cost in costs.items():
        print(
            f"{name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s CPU, {cost.megabytes:.0f} MB"
        )
    ours, bare = costs.values()
    print(
        f"Ratio: {ours.seconds / bare.seconds:.2f}, CPU {ours.cpu_seconds / bare.cpu_seconds:.2f}"
    )


if __name__ == "__main__":
    main()
