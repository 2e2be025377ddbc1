"""What the decision record adds to `fbetacut score`, and how long `explain` takes to find an id.

The rows are the demo's pool, repeated with new ids. Each time is that of the whole command.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.demo import Cost, measure
from fbetacut.conf import DEMO_JOB

PART_ROWS = 500_000


def write_rows(path: Path, rows: int) -> None:
    pool, random = pd.read_csv(DEMO_JOB.parent / "adult/pool.csv.gz"), np.random.default_rng(0)
    schema = pa.Schema.from_pandas(pool.assign(person="p"), preserve_index=False)
    with pq.ParquetWriter(path, schema) as writer:
        for start in range(0, rows, PART_ROWS):
            part = pool.iloc[random.integers(len(pool), size=PART_ROWS)]
            part = part.assign(person=[f"p{n:09}" for n in range(start, start + PART_ROWS)])
            writer.write_table(pa.Table.from_pandas(part, schema, preserve_index=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        env = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_"))}
        env["FBETACUT_HOME"] = f"{scratch}/home"

        def run(command: str) -> Cost:
            cost = measure([sys.executable, "-m", "fbetacut", *command.split()], folder, env)
            print(f"{command}: {cost}", flush=True)
            return cost

        write_rows(folder / "rows.parquet", rows)
        (folder / "off.yaml").write_text("record: {enabled: false}")
        run("demo")
        score = "score rows.parquet --out scores.parquet --model demo"
        without, recording = run(f"{score} --config off.yaml"), run(score)
        print(f"Recording adds {recording.seconds / without.seconds - 1:.0%}", end=", ")
        print(f"and {recording.cpu_seconds / without.cpu_seconds - 1:.0%} of CPU time")
        size = sum(file.stat().st_size for file in folder.glob("home/records/**/*.parquet"))
        print(f"{size / rows:.0f} bytes a decision")
        run(f"explain p{rows - 7:09} --model demo")


if __name__ == "__main__":
    main()
