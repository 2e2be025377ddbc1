"""Whether a file that is to be written would be read as part of a table."""

import calendar
import datetime as dt
import fnmatch
import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fbetacut.errors import InputError
from fbetacut.schemas.job_paths import JobPaths
from fbetacut.schemas.locations import SQL, fill_date, is_remote
from fbetacut.stores.paths import expand, is_bookkeeping

_TOKEN = re.compile(r"\{date(?:[+-]\d{1,4})?(?::[^}]+)?\}|\*\*/?|\[!?[^]/]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_ANY_DAY = dt.date(2000, 1, 1)
_DATE_WORDS = {
    "January": calendar.month_name[1:],
    "Jan": calendar.month_abbr[1:],
    "Saturday": calendar.day_name[:],
    "Sat": calendar.day_abbr[:],
}
_LOCAL = re.compile(r"^(?:file|local)://")
_WITHIN = "(?P<within>/.*)?"


def check_apart(file: str, job: JobPaths, date: dt.date) -> None:
    for name, table in job.inputs:
        if lands_in([file], table, date):
            raise InputError(
                f"{file} is also the input {table} (the setting {name}), or would be read as part "
                "of it. Write to a place that no run reads."
            )


def is_same_file(one: str, other: str) -> bool:
    """Also if neither exists yet."""
    one, other = (_LOCAL.sub("", each) for each in (one, other))
    if is_remote(one) or is_remote(other):
        return one == other
    try:
        return Path(one).samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def lands_in(files: Iterable[str], table: str, date: dt.date) -> bool:
    """Whether any does. `table` is a file, a folder or a pattern; with {date}, of every day."""
    if (table := _LOCAL.sub("", table)).startswith(SQL):
        return False
    names = {name for file in files for name in _names(_LOCAL.sub("", file))}
    for spelling in {table, table.rpartition("#")[0] or table}:  # with and without a sheet's name
        if is_remote(table):
            patterns = {_regex(spelling.rstrip("/")) + _WITHIN}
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


def _names(file: str) -> set[str]:
    """A link is read through, but it is the link itself that a new file replaces."""
    if is_remote(file):
        return {file}
    return {os.path.realpath(file), str(Path(os.path.realpath(Path(file).parent), Path(file).name))}


def _takes_in(pattern: str, name: str) -> bool:
    """A folder's reader passes over names such as _scores and .old."""
    found = re.fullmatch(pattern, name, re.DOTALL)
    return found is not None and not is_bookkeeping(found.groupdict().get("within") or "")


def _reached(table: Path) -> tuple[set[str], set[str]]:
    """The real paths of what a table holds now, and of the folders that its links lead to."""
    files, folders = {os.path.realpath(table)}, set()
    try:
        root, found = expand(table)
        for path in found:
            if root == table and is_bookkeeping(path.relative_to(root).as_posix()):
                continue
            files.add(real := os.path.realpath(path))
            if root == table and path.is_symlink() and path.is_dir():
                folders.add(real)
        if root == table:
            folders.add(os.path.realpath(table))
    except OSError:  # its reader will say so
        pass
    return files, folders


def _local_patterns(table: Path, date: dt.date) -> Iterator[str]:
    """Expressions for the real paths that the table would take in."""
    root = next(filter(os.path.exists, (table, *table.parents)))
    rest = "" if root == table else f"/{table.relative_to(root)}"
    is_pattern = re.search(r"[*?[]", rest) is not None  # whose matches are files, never folders
    within = "" if is_pattern else _WITHIN
    yield re.escape(os.path.realpath(root).rstrip("/")) + _regex(rest) + within
    if is_pattern:  # its folders may be links
        parents = str(Path(fill_date(rest[1:], date)).parent)
        for folder in glob.iglob(parents, root_dir=root, recursive=True):  # noqa: PTH207
            yield f"{re.escape(os.path.realpath(root / folder))}/{_regex(table.name)}"


def _regex(pattern: str) -> str:
    def any_word(found: re.Match[str]) -> str:
        return f"(?:{'|'.join(_DATE_WORDS[found[0]])})"

    def translate(found: re.Match[str]) -> str:
        if (token := found[0]).startswith("{date"):
            spelled = re.escape(fill_date(re.sub(r"^\{date[+-]\d+", "{date", token), _ANY_DAY))
            return re.sub(r"\d+", r"\\d+", re.sub("|".join(_DATE_WORDS), any_word, spelled))
        if token.startswith("["):
            return fnmatch.translate(token)[:-2]  # without its anchor at the end
        return _WILDCARDS.get(token) or re.escape(token)

    return _TOKEN.sub(translate, pattern)
