"""Recognise a folder in which a log, and not the listing, says which files hold the rows."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fbetacut.io.storage.store import Entry, Store

DELTA, DELTA_LOG = "Delta", "_delta_log"

# What each format keeps in its table's folder. Delta goes first: it may publish Iceberg's too.
_MARKS = {
    DELTA: DELTA_LOG,
    "Iceberg": r"metadata/v?\d[^/]*\.metadata\.json(\.gz)?",
    "Hudi": r"\.hoodie",
    "Paimon": r"snapshot/(snapshot-\d+|LATEST)",
    "Lance": r"_versions/\d+\.manifest",
    "Spark Structured Streaming": "_spark_metadata",
    "Hive ACID": r"(base_\d{7}|(delete_)?delta_\d{7}_\d{7})(_\w+)?|_orc_acid_version",
    "DuckLake": r"ducklake-[0-9a-f-]+(-delete)?\.parquet",
}
_MARKED = {name: re.compile(rf"(?s)(.*?/|)(?:{mark})(?:/|$)") for name, mark in _MARKS.items()}
# Other folders have these names too, so their files decide.
_COMMON_NAMES = ("metadata", "snapshot", "_versions")
_OWN_NAMES = (DELTA_LOG, ".hoodie", "_spark_metadata")


@dataclass(frozen=True)
class Logged:
    """`folder` ends in a slash, or is empty at the top of an archive."""

    format: str
    folder: str

    def described(self, for_delta: str = "") -> str:
        export = "Export the table as Parquet, or as a Delta table."
        return (
            f"a table in the {self.format} format, whose files include deleted or unfinished rows "
            f"that only its log tells apart. {for_delta if self.format == DELTA else export}"
        )


def governing(marks: Iterable[str], files: Iterable[str]) -> Logged | None:
    """A table that holds one of the files. `marks` are the paths of whatever lies near them."""
    marks, files = [*marks], [*files]
    for name, marked in _MARKED.items():
        for folder in sorted({found[1] for found in map(marked.match, marks) if found})[::-1]:
            if any(file.startswith(folder) for file in files):
                return Logged(name, folder)
    return None


def around(store: Store, folder: str) -> Logged | None:
    """The table that this folder is, or lies in. Those above may be too large to list."""
    folder = store.real(folder)
    for parent in _upwards(folder):
        paths = (posixpath.join(parent, name) for name in (*_OWN_NAMES, *_COMMON_NAMES))
        found = (each for each in map(store.visible_entry, paths) if each and each.is_folder)
        if logged := governing([folder, *marks_among(store, found)], [f"{folder}/"]):
            return logged
    return None


def marks_among(store: Store, entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        yield entry.path
        if entry.is_folder and posixpath.basename(entry.path) in _COMMON_NAMES:
            yield from (each.path for each in store.visible_entries(entry.path).values())


def _upwards(path: str) -> Iterator[str]:
    while path.strip("/") and not path.endswith(":"):
        yield path
        path = posixpath.dirname(path)
