"""Find and open the files of a table, on this machine or in an object store."""

import glob
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO

from fbetacut.errors import InputError
from fbetacut.io.storage import table_logs
from fbetacut.io.storage.paths import in_order, is_bookkeeping, may_be_table, table_files
from fbetacut.io.storage.patterns import EVERYTHING, match, split_pattern
from fbetacut.io.storage.store import Entry, Store, store_at
from fbetacut.schemas.settings.sources import Storage


class NoFilesError(InputError):
    pass


@dataclass(frozen=True)
class Part:
    """`path` is the store's, and `name` is relative to the folder that the user named."""

    location: str
    path: str
    name: str
    size: int
    is_on_disk: bool = False


@dataclass(frozen=True)
class Plain:
    """The parts in order, and the sheet or archive member that follows a #.

    `doubtful` are a folder's text files that lie among tables with a clearer name.
    """

    parts: list[Part]
    member: str | None
    doubtful: list[Part] = field(default_factory=list)


@dataclass(frozen=True)
class InDelta:
    """Those live files of the table in `folder` that lie under `within` and match `pattern`."""

    folder: str
    within: str
    pattern: str


@dataclass(frozen=True)
class Files:
    location: str
    storage: Storage

    @cached_property
    def store(self) -> Store:
        return store_at(self.location, self.storage)

    def find(self) -> Plain | InDelta:
        whole = self.store.path
        path, _, member = whole.rpartition("#")
        is_fragment = member and path and "://" in path  # which no web server gets to see
        if not is_fragment and (found := self._find(whole, None)):
            return found
        if path and member and isinstance(found := self._find(path, member), Plain):
            return found
        if (entry := self.store.visible_entry(whole)) and entry.is_folder:
            raise NoFilesError(f"The folder {self.location} holds no files. Check the export.")
        raise NoFilesError(f"There is no file {self.location}. Check the path.")

    def part(self, folder: str, name: str, size: int) -> Part:
        path = posixpath.join(folder, name)
        return Part(self.store.address(path), path, name, size, self.store.is_local and size > 0)

    @contextmanager
    def open(self, part: Part) -> Iterator[IO[bytes]]:
        with self.store.open(part.path) as stream, _unchanging(stream, part):
            yield stream

    def _find(self, path: str, member: str | None) -> Plain | InDelta | None:
        store = self.store
        # A store may refuse a question about a name that it lacks, as a pattern's would be.
        is_plain = "://" in path or not (glob.has_magic(path) or "#" in path)
        entry = store.entry(path) if is_plain else store.visible_entry(path)
        if entry and not entry.is_folder:
            folder, slash, name = path.rpartition("/")
            return Plain([self.part(folder + slash, name, entry.size)], member)
        folder, pattern = (path, EVERYTHING) if entry else split_pattern(store, path)
        if not pattern:
            return None
        if logged := table_logs.around(store, folder):
            within = f"{store.real(folder)}/".removeprefix(logged.folder)
            if not is_bookkeeping(within):  # such as _scores, which no log lists
                if logged.format != table_logs.DELTA:
                    raise InputError(f"{self.location} belongs to {logged.described()}")
                return InDelta(logged.folder, within, pattern)
        parts, doubtful = self._parts(folder, pattern, is_whole=entry is not None)
        return Plain(parts, member, doubtful) if parts else None

    def _parts(self, folder: str, pattern: str, is_whole: bool) -> tuple[list[Part], list[Part]]:
        found = match(self.store, folder, pattern, seen := list[Entry]())
        sizes = {e.path.removeprefix(folder).lstrip("/"): e.size for e in found if e.is_file}
        names = table_files(sizes) if is_whole else list(sizes)
        if len(names) > 1:
            names = [name for name in names if not is_bookkeeping(name)] or names
        parts = [self.part(folder, name, sizes[name]) for name in in_order(names)]
        marks = table_logs.marks_among(self.store, seen)
        if logged := table_logs.governing(marks, [part.path for part in parts]):
            raise InputError(
                f"{self.location} takes in {self.store.address(logged.folder)}, "
                + logged.described("Name that folder alone, or a pattern that leaves it out.")
            )
        others = in_order(filter(may_be_table, sizes.keys() - names))
        return parts, [self.part(folder, name, sizes[name]) for name in others]


@contextmanager
def _unchanging(stream: IO[bytes], part: Part) -> Iterator[None]:
    """A file that is renamed over stays whole for us; one that is written in place does not."""
    if not part.is_on_disk:
        yield
        return
    before = os.fstat(stream.fileno())

    def check() -> None:
        now = os.fstat(stream.fileno())
        if (now.st_size, now.st_mtime_ns) != (part.size, before.st_mtime_ns):
            raise InputError(
                f"{part.location} changed while it was read. Run this again once it is complete, "
                "and have its writer use another name until then."
            ) from None

    try:
        yield
    except Exception:
        check()  # the change is then the real cause
        raise
    check()
