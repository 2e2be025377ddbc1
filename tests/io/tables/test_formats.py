import bz2
import datetime as dt
import gzip
import io
import lzma
import sys
import tracemalloc
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlwt

from fbetacut.errors import InputError
from fbetacut.io.tables import sizes
from tests.reading import cells, read, said, write

HEADER = ["id", "postcode", "churn"]
ROWS = [[f"1234567890123456789{n}", f"0123{n}", "yes"] for n in range(6)]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
CSV = FRAME.to_csv(index=False).encode()


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(save):
    save(out := io.BytesIO())
    return out.getvalue()


def old_workbook():
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for r, row in enumerate([HEADER, *ROWS]):
        for c, cell in enumerate(row):
            sheet.write(r + 1, c + 1, cell)
    return saved(book.save)


FORMATS = {
    "csv": CSV,
    "csv.gz": gzip.compress(CSV),
    "csv.bz2": bz2.compress(CSV),
    "csv.xz": lzma.compress(CSV),
    "csv.zst": pa.compress(CSV, "zstd", asbytes=True),
    "zip": zipped({"out/t.csv": CSV, "__MACOSX/out/._t.csv": "x", "README.txt": "Hello"}),
    "parquet": FRAME.to_parquet(),
    "parquet.gz": gzip.compress(FRAME.to_parquet()),
    "feather": saved(FRAME.to_feather),
    "jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "json": FRAME.to_json(orient="records", indent=1).encode(),
    "xlsx": saved(workbook(Data=[HEADER, *ROWS]).save),
    "xls": old_workbook(),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_codes_and_long_ids_are_exact_in_every_format_whatever_its_name(suffix, tmp_path):
    for name in (f"t.{suffix}", "download"):
        assert cells(read(write(tmp_path / name, FORMATS[suffix]))) == [HEADER, *ROWS]


@pytest.mark.parametrize("suffix", [s for s in FORMATS if s not in ("csv", "jsonl")])
def test_a_file_that_is_cut_off_is_refused(suffix, tmp_path):
    data = FORMATS[suffix]
    with pytest.raises(InputError, match=rf"t\.{suffix}: it is (damaged|not valid JSON)"):
        read(write(tmp_path / f"t.{suffix}", data[: len(data) // 2]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "has no rows"),
        (b"a,b\n", "has no rows"),
        (b"%PDF-1.7\n", "it is a PDF"),
        (b"<!DOCTYPE html><title>Sign in</title>", "a web page"),
        (bytes(range(256)) * 20, "no table in a known format"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), r"'a.csv', 'b.csv'\. Name the table"),
        (zipped({"a.zip": FORMATS["zip"]}), "another zip"),
    ],
    ids=range(7),
)
def test_what_is_no_table_is_refused(data, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "t.csv", data))


def test_members_of_an_archive_can_be_named(tmp_path):
    path = write(tmp_path / "t.zip", zipped({"x/a.csv": CSV, "x/b.csv": CSV}))
    assert [len(read(f"{path}#{name}").frame) for name in ("b.csv", "*.csv")] == [6, 12]


def test_the_numbered_parts_of_an_archive_are_held_to_the_first(tmp_path):
    parts = {"p1.csv": "a,b\n1,2\n", "p2.csv": "B;A\n4;3\n", "p3.csv": "5,6\n"}
    table = read(write(tmp_path / "t.zip", zipped(parts)))
    assert cells(table) == [["a", "b"], ["1", "2"], ["3", "4"], ["5", "6"]]
    assert (table.locate(1), table.layout.has_header) == ("p2.csv line 2", True)
    with pytest.raises(InputError, match=r"p4\.csv and .* differ in the columns 'b', 'c'"):
        read(write(tmp_path / "t.zip", zipped(parts | {"p4.csv": "a,c\n1,2\n"})))


def test_the_sheet_is_found_or_named(tmp_path):
    notes = [["About"], ["churn", "Whether they left"]]
    offset = [["Customers"], [], *([None, *row] for row in [HEADER, *ROWS])]
    table = read(
        write(tmp_path / "t.xlsx", saved(workbook(Notes=notes, Data=offset).save)), "churn"
    )
    assert cells(table) == [HEADER, *ROWS]
    assert table.locate(0) == "row 4"
    assert "sheet 'Data'" in said(table)

    path = write(
        tmp_path / "t.xlsx", saved(workbook(A=[HEADER, *ROWS], B=[HEADER, *ROWS[:4]]).save)
    )
    with pytest.raises(InputError, match=r"'A', 'B' could each be the table.*read\.sheet"):
        read(path, "churn")
    assert len(read(path, sheet="b").frame) == len(read(f"{path}#B", sheet="A").frame) == 4
    with pytest.raises(InputError, match="no sheet 'C'"):
        read(path, sheet="C")


