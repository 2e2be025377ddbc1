"""Tell a file's format by its first bytes, whatever its name says, and read it."""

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
from fbetacut.stores.tables import workbooks
from fbetacut.stores.tables.columnar import read_feather, read_parquet
from fbetacut.stores.tables.content import (
    ZIP,
    Content,
    check_archive,
    member_names,
    members,
    unpacked,
)
from fbetacut.stores.tables.delimited import read_delimited
from fbetacut.stores.tables.encoding import as_utf8, line_blocks
from fbetacut.stores.tables.json_rows import read_json_array, read_json_lines
from fbetacut.stores.tables.other_formats import refuse_other_formats
from fbetacut.stores.tables.parts import Parts
from fbetacut.stores.tables.scan import Batch, Scan
from fbetacut.stores.tables.sheets import read_sheets

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


def read_content(content: Content, scan: Scan) -> Iterator[Batch]:
    with refusing_damage(scan):
        yield from _read(content, scan, in_archive=False)


@contextmanager
def refusing_damage(scan: Scan) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, pa.ArrowException) as error:
        raise _damaged(error, scan) from None


def _read(content: Content, scan: Scan, *, in_archive: bool) -> Iterator[Batch]:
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


def _read_zip(file: IO[bytes], scan: Scan, *, in_archive: bool) -> Iterator[Batch]:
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
) -> Iterator[Batch]:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    try:
        yield from read_sheets(open_book(file), size, scan)
    except FbetacutError:
        raise
    except Exception as error:  # a broken workbook ends in whatever error its parser met
        raise _damaged(error, scan) from None


def _read_text(content: Content, scan: Scan) -> Iterator[Batch]:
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
