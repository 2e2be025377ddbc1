"""Tell a file's format by its first bytes, whatever its name says, and read or refuse it."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

import pyarrow as pa

from fbetacut.errors import FbetacutError
from fbetacut.io.tables import workbooks
from fbetacut.io.tables.columnar import read_feather, read_parquet
from fbetacut.io.tables.content import (
    ZIP,
    Content,
    check_archive,
    line_blocks,
    member_names,
    members,
    unpacked,
)
from fbetacut.io.tables.delimited import read_delimited
from fbetacut.io.tables.encoding import as_utf8
from fbetacut.io.tables.json_rows import read_json_array, read_json_lines
from fbetacut.io.tables.parts import Parts
from fbetacut.io.tables.scan import RowBlock, Scan
from fbetacut.io.tables.workbooks import read_sheets

# Room for the comments that some text formats begin with.
_JUDGED_BYTES = 2**18
_PAIR = rb"[ \t]+(?:0|[1-9]\d*):[-+.\deE]+"
_SQL_COMMENTS = rb"(?:\s|--[^\n]*|/\*.*?\*/;?)*+"
_SQL_START = (
    rb"(?:create|drop) (?:table|database|schema) |insert into |pragma \w+=|use \[|set [@\w]+ ?="
    rb"|(?:begin|start)(?: transaction)?;\s+(?:create|drop|insert) "
)
# Where a signature could be the start of a column's name, a byte that no text holds must follow.
_FILES = {
    rb"%PDF": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"\{\\rtf": "an RTF document",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"(?i:(?:\s|%[^\n]*)*+@relation\s)": "an ARFF file",
    rb"(?:#[^\n]*\n|[-+]?\d+ ?\r?\n)*+[-+]?\d[-+.,\de]*(?: qid:\d+)?"
    rb"(?:(?:%b){2}|%b\s+[-+]?\d[.\d]*%b)" % (_PAIR, _PAIR, _PAIR): "a LIBSVM (SVMlight) file",
    rb"%%MatrixMarket": "a Matrix Market file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "a SAS file",
    rb"\$FL[23]@|.{0,500}SPSS PORT FILE": "an SPSS file",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n": "an R data file (RDS or RData)",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"\x89HDF\r\n": "an HDF5 file",
    rb"CDF[\x01\x02\x05]\0": "a NetCDF file",
    rb"\x93NUMPY": "a NumPy file",
    rb"Obj\x01.*avro\.": "an Avro file",
    rb"ORC.{0,100}\0": "an ORC file",
    rb"\xff{4}..\0\0": "in Arrow's stream format",
    rb"FEA1.{0,100}\0": "in Feather's first format",
    rb"[\x03\x04\x30-\x32\x83\x8b\xf5].[\x01-\x0c][\x01-\x1f].{8}\0\0.{28}\0[A-Z]": "a dBase file",
    rb"\0\x01\0\0Standard (?:Jet|ACE) DB": "an Access database",
    rb".{8}DUCK.\0": "a DuckDB database",
    rb"SQLite format": "an SQLite database, which takes a query",
    rb"PGDMP[\x01-\x08]|[-\s]*(?:MySQL|MariaDB|PostgreSQL database) dump": "an SQL dump",
    rb"(?i:%b(?:%b))" % (_SQL_COMMENTS, _SQL_START): "an SQL dump",
    rb"(?i:\s*<(?:!doctype|html|\?xml|table))": "a web page or XML",
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself",
}
_ARCHIVES = {
    rb".{257}ustar": "a tar archive",
    rb"7z\xbc\xaf\x27\x1c": "a 7z archive",
    rb"Rar!\x1a\x07": "a RAR archive",
    rb"\x04\x22\x4d\x18": "packed with LZ4",
    rb"\xff\x06\0\0sNaPpY|\x82SNAPPY\0": "packed with Snappy",
    rb"\x1f\x9d": "packed with compress (.Z)",
}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


def refuse_other_formats(start: bytes, scan: Scan) -> None:
    for formats, remedy in (
        (_ARCHIVES, "Unpack it first."),
        (_FILES, "Export the table as CSV, Excel or Parquet."),
    ):
        for signature, what in formats.items():
            if re.match(signature, start[:_JUDGED_BYTES], re.DOTALL):
                raise scan.refusal(f"it is {what}. {remedy}")


def read_content(content: Content, scan: Scan) -> Iterator[RowBlock]:
    with refusing_damage(scan):
        yield from _read(content, scan, in_archive=False)


@contextmanager
def refusing_damage(scan: Scan) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, pa.ArrowException) as error:
        raise _damaged(error, scan) from None


def _read(content: Content, scan: Scan, *, in_archive: bool) -> Iterator[RowBlock]:
    content = unpacked(content, scan)
    if not content.head.startswith((b"PAR1\x15", b"ARROW1\0", ZIP, _OLD_OFFICE)):
        yield from _read_text(content, scan)
        return
    with content.seekable(scan) as file:
        scan.progress = None
        if content.head.startswith(b"PAR1"):
            yield from read_parquet(file, content.position, scan)
        elif content.head.startswith(b"ARROW1"):
            yield from read_feather(file, content.position, scan)
        elif content.head.startswith(_OLD_OFFICE):
            yield from _read_workbook(workbooks.open_other, file, scan)
        else:
            yield from _read_zip(file, scan, in_archive=in_archive)


def _read_zip(file: IO[bytes], scan: Scan, *, in_archive: bool) -> Iterator[RowBlock]:
    archive = zipfile.ZipFile(file)
    check_archive(archive, scan)
    names = set(archive.namelist())
    if "xl/workbook.xml" in names:
        yield from _read_workbook(workbooks.open_xlsx, file, scan)
    elif "xl/workbook.bin" in names or {"mimetype", "content.xml"} <= names:
        yield from _read_workbook(workbooks.open_other, file, scan)
    elif in_archive:
        raise scan.refusal("it holds another zip archive. Unpack it first.")
    else:
        parts = Parts(member_names(archive, scan), scan)
        for member in members(archive, parts.names, scan):
            yield from parts.join(member.name, _read(member, scan, in_archive=True))


def _read_workbook(
    open_book: Callable[[IO[bytes]], list[workbooks.Sheet]], file: IO[bytes], scan: Scan
) -> Iterator[RowBlock]:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    try:
        yield from read_sheets(open_book(file), size, scan)
    except FbetacutError:
        raise
    except Exception as error:  # a broken workbook ends in whatever error its parser met
        raise _damaged(error, scan) from None


def _read_text(content: Content, scan: Scan) -> Iterator[RowBlock]:
    refuse_other_formats(content.head, scan)
    chunks = as_utf8(content.chunks(scan), scan)
    first = next(chunks, b"")
    refuse_other_formats(first, scan)  # more of it, and as text
    chunks = chain([first], chunks)
    if re.match(rb"\s*\[\s*[{\]]", first):
        yield from read_json_array(chunks, scan)
    elif re.match(rb'\s*\{\s*["}]', first) or content.name.lower().endswith((".jsonl", ".ndjson")):
        yield from read_json_lines(line_blocks(chunks, scan), scan)
    else:
        yield from read_delimited(line_blocks(chunks, scan), scan)


def _damaged(error: Exception, scan: Scan) -> Exception:
    cause = (str(error).splitlines() or [type(error).__name__])[0][:200].rstrip(".")
    return scan.refusal(f"it is damaged, cut off or locked ({cause}). Export or copy it again.")
