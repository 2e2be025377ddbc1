"""Time the refusal of files far past each of the reader's limits.

    python -m benchmarks.reading_limits

Each file is read in a fresh process with capped memory and time.
Memory is the peak above that of the imports.
"""

import gzip
import json
import resource
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

from benchmarks.reading import peak_megabytes
from fbetacut.errors import InputError
from fbetacut.io.tables import read_table

MEGABYTE = b"0,0,0,1\n" * 2**17
MOST_BYTES, MOST_SECONDS = 4 * 2**30, 30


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


def one_long_text() -> pa.Table:
    text = pa.DictionaryArray.from_arrays(pa.array([0] * 4000, pa.int32()), ["x" * 2**20])
    return pa.table({"text": text})


def parquet_of_one_text(path: Path) -> None:
    pyarrow.parquet.write_table(one_long_text(), path, compression="zstd", store_schema=False)


def feather_of_one_text(path: Path) -> None:
    pyarrow.feather.write_feather(one_long_text(), path, compression="zstd")


def workbook_of_one_text(path: Path) -> None:
    """By hand, since openpyxl cuts a text at Excel's 32,767 characters."""
    openpyxl.Workbook().save(path)
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    rows = '<row><c t="s"><v>0</v></c></row>' * 4000
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{space}"><si><t>{"x" * 2**20}</t></si></sst>'
    parts["xl/worksheets/sheet1.xml"] = (
        f'<worksheet xmlns="{space}"><sheetData>{rows}</sheetData></worksheet>'
    )
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(
        "</Types>", f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        for name, text in parts.items():
            book.writestr(name, text)


def workbook_with_a_far_cell(path: Path) -> None:
    book = openpyxl.Workbook()
    for row in range(5000):
        book.active.append([row, 1])
    book.active["XFD3"] = "x"
    book.save(path)


def open_quote(megabytes: int, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines([b'a,b\n1,"0\n', *[b"1,0\n" * 2**18] * megabytes])


def stray_quotes(path: Path) -> None:
    path.write_bytes(b"a,b\n" + b'1,"x\n' * 2**21)


def sparse_records() -> list[dict[str, int]]:
    return [{"id": row, f"key{row % 19_000}": 1} for row in range(60_000)]


def sparse_json_lines(path: Path) -> None:
    path.write_text("\n".join(map(json.dumps, sparse_records())))


def sparse_json_array(path: Path) -> None:
    path.write_text(json.dumps(sparse_records()))


FILES: dict[str, Callable[[Path], None]] = {
    "A million columns": many_columns,
    "A line of 256 MB": long_line,
    "A gzip that unpacks to 10 GB": gzip_of_repeats,
    "A zip that unpacks to 500 MB": zip_of_repeats,
    "Parquet that unpacks to 500 MB": parquet_of_repeats,
    "A 1 MB text 4,000 times in Parquet's dictionary": parquet_of_one_text,
    "The same in Feather": feather_of_one_text,
    "The same in a workbook": workbook_of_one_text,
    "A workbook with a cell in its last column": workbook_with_a_far_cell,
    "An open quote before 8 MB of short lines": partial(open_quote, 8),
    "An open quote before 800 MB": partial(open_quote, 800),
    "Two million stray quotes": stray_quotes,
    "60,000 JSON lines with 19,000 different keys": sparse_json_lines,
    "The same as one array": sparse_json_array,
}


def refuse(path: Path) -> tuple[float, float]:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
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
