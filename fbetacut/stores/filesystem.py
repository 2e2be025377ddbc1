"""Find, read and write files, on this machine or in an object store."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from fbetacut.errors import InputError
from fbetacut.schemas.locations import is_remote
from fbetacut.schemas.sources import Storage
from fbetacut.stores.object_store import ObjectStore
from fbetacut.stores.paths import expand, in_order, is_bookkeeping, table_files


@dataclass(frozen=True)
class Part:
    """`name` is relative to the folder that the user named."""

    location: str
    name: str
    size: int
    is_on_disk: bool = False


@dataclass(frozen=True)
class Files:
    location: str
    storage: Storage

    def find(self) -> tuple[list[Part], str | None]:
        """The parts in order, and the sheet or archive member that follows a #."""
        path, _, member = self.location.rpartition("#")
        if parts := self._parts(self.location):
            return parts, None
        if path and member and (parts := self._parts(path)):
            return parts, member
        if not is_remote(self.location) and os.path.isdir(self.location):  # noqa: PTH112
            raise InputError(f"The folder {self.location} holds no files. Check the export.")
        raise InputError(f"There is no file {self.location}. Check the path.")

    @contextmanager
    def open(self, part: Part) -> Iterator[IO[bytes]]:
        if is_remote(part.location):
            with self._store.open(part.location) as remote:
                yield io.BufferedReader(remote)
            return
        try:
            stream = Path(part.location).open("rb")  # noqa: SIM115
        except OSError as error:
            raise InputError(f"{part.location} cannot be opened: {error.strerror}.") from None
        with stream, _unchanging(stream, part):
            yield stream

    @cached_property
    def _store(self) -> ObjectStore:
        return ObjectStore(self.location, self.storage)

    def _parts(self, location: str) -> list[Part]:
        if is_remote(location):
            root, sizes, is_folder = self._store.listing(location)
        else:
            try:
                root, sizes, is_folder = _local_listing(Path(location).absolute())
            except OSError as error:
                raise InputError(f"{location} cannot be opened: {error.strerror}.") from None
        names = table_files(sizes) if is_folder else list(sizes)
        if len(names) > 1:
            names = [name for name in names if not is_bookkeeping(name)] or names
        return [
            Part(f"{root}/{name}", name, sizes[name], not is_remote(root) and sizes[name] > 0)
            for name in in_order(names)
        ]


@contextmanager
def _unchanging(stream: IO[bytes], part: Part) -> Iterator[None]:
    """A file that is renamed over stays whole for us; one that is written in place does not."""
    before = os.fstat(stream.fileno())

    def check() -> None:
        now = os.fstat(stream.fileno())
        if part.is_on_disk and (now.st_size, now.st_mtime_ns) != (part.size, before.st_mtime_ns):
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


def _local_listing(path: Path) -> tuple[str, dict[str, int], bool]:
    if path.exists() and not (path.is_dir() or path.is_file()):  # a pipe
        return str(path.parent).rstrip("/"), {path.name: 0}, False
    root, found = expand(path)
    sizes = {
        file.relative_to(root).as_posix(): file.stat().st_size for file in found if file.is_file()
    }
    return str(root).rstrip("/"), sizes, root == path