def test_cells_are_read_as_the_sheet_shows_them(tmp_path):
    book = workbook(Data=[["zip", "rate", "day", "n"], [1234, 0.143, dt.date(2024, 2, 1), 2.5]])
    book["Data"]["A2"].number_format, book["Data"]["B2"].number_format = "00000", "0.0%"
    table = read(write(tmp_path / "t.xlsx", saved(book.save)))
    assert cells(table)[1] == ["01234", "14.3%", pd.Timestamp(2024, 2, 1), 2.5]


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r'pip install "\.\[excel\]"'):
        read(write(tmp_path / "t.xlsx", FORMATS["xlsx"]))


def test_json_lines_with_gaps_mixed_types_and_nesting(tmp_path):
    lines = ['{"id": 9007199254740993, "a": {"b": 1}, "c": true}', "", "{", '{"id": 0.5, "c": 2}']
    table = read(write(tmp_path / "t.jsonl", "\n".join(lines)))
    assert cells(table) == [["id", "a.b", "c"], ["9007199254740993", 1, "true"], ["0.5", None, "2"]]
    assert "line 3 is no JSON object" in said(table)


def test_parquet_types_lose_nothing(tmp_path):
    columns = {
        "id": pa.array([2**63 - 1, None]),
        "key": pa.array([Decimal(10**25 + 1), None]),
        "price": pa.array([Decimal("0.10"), None]),
        "tags": pa.array([["a"], None]),
        "at": pa.array([dt.time(9, 30), None]),
    }
    pyarrow.parquet.write_table(pa.table(columns), path := tmp_path / "t.parquet")
    assert cells(read(path))[1:] == [
        [2**63 - 1, str(10**25 + 1), 0.1, '["a"]', "09:30:00"],
        [None] * 5,
    ]


def test_a_folder_of_parts_in_different_dialects(tmp_path):
    folder = tmp_path / "export [1]"
    write(folder / "day=2/part-10.csv", "B;A\n4;3\n")
    write(folder / "day=2/part-2.csv.gz", gzip.compress(b"a,b\n1,2\n"))
    write(folder / "day=3/part-1.parquet", pd.DataFrame({"a": [5.0], "b": [6]}).to_parquet())
    for name in ("_SUCCESS", ".part-2.csv.crc", "README.md", "_temporary/part-0.csv"):
        write(folder / name, "x")
    table = read(folder)
    assert cells(table) == [["a", "b", "day"], ["1", "2", "2"], ["3", "4", "2"], ["5", "6", "3"]]
    assert table.locate(1) == "day=2/part-10.csv line 2"
    assert len(read(folder / "day=2/part-*").frame) == 2

    write(folder / "day=4/part-1.csv", "a,c\n1,2\n")
    with pytest.raises(InputError, match=r"day=4/part-1\.csv: .* differ in the columns 'b', 'c'"):
        read(folder)
    with pytest.raises(InputError, match="There is no file"):
        read(folder / "*.tsv")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b",".join(b"c%d" % n for n in range(30_000)) + b"\n", "over 20,000 columns"),
        (lambda: b"a,b\n1," + b"x" * 2**26, "a line of over 8 MB"),
        (
            lambda: gzip.compress(b"a,b\n") + gzip.compress((b"0" * 99 + b",1\n") * 2**17) * 80,
            "unp",
        ),
        (lambda: zipped({"t.csv": b"0,1\n" * 2**24}), r"unpacks to over .*read\.max_unpacked_mb"),
    ],
    ids=["columns", "line", "gzip", "zip"],
)
def test_past_a_limit_the_refusal_takes_little_memory(make, message, tmp_path):
    path = write(tmp_path / "t.csv", make())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


def test_the_limit_on_unpacking_can_be_set(tmp_path):
    path = write(tmp_path / "t.gz", gzip.compress(b"a,b\n" + (b"x" * 999 + b",1\n") * 40_000))
    with pytest.raises(InputError, match="200 times its size"):
        read(path)
    assert len(read(path, max_unpacked_mb=50).frame) == 40_000


def test_a_table_that_would_not_fit_in_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sizes, "memory_budget", lambda: 100)
    with pytest.raises(InputError, match="GB of memory or more"):
        read(write(tmp_path / "t.csv", CSV))
