"""Whether a file that is to be written would replace a user's file, or be read as input."""

import csv
import datetime as dt
import glob
import io
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fbetacut.errors import InputError
from fbetacut.io.formulas import restore_text
from fbetacut.io.storage.paths import is_bookkeeping, pattern_regex
from fbetacut.io.storage.patterns import EVERYTHING, match, split_pattern
from fbetacut.io.storage.store import store_at
from fbetacut.io.storage.table_logs import DELTA_LOG
from fbetacut.schemas.settings.job import JobPaths
from fbetacut.schemas.settings.locations import (
    SQL,
    fill_date,
    is_remote,
    without_file_protocol,
    written_at,
)
from fbetacut.schemas.settings.sources import Storage
from fbetacut.schemas.tables.scores import REJECT_COLUMNS

_SAME_PROTOCOL = {"s3a": "s3", "gcs": "gs", "az": "abfs", "abfss": "abfs"}
_WITHIN = "(?P<within>/.*)?"
# Nothing may follow: a column that somebody has added, such as their verdicts, is their data.
_SCORES = re.compile(r"([^\0]*\0)?(rank\0)?score\0flag\0version(\0row)?((\0reason_\d+)+(\0why)?)?")
_HEAD_BYTES = 2**16


def check_apart(file: str, job: JobPaths, date: dt.date) -> None:
    for name, table in job.inputs:
        if lands_in(written_at(file), table, date):
            raise InputError(
                f"{file} is also the input {table} (the setting {name}), or would be read as part "
                "of it. Write to a place that no run reads."
            )


def is_same_file(one: str, other: str) -> bool:
    """Also if neither exists yet."""
    one, other = _plain(one), _plain(other)
    if is_remote(one) or is_remote(other):
        return one.rstrip("/") == other.rstrip("/")
    try:
        return Path(one).samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def lies_in(place: str, folder: str) -> bool:
    """Or is that folder, with links followed."""
    inner, outer = (
        (each if is_remote(each) else os.path.realpath(each)).rstrip("/") + "/"
        for each in (_plain(place), _plain(folder))
    )
    return inner.startswith(outer)


def lands_in(files: Iterable[str], table: str, date: dt.date) -> bool:
    """Whether any does. `table` is a file, a folder or a pattern; with {date}, of every day."""
    if (table := _plain(table)).startswith(SQL):
        return False
    names = {name for file in files for name in _names(_plain(file))}
    for spelling in {table, table.rpartition("#")[0] or table}:  # with and without a sheet's name
        if is_remote(table):
            patterns = {pattern_regex(spelling.rstrip("/")) + _WITHIN}
        else:
            path = Path(spelling).absolute()
            files_today, folders_today = _reached(Path(fill_date(str(path), date)))
            if names & files_today:
                return True
            patterns = {*_local_patterns(path, date)}
            patterns |= {re.escape(folder) + _WITHIN for folder in folders_today}
        if any(_takes_in(pattern, name) for pattern in patterns for name in names):
            return True
    return False


def real_paths(location: str) -> Iterator[Path]:
    """The location itself, then each of its matches, with all links followed."""
    yield Path(os.path.realpath(location))
    yield from (Path(os.path.realpath(path)) for path in _expand(Path(location).absolute()))


def _expand(path: Path) -> Iterator[Path]:
    """All that a folder holds, or a pattern's matches."""
    disk = store_at(str(path))
    if entry := disk.visible_entry(disk.path):
        folder, pattern = disk.path, EVERYTHING * entry.is_folder
    else:
        folder, pattern = split_pattern(disk, disk.path)
    if pattern:
        yield from (Path(each.path) for each in match(disk, folder, pattern))


def _plain(location: str) -> str:
    protocol, slashes, rest = without_file_protocol(location).partition("://")
    return (_SAME_PROTOCOL.get(protocol, protocol) if slashes else protocol) + slashes + rest


def _names(file: str) -> set[str]:
    """A link is read through, but it is the link itself that a new file replaces."""
    if is_remote(file):
        return {file}
    return {os.path.realpath(file), str(Path(os.path.realpath(Path(file).parent), Path(file).name))}


def _takes_in(pattern: str, name: str) -> bool:
    """A folder's reader passes over names such as _scores and .old."""
    if (found := re.fullmatch(pattern, name, re.DOTALL)) is None:
        return False
    within = found.groupdict().get("within") or ""
    return within.startswith(f"/{DELTA_LOG}/") or not is_bookkeeping(within)


def _reached(table: Path) -> tuple[set[str], set[str]]:
    """The real paths of what a table holds now, and of the folders that its links lead to."""
    files, folders = {os.path.realpath(table)}, set()
    if is_folder := os.path.isdir(table):  # noqa: PTH112 (Path's raises where it may not look)
        folders.add(os.path.realpath(table))
    with suppress(InputError):  # its reader will say so
        for path in _expand(table):
            if is_folder and is_bookkeeping(path.relative_to(table).as_posix()):
                continue
            files.add(real := os.path.realpath(path))
            if is_folder and path.is_symlink() and path.is_dir():
                folders.add(real)
    return files, folders


def _local_patterns(table: Path, date: dt.date) -> Iterator[str]:
    """Expressions for the real paths that the table would take in."""
    root = next(filter(os.path.exists, (table, *table.parents)))
    rest = "" if root == table else f"/{table.relative_to(root)}"
    is_pattern = re.search(r"[*?[]", rest) is not None  # whose matches are files, never folders
    within = "" if is_pattern else _WITHIN
    yield re.escape(os.path.realpath(root).rstrip("/")) + pattern_regex(rest) + within
    if is_pattern:  # its folders may be links
        parents = str(Path(fill_date(rest[1:], date)).parent)
        for folder in glob.iglob(parents, root_dir=root, recursive=True):  # noqa: PTH207
            yield f"{re.escape(os.path.realpath(root / folder))}/{pattern_regex(table.name)}"


def is_own_output(location: str, storage: Storage, copied: Collection[str] = ()) -> bool:
    """An empty file, as `mktemp` leaves one, holds nothing to lose.

    `copied` are the user's columns that this run writes too, before the score.
    """
    store = store_at(location, storage)
    if store.is_local and not os.path.isfile(store.path):  # noqa: PTH113 (a pipe would block)
        return False
    try:
        with store.open(store.path) as stream:
            if not (head := stream.read(_HEAD_BYTES)):
                return True
            names = pq.read_schema(stream).names if head[:4] == b"PAR1" else _csv_names(head)
    except (OSError, ValueError, csv.Error, pa.ArrowException):
        return False
    is_rejects = tuple(names[: len(REJECT_COLUMNS)]) == REJECT_COLUMNS
    end = names.index("score") if "score" in names else 0
    ours = [name for name in names[:end] if restore_text(name) not in copied] + names[end:]
    return is_rejects or _SCORES.fullmatch("\0".join(ours)) is not None


def _csv_names(head: bytes) -> list[str]:
    text = io.StringIO(head.decode("utf-8-sig", "replace"), newline="")
    return next(csv.reader(text), [""])
