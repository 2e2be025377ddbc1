"""CPU time and memory of `validate` and `train` as the columns grow tenfold.

Run `python -m benchmarks.width`. Start-up is what the same command takes on five columns.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

WIDTHS = (5, 200, 2000)


def write_table(path: Path, rows: int, columns: int, seed: int) -> None:
    """Of ten columns, one is a category, one counts, and one has gaps."""
    random = np.random.default_rng(seed)
    cells = random.normal(size=(columns, rows)).round(3)
    makers = {
        5: lambda x: np.where(x > 1, np.nan, x),
        7: lambda x: np.array(["low", "mid", "high"])[np.digitize(x, [-0.5, 0.5])],
        9: lambda x: np.exp(x).astype(int),
    }
    table = {f"x{n}": makers.get(n % 10, np.asarray)(x) for n, x in enumerate(cells)}
    table["target"] = (random.logistic(size=rows) < cells[:3].sum(axis=0) - 2).astype(int)
    pd.DataFrame(table).to_csv(path, index=False)


def measure(command: str, folder: Path) -> tuple[float, float]:
    """CPU seconds, servers included, and the largest process's peak in MB."""
    arguments = [command, "labeled.csv", "--pool", "pool.csv", "--target", "target"]
    environment = os.environ | {"FBETACUT_HOME": str(folder / "home"), "OMP_NUM_THREADS": "1"}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "fbetacut", *arguments],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
        )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit((folder / "log").read_text())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=1000)
    parser.add_argument("--pool", type=int, default=2000)
    parser.add_argument("--commands", nargs="+", default=["validate", "train"])
    options = parser.parse_args()
    print("| Command | CPU s: 5 columns | 200 | 2,000 | Growth beyond start-up | MB: 200 | 2,000 |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for command in options.commands:
        found = []
        for width in WIDTHS:
            with TemporaryDirectory() as scratch:
                write_table(Path(scratch, "labeled.csv"), options.labels, width, 0)
                write_table(Path(scratch, "pool.csv"), options.pool, width, 1)
                found.append(measure(command, Path(scratch)))
        (start, _), (narrow, narrow_mb), (wide, wide_mb) = found
        print(
            f"| `{command}` | {start:.1f} | {narrow:.1f} | {wide:.1f} | "
            f"{(wide - start) / (narrow - start):.1f}× | {narrow_mb:,.0f} | {wide_mb:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
