"""Time the refusal of files far past each of the reader's limits.

    python -m benchmarks.reading_limits

Each file is read in a fresh process. Memory is the peak above that of the imports.
"""

import gzip
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet

from benchmarks.reading import peak_megabytes
from fbetacut.errors import InputError
from fbetacut.stores.tables import read_table

MEGABYTE = b"0,0,0,1\n" * 2**17


def many_columns(path: Path) -> None:
    path.write_bytes((b"1," * 1_000_000 + b"1\n") * 50)


def long_line(path: Path) -> None:
    path.write_bytes(b"a,b\n1," + b"x" * 2**28)


def gzip_of_repeats(path: Path) -> None:
    path.write_bytes(gzip.compress(MEGABYTE) * 10_000)


def zip_of_repeats(path: Path) -> None:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("t", "w") as file,
    ):
        for _ in range(500):
            file.write(MEGABYTE)


def parquet_of_repeats(path: Path) -> None:
    rows = pa.table({"text": ["x" * 2**20] * 10})
    options = {"compression": "zstd", "use_dictionary": False}
    with pyarrow.parquet.ParquetWriter(path, rows.schema, **options) as writer:
        for _ in range(50):
            writer.write_table(rows)


FILES: dict[str, Callable[[Path], None]] = {
    "A million columns": many_columns,
    "A line of 256 MB": long_line,
    "A gzip that unpacks to 10 GB": gzip_of_repeats,
    "A zip that unpacks to 500 MB": zip_of_repeats,
    "Parquet that unpacks to 500 MB": parquet_of_repeats,
}


def refuse(path: Path) -> tuple[float, float]:
    cpu, before = time.process_time(), peak_megabytes()
    try:
        read_table(str(path))
    except InputError as error:
        if "limit" in str(error):
            return time.process_time() - cpu, peak_megabytes() - before
    raise RuntimeError(f"{path} was not refused for passing a limit.")


def main() -> None:
    print("| File | CPU s | MB |\n|---|---|---|")
    for name, write in FILES.items():
        # A child inherits its parent's peak, so the writing has a process of its own too.
        apart = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
        with TemporaryDirectory() as folder, apart:
            apart.submit(write, path := Path(folder, "table")).result()
            cpu, memory = apart.submit(refuse, path).result()
        print(f"| {name} | {cpu:.2f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
