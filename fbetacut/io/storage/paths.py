"""Spell and compare the names of files, without looking into any store."""

import calendar
import datetime as dt
import fnmatch
import os
import re
from collections.abc import Iterable
from pathlib import Path

from fbetacut.schemas.settings.locations import SQL, fill_date, is_remote, without_file_protocol

_TABLE = re.compile(
    r"(?i)\.(csv|tsv|psv|tab|parquet|pq|feather|arrow|jsonl?|ndjson|xls[xmb]?|ods|zip)"
    r"(\.(gz|bz2|xz|zst))?$"
)
_PLAIN_TEXT = re.compile(r"(?i)\.(txt|text|dat|data)(\.(gz|bz2|xz|zst))?$")
_ABOUT = re.compile(r"(?i)(^|/)(read_?me|licen[cs]e)[^/]*$")
# Hidden files, Spark's markers, Excel's locks and macOS's additions to archives.
_BOOKKEEPING = re.compile(r"(^|/)(\.|_[^/=]*(/|$)|~\$)")
_TOKEN = re.compile(r"\{date(?:[+-]\d{1,4})?(?::[^}]+)?\}|\*\*/?|\[!?[^]/]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_ANY_DAY = dt.date(2000, 1, 1)
_DATE_WORDS = {
    "January": calendar.month_name[1:],
    "Jan": calendar.month_abbr[1:],
    "Saturday": calendar.day_name[:],
    "Sat": calendar.day_abbr[:],
}


def anchor(path: str, folder: Path) -> str:
    """An absolute path, so that it means the same in whichever process runs the flow."""
    path = without_file_protocol(path)
    if not path or path.startswith(SQL) or is_remote(path):
        return path
    return _ending_like(path, folder.absolute() / Path(path).expanduser())


def without_climbs(path: str) -> str:
    """The same place, named without `..` where all that comes before it is a folder."""
    folder, climb, rest = path.rpartition("/../")
    if not (climb and Path(path).is_absolute() and os.path.isdir(folder)):  # noqa: PTH112
        return path
    return _ending_like(path, Path(os.path.realpath(folder + climb), rest.lstrip("/")))


def _ending_like(given: str, path: Path) -> str:
    """A slash at the end asks for a folder of output, and `Path` drops it."""
    return f"{str(path).rstrip('/')}/" if given.endswith("/") else str(path)


def short_name(location: str) -> str:
    if not location.startswith(SQL):
        return Path(location).name
    query = " ".join(location.split())
    return query if len(query) <= 60 else f"{query[:57]}..."


def table_files(names: Iterable[str]) -> list[str]:
    """Of a folder's or an archive's files, those that hold the table, and not its README."""
    visible = [name for name in names if not _BOOKKEEPING.search(name)]
    return [name for name in visible if _TABLE.search(name)] or visible


def may_be_table(name: str) -> bool:
    """Plain text, whose name does not say whether it holds rows or prose."""
    return bool(_PLAIN_TEXT.search(name)) and not (_ABOUT.search(name) or is_bookkeeping(name))


def is_bookkeeping(name: str) -> bool:
    return _BOOKKEEPING.search(name) is not None


def in_order(names: Iterable[str]) -> list[str]:
    """part-2 before part-10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def pattern_regex(pattern: str) -> str:
    """What it could match, on any day. A name with brackets may also be meant as it stands."""

    def any_word(found: re.Match[str]) -> str:
        return f"(?:{'|'.join(_DATE_WORDS[found[0]])})"

    def translate(found: re.Match[str]) -> str:
        if (token := found[0]).startswith("{date"):
            spelled = re.escape(fill_date(re.sub(r"^\{date[+-]\d+", "{date", token), _ANY_DAY))
            return re.sub(r"\d+", r"\\d+", re.sub("|".join(_DATE_WORDS), any_word, spelled))
        if token.startswith("["):
            wild = fnmatch.translate(token)[:-2]  # without its anchor at the end
            return f"(?:{wild}|{re.escape(token)})"
        return _WILDCARDS.get(token) or re.escape(token)

    return _TOKEN.sub(translate, pattern)
