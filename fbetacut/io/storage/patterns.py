"""What a folder or a pattern stands for. A name that exists is taken literally."""

import glob
import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePosixPath

from fbetacut.io.storage.store import Entry, Store

EVERYTHING = "**"


def split_pattern(store: Store, path: str) -> tuple[str, str]:
    """A folder, and the pattern under it. That is empty if the path holds no wildcard."""
    folder = path
    while glob.has_magic(folder) and "/" in folder:
        if store.visible_entry(folder := posixpath.dirname(folder)):
            break
    return folder, path.removeprefix(folder).strip("/")


def match(
    store: Store, folder: str, pattern: str, seen: list[Entry] | None = None
) -> Iterator[Entry]:
    """The files and folders that match. `seen` gathers all that lies along the way."""

    @cache
    def entries(path: str) -> dict[str, Entry]:
        found = store.entries(path)
        if seen is not None:
            seen.extend(found.values())
        return found | {"..": Entry(f"{path}/..", is_folder=True)}

    def walk(path: str, step: str, *rest: str) -> Iterator[Entry]:
        here = entries(path)
        fitting = [here[step]] if step in here else [here[n] for n in here if _fits(n, step)]
        if not rest:
            yield from fitting
            return
        folders = [each.path for each in fitting if each.is_folder]
        if step == EVERYTHING:
            yield from walk(path, *rest)
            # A link to a folder above would give the same files over and over.
            real = PurePosixPath(store.real(path))
            folders = [each for each in folders if not real.is_relative_to(store.real(each))]
            rest = (step, *rest)
        for each in folders:
            yield from walk(each, *rest)

    steps = pattern.split("/")
    return walk(folder, *steps, *["*"] * (steps[-1] == EVERYTHING))


def _fits(name: str, step: str) -> bool:
    """As in a shell, a hidden name needs its dot. A volume's lost+found is root's alone."""
    is_hidden = name in ("..", "lost+found") or (name.startswith(".") and step[:1] != ".")
    return not is_hidden and fnmatchcase(name, step)
