"""Read the files that a path stands for, one after another."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from fbetacut.core.findings import quoted
from fbetacut.core.spelling import match_names
from fbetacut.stores.filesystem import Files
from fbetacut.stores.tables.content import Content
from fbetacut.stores.tables.formats import read_content
from fbetacut.stores.tables.names import UNNAMED
from fbetacut.stores.tables.scan import Batch, Scan

_PARTITION = re.compile(r"(?:^|/)([^/=]+)=([^/]*)(?=/)")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_files(files: Files, scan: Scan) -> Iterator[Batch]:
    """Each part is detected by itself, and has to have the columns of the first."""
    parts, member = files.find()
    total, done = sum(part.size for part in parts), 0
    first: list[str] = []
    for part in parts:
        scan.file, scan.member = part.location, member
        scan.span = (done / total, (done + part.size) / total) if total else (0, 1)
        names: list[str] = []

        def advance(position: int, size: int = part.size) -> None:
            scan.progress = min(1, position / size) if size else None

        with files.open(part) as stream:
            content = Content(stream, part.name, advance, on_disk=part.is_on_disk)
            for batch in read_content(content, scan):
                batch = _as_part(batch, part.name, first, is_alone=len(parts) == 1)
                names = batch.rows.column_names
                yield batch
        if not names and len(parts) > 1:
            scan.note(f"{part.name} has no rows.", "warning")
        first, done = first or names, done + part.size
        differing = sorted(n for n in set(first) ^ set(names) if not n.startswith(UNNAMED))
        if names and differing:
            raise scan.refusal(
                f"it and the files before it differ in the columns {quoted(differing)}. Choose "
                "the parts of one table with a pattern such as part-*.csv."
            )


def _as_part(batch: Batch, name: str, first: list[str], *, is_alone: bool) -> Batch:
    """With the first part's spelling of the names, and a column for each key=value folder."""
    rows = batch.rows
    for key, value in _PARTITION.findall(name):
        if key not in rows.column_names:
            cell = pa.scalar(None if value == _NO_PARTITION else unquote(value), pa.large_string())
            rows = rows.append_column(key, pa.repeat(cell, len(rows)))
    if is_alone:
        return replace(batch, rows=rows)
    ours = {there: name for name, there in match_names(first, rows.column_names).items()}
    rows = rows.rename_columns([ours.get(there, there) for there in rows.column_names])
    bad_rows = tuple(replace(row, place=f"{name} {row.place}") for row in batch.bad_rows)
    return Batch(rows, f"{name} {batch.unit}", batch.numbers, bad_rows)
