"""Measure the figures of docs/evidence/speed.md, or some of them.

    python -m benchmarks.scale [ROW ...]

All rows take about 30 minutes on two idle cores, and some GB in the temporary folder.
"""

import argparse
import os
import platform
from importlib import import_module

import psutil

# A row's module, and the option that it takes. Only the chosen rows' libraries are imported.
ROWS = {
    "start": ("start", None),
    "demo": ("warm_demo", None),
    "trees": ("scoring", "threads"),
    "recipe": ("scoring", "threads"),
    "one_row": ("scoring", None),
    "served": ("serving", None),
    "threshold": ("threshold", None),
    "pools": ("pools", "long_rows"),
    "csv_pools": ("pools", "pool_rows"),
    "select": ("selecting", "pool_rows"),
    "record": ("recording", "long_rows"),
    "serial": ("cluster", "long_rows"),
    "dask": ("cluster", "pool_rows"),
    "training": ("training", "labeled_rows"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--threads", type=int, default=1, help="for trees and recipe")
    parser.add_argument("--pool-rows", type=int, default=10**7, help="csv_pools, select, dask")
    parser.add_argument("--long-rows", type=int, default=2 * 10**7, help="pools, record, serial")
    parser.add_argument("--labeled-rows", type=int, default=10**6)
    options = vars(parser.parse_args())
    if unknown := set(options["rows"]) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)}")

    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}
    machine = f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB"
    load = f"load {psutil.getloadavg()[0]:.1f}"
    print(f"{platform.machine()}, {machine}, {load}, Python {platform.python_version()}\n")
    print("| Work | fbetacut | Beside | Result | Target | Met |\n" + "|---" * 6 + "|")
    for row in options["rows"] or ROWS:
        module, option = ROWS[row]
        measure = getattr(import_module(f"benchmarks.scale.{module}"), row)
        for line in measure(options[option]) if option else measure():
            print(line, flush=True)


if __name__ == "__main__":
    main()
