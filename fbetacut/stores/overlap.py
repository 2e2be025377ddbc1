"""Whether a file that is to be written would be read as part of a table."""

import datetime as dt
import fnmatch
import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from fbetacut.errors import InputError
from fbetacut.schemas.job_paths import JobPaths
from fbetacut.schemas.locations import SQL, fill_date, is_remote
from fbetacut.stores.paths import real_paths

_TOKEN = re.compile(r"\{date(?:[+-]\d{1,4})?(?::[^}]+)?\}|\*\*/?|\[!?[^]/]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_ANY_DAY = dt.date(2000, 1, 1)  # a Saturday
_LOCAL = re.compile(r"^(?:file|local)://")


def check_apart(file: str, job: JobPaths, date: dt.date) -> None:
    for name, table in job.inputs:
        if lands_in(file, table, date):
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


def lands_in(file: str, table: str, date: dt.date) -> bool:
    """`table` is a file, a folder or a pattern. With {date}, it is meant on every day."""
    file, table = (_LOCAL.sub("", each) for each in (file, table))
    if table.startswith(SQL) or is_remote(file) != is_remote(table):
        return False
    spellings = {table, table.rpartition("#")[0] or table}  # with and without a sheet's name
    if is_remote(file):
        return any(re.fullmatch(f"{_regex(each.rstrip('/'))}(/.*)?", file) for each in spellings)
    # A link is read through, but it is the link itself that a new file replaces.
    names = {os.path.realpath(file), f"{os.path.realpath(Path(file).parent)}/{Path(file).name}"}
    patterns = (found for each in spellings for found in _local_patterns(each, date))
    return any(re.fullmatch(pattern, name) for pattern in patterns for name in names)


def _local_patterns(table: str, date: dt.date) -> Iterator[str]:
    """Expressions for the real paths that the table takes in."""
    path = Path(table).absolute()
    root = next(filter(os.path.exists, (path, *path.parents)))
    rest = "" if root == path else f"/{path.relative_to(root)}"
    is_pattern = re.search(r"[*?[]", rest) is not None  # whose matches are files, never folders
    within = "" if is_pattern else "(/.*)?"
    yield re.escape(os.path.realpath(root).rstrip("/")) + _regex(rest) + within

    # What the table reaches today through links inside it.
    today = fill_date(str(path), date)
    for real in real_paths(today):
        yield re.escape(str(real)) + within
    if is_pattern:
        parents = str(Path(fill_date(rest[1:], date)).parent)
        for folder in glob.iglob(parents, root_dir=root, recursive=True):  # noqa: PTH207
            yield f"{re.escape(os.path.realpath(root / folder))}/{_regex(path.name)}"


def _regex(pattern: str) -> str:
    def translate(found: re.Match[str]) -> str:
        if (token := found[0]).startswith("{date"):
            spelled = re.escape(fill_date(re.sub(r"^\{date[+-]\d+", "{date", token), _ANY_DAY))
            return re.sub(r"\d+", r"\\d+", re.sub("January|Jan|Saturday|Sat", r"\\w+", spelled))
        if token.startswith("["):
            return fnmatch.translate(token)[:-2]  # without its anchor at the end
        return _WILDCARDS.get(token) or re.escape(token)

    return _TOKEN.sub(translate, pattern)
