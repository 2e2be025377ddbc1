"""Time the reader on a clean CSV beside `pyarrow.csv.read_csv`, at 100 MB and 1 GB.

    python benchmarks/reading.py [--megabytes 100 1000] [--repeats 3] [--quoted]

Ours leaves cells as text and Arrow's gives them types, so two more rows add the encoding of all
columns into the model's matrix: of the whole table, as training does, and of one chunk after
another. Each timing has a fresh process; the best of the repeats counts.
"""

import argparse
import os
import platform
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fbetacut.core.features.inference import infer_contract
from fbetacut.io.tables import open_table, read_table

BLOCK_ROWS = 50_000
PEER = "pyarrow.csv.read_csv"
WORK = (PEER, "read_table", "read_table and encode", "chunks of 100,000 rows, encoded")


def write_csv(path: Path, megabytes: int, *, quoted: bool) -> None:
    """An id, 12 decimals with gaps, 4 whole numbers, 3 categories and a date."""
    random = np.random.default_rng(0)
    decimals = random.lognormal(3, 1, (12, BLOCK_ROWS)).round(4)
    decimals[random.random(decimals.shape) < 0.03] = np.nan
    block = pd.DataFrame(
        {
            "id": [f"c{row:09d}" for row in range(BLOCK_ROWS)],
            **{f"x{i}": column for i, column in enumerate(decimals)},
            **{f"n{i}": random.integers(0, 10 ** (i + 1), BLOCK_ROWS) for i in range(4)},
            **{f"k{i}": random.choice(["basic", "plus", "pro"], BLOCK_ROWS) for i in range(3)},
            "day": (np.datetime64("2022-01-01") + random.integers(0, 999, BLOCK_ROWS)).astype(str),
        }
    )
    if quoted:
        block["k0"] += ", yearly"
    header, _, rows = block.to_csv(index=False).encode().partition(b"\n")
    with path.open("wb") as file:
        file.write(header + b"\n")
        while file.tell() < megabytes * 1e6:
            file.write(rows)


def measure(work: str, path: str) -> tuple[float, float, float, int]:
    """Wall and CPU seconds, peak memory in MB, and rows."""
    contract, _ = infer_contract(next(open_table(path).chunks(1)).frame)
    wall, cpu = time.perf_counter(), time.process_time()
    if work == PEER:
        rows = len(pyarrow.csv.read_csv(path))
    elif work == "read_table":
        rows = len(read_table(path).frame)
    elif work == "read_table and encode":
        rows = len(contract.encode(read_table(path).frame))
    else:
        chunks = open_table(path).chunks(100_000)
        rows = sum(len(contract.encode(chunk.frame)) for chunk in chunks)
    return time.perf_counter() - wall, time.process_time() - cpu, peak_megabytes(), rows


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if platform.system() == "Darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quoted", action="store_true", help="one column has to be quoted")
    arguments = parser.parse_args()
    machine = f"{platform.machine()}, {os.cpu_count()} cores, {pa.cpu_count()} threads"
    print(f"{machine}, pyarrow {pa.__version__}\n")
    print("| MB | Work | Wall s | CPU s | Wall ratio | CPU ratio | Peak MB |\n" + "|---" * 7 + "|")
    for megabytes in arguments.megabytes:
        runs: dict[str, list[tuple[float, float, float, int]]] = {work: [] for work in WORK}
        with TemporaryDirectory() as folder:
            write_csv(path := Path(folder, "table.csv"), megabytes, quoted=arguments.quoted)
            for work in WORK * arguments.repeats:
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    runs[work].append(process.submit(measure, work, str(path)).result())
        best = {work: np.min(timings, axis=0) for work, timings in runs.items()}
        for work, (wall, cpu, peak, rows) in best.items():
            if rows != best[PEER][3]:
                raise SystemExit(f"{work} read {rows} rows, and {PEER} {best[PEER][3]}.")
            ratios = f"{wall / best[PEER][0]:.2f} | {cpu / best[PEER][1]:.2f}"
            print(f"| {megabytes} | {work} | {wall:.2f} | {cpu:.2f} | {ratios} | {peak:.0f} |")


if __name__ == "__main__":
    main()
