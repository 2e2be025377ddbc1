"""Which files a location stands for."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fbetacut.schemas.locations import SQL, is_remote

_TABLE = re.compile(
    r"(?i)\.(csv|tsv|psv|tab|parquet|pq|feather|arrow|jsonl?|ndjson|xls[xmb]?|ods|zip)"
    r"(\.(gz|bz2|xz|zst))?$"
)
# Hidden files, Spark's markers, Excel's locks and macOS's additions to archives.
_BOOKKEEPING = re.compile(r"(^|/)(\.|_[^/=]*(/|$)|~\$)")


def anchor(path: str, folder: Path) -> str:
    """An absolute path, so that it means the same in whichever process runs the flow."""
    if not path or path.startswith(SQL) or is_remote(path):
        return path
    return str(folder.absolute() / Path(path).expanduser())


def without_climbs(path: str) -> str:
    """The same place, named without `..` where all that comes before it is a folder."""
    folder, climb, rest = path.rpartition("/../")
    if not (climb and Path(path).is_absolute() and os.path.isdir(folder)):  # noqa: PTH112
        return path
    return str(Path(os.path.realpath(folder + climb), rest.lstrip("/")))


def expand(path: Path) -> tuple[Path, Iterator[Path]]:
    """A folder, and what the path stands for under it: all that it holds, or a pattern's matches.

    A file that exists is taken literally, whatever characters its name holds.
    """
    if path.is_dir():
        root, pattern = path, "**"
    elif path.exists():
        return path.parent, iter([path])
    else:
        root = next(folder for folder in path.parents if folder.is_dir())
        pattern = str(path.relative_to(root))
    return root, (root / name for name in glob.iglob(pattern, root_dir=root, recursive=True))  # noqa: PTH207


def real_paths(location: str) -> Iterator[Path]:
    """The location itself, then each of its matches, with all links followed."""
    yield Path(os.path.realpath(location))
    with suppress(OSError):  # its reader will say so
        yield from (Path(os.path.realpath(path)) for path in expand(Path(location))[1])


def short_name(location: str) -> str:
    if not location.startswith(SQL):
        return Path(location).name
    query = " ".join(location.split())
    return query if len(query) <= 60 else f"{query[:57]}..."


def table_files(names: Iterable[str]) -> list[str]:
    """Of a folder's or an archive's files, those that hold the table, and not its README."""
    visible = [name for name in names if not _BOOKKEEPING.search(name)]
    return [name for name in visible if _TABLE.search(name)] or visible


def is_bookkeeping(name: str) -> bool:
    return _BOOKKEEPING.search(name) is not None


def in_order(names: Iterable[str]) -> list[str]:
    """part-2 before part-10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))
