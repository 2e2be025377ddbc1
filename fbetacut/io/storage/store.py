"""Files at an address, on this machine or in any store that fsspec knows.

A path is always taken literally here, and in fsspec's spelling: without protocol, host or account.
"""

import errno
import glob
import io
import os
import posixpath
import re
import secrets
import stat
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any

import fsspec

from fbetacut.core.base.extras import missing_extra
from fbetacut.errors import InputError
from fbetacut.io.atomic import replacing
from fbetacut.io.secrets import storage_secrets
from fbetacut.io.storage.client import S3, AccessError, client_options, sorting_faults
from fbetacut.schemas.settings.locations import is_chained, is_remote, without_file_protocol
from fbetacut.schemas.settings.sources import Storage, without_secret

# The name of the file with which `check_writable` tries a folder.
TRIAL = re.compile(r"\.fbetacut-[0-9a-f]{8}")
# Stands in for the :: of a file's name, at which fsspec would split the address.
_COLONS = "\0"
_REQUESTS_AT_ONCE = 8


@dataclass(frozen=True)
class Entry:
    """A pipe has no size, and neither has a download whose server gives none."""

    path: str
    size: int = 0
    is_folder: bool = False
    is_file: bool = False

    @classmethod
    def of(cls, path: str, info: dict[str, Any]) -> "Entry":
        is_file = info["type"] == "file"
        return cls(path, (info.get("size") or 0) * is_file, info["type"] == "directory", is_file)


@dataclass(frozen=True)
class StoredFile:
    """It is never changed in place, so on disk a link is as good as a copy."""

    store: "Store"
    path: str


def store_at(location: str, storage: Storage | None = None) -> "Store":
    if is_chained(location):
        raise InputError(
            "A chain of addresses (with ::) cannot be used. Give the file's own address, and a "
            "member of an archive after a #, as in s3://bucket/data.zip#train.csv."
        )
    if not is_remote(location := without_file_protocol(location)):
        return Disk(location, Storage())
    try:
        return Store(without_secret(location), storage or Storage())
    except ValueError as error:
        raise InputError(f"That store cannot be used: {error}.") from None


class Store:
    """Travels to the workers with its keys, since outside a task they cannot ask Prefect."""

    is_local = False

    def __init__(self, location: str, storage: Storage) -> None:
        self.location, self._storage = location, storage
        self._clients: dict[int, Any] = {}
        self._identity = secrets.token_hex(8)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_clients": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _clients=_clients_of_copies(state["_identity"]))

    @cached_property
    def path(self) -> str:
        path = self._connect()
        # On the web, a slash at the end may make another address.
        return path if "://" in path else path.rstrip("/") or "/"

    def at(self, name: str) -> str:
        return posixpath.join(self.path, name)

    def address(self, path: str) -> str:
        """As the user would write it."""
        shared = len(os.path.commonprefix([self.path, path]))  # noqa: RUF071
        own = self.location.rstrip("/").removesuffix(self.path[shared:].rstrip("/"))
        return own + "/" * (self.path == "/") + path[shared:]

    def real(self, path: str) -> str:
        return path

    def entry(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError), self._faults(path, may_lack=True):
            return Entry.of(path, self._client.info(path))
        return None

    def visible_entry(self, path: str) -> Entry | None:
        """Whoever may use a file need not be allowed to look around it."""
        with suppress(AccessError):
            return self.entry(path)
        return None

    def entries(self, folder: str) -> dict[str, Entry]:
        """By name. fsspec's own `find` and `glob` pass over a folder whose listing fails."""
        with suppress(FileNotFoundError), self._faults(folder, may_lack=True):
            infos = self._client.ls(folder, detail=True)
            listed = {each["name"].rstrip("/"): each for each in infos}
            listed.pop(folder.rstrip("/"), None)  # the object that marks a folder
            named = {posixpath.basename(path): info for path, info in listed.items()}
            return {n: Entry.of(posixpath.join(folder, n), info) for n, info in named.items()}
        return {}

    def visible_entries(self, folder: str) -> dict[str, Entry]:
        with suppress(AccessError):
            return self.entries(folder)
        return {}

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        with self._faults(path):
            remote = self._client.open(path, "rb")
        with remote:
            yield io.BufferedReader(_Download(remote, path, self))

    def read(self, path: str) -> bytes:
        with self._faults(path):
            return self._client.cat_file(path)

    def write(self, path: str, content: Any) -> None:
        """An object appears only once its upload is complete."""
        with self._faults(path):
            self._make_parent(path)
            self._client.pipe_file(path, bytes(content))

    def write_all(self, files: Mapping[str, bytes | StoredFile]) -> None:
        """Several at once."""

        def write(path: str) -> None:
            if isinstance(content := files[path], StoredFile):
                self._copy(path, content)
            else:
                self.write(path, content)

        _in_threads(write, files)

    def remove_all(self, files: Iterable[str]) -> None:
        def remove(path: str) -> None:
            with suppress(FileNotFoundError), self._faults(path, may_lack=True):
                self._client.rm_file(path)

        _in_threads(remove, files)

    def upload(self, file: Path, path: str) -> None:
        with self._faults(path):
            self._make_parent(path)
            self._client.put_file(str(file), path)

    def remove(self, path: str) -> None:
        """A file, or a folder with all that it holds."""
        if glob.has_magic(path) and (entry := self.entry(path)) and entry.is_folder:
            for each in self.entries(path).values():
                self.remove(each.path)
            return
        with suppress(FileNotFoundError), self._faults(path, may_lack=True):
            if glob.has_magic(path):  # which `rm` would take for a pattern
                self._client.rm_file(path)
            else:
                self._client.rm(path, recursive=True)

    def check_writable(self, folder: str) -> None:
        """Only a write shows the right to write. Its file is hidden, so no reader takes it in."""
        if bucket := folder.partition("/")[0]:
            with suppress(AccessError):
                if self.entry(bucket) is None:  # some stores would make one, for every typo
                    raise InputError(f"There is no bucket for {self.location}. Check its name.")
        self.write(trial := posixpath.join(folder, f".fbetacut-{secrets.token_hex(4)}"), b"")
        with suppress(AccessError), self._faults(trial):
            self._client.rm_file(trial)

    def _copy(self, path: str, file: StoredFile) -> None:
        """Within S3, the store does it and no byte passes through this process."""
        source = file.store
        in_s3 = self.location.startswith(S3) and source.location.startswith(S3)
        if not (in_s3 and self._storage == source._storage):
            self.write(path, source.read(file.path))
            return
        with self._faults(path):
            self._client.cp_file(file.path, path)

    def _make_parent(self, path: str) -> None:
        if path.startswith("/"):  # a tree of real folders, where the others begin with a bucket
            self._client.makedirs(posixpath.dirname(path), exist_ok=True)

    @property
    def _client(self) -> Any:
        """Only fsspec's asynchronous clients may be shared by threads."""
        if not self._clients.keys() & {0, threading.get_ident()}:
            self._connect()
        return self._clients.get(0) or self._clients[threading.get_ident()]

    def _connect(self) -> str:
        address = self.location.replace("::", _COLONS)
        options = client_options(self.location, self._storage, self._secrets)
        with sorting_faults(self.location, self._secrets):
            try:
                client, path = fsspec.url_to_fs(address, **options)
            except ImportError as error:
                if self.location.startswith(S3):
                    raise missing_extra("s3", f"Reaching {self.location}") from None
                raise InputError(f"Reaching {self.location} needs a package: {error}.") from None
        self._clients[0 if client.async_impl else threading.get_ident()] = client
        return path.replace(_COLONS, "::")

    @cached_property
    def _secrets(self) -> dict[str, Any]:
        return storage_secrets(self._storage)

    def _faults(self, path: str, may_lack: bool = False) -> AbstractContextManager[None]:
        return sorting_faults(self.address(path), self._secrets, may_lack)


class Disk(Store):
    """A write raises OSError, since its remedy depends on what was being written."""

    is_local = True

    @cached_property
    def path(self) -> str:
        return str(Path(self.location).absolute())

    def address(self, path: str) -> str:
        return path

    def real(self, path: str) -> str:
        return os.path.realpath(path)

    def entries(self, folder: str) -> dict[str, Entry]:
        """fsspec's listing does not follow links."""
        entries = super().entries(folder)
        for name, entry in entries.items():
            if not (entry.is_file or entry.is_folder):
                with suppress(InputError):
                    entries[name] = self.entry(entry.path) or entry
        return entries

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        with self._faults(path):
            stream = Path(path).open("rb")  # noqa: SIM115
        with stream:
            yield stream

    def write(self, path: str, content: Any) -> None:
        with replacing(Path(path)) as draft:
            draft.write_bytes(content)

    def check_writable(self, folder: str) -> None:
        nearest = next(filter(os.path.exists, [Path(folder), *Path(folder).parents]))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(
                f"{self.location} cannot be written under {nearest}. Choose another place."
            )

    def _copy(self, path: str, file: StoredFile) -> None:
        if file.store.is_local:
            with suppress(OSError):  # it lies on another disk
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                if not _passes_on_rights(Path(path).parent):
                    Path(path).hardlink_to(file.path)
                    return
        super()._copy(path, file)

    @property
    def _client(self) -> Any:
        return fsspec.filesystem("file")

    @contextmanager
    def _faults(self, path: str, may_lack: bool = False) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if may_lack and error.errno in (errno.ENOENT, errno.ENOTDIR):
                raise FileNotFoundError(path) from None
            kind = AccessError if isinstance(error, PermissionError) else InputError
            raise kind(f"{path} cannot be opened: {error.strerror}.") from None


@lru_cache(maxsize=16)
def _clients_of_copies(identity: str) -> dict[int, Any]:
    """A worker gets a copy with each task, and a new client takes longer than a small task does."""
    return {}


def _passes_on_rights(folder: Path) -> bool:
    """A shared folder gives its group or its ACL to a new file, but not to a link."""
    has_acl = sys.platform == "linux" and "system.posix_acl_default" in os.listxattr(folder)
    return has_acl or bool(folder.stat().st_mode & stat.S_ISGID)


def _in_threads(function: Callable[[str], None], paths: Iterable[str]) -> None:
    """After a fault no more are begun, and none is still at work when this returns."""
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        list(pool.map(function, paths))


class _Download(io.RawIOBase):
    """Keeps a broken connection from being taken for a damaged file, or for its end."""

    def __init__(self, remote: Any, path: str, store: Store) -> None:
        self._remote, self._path, self._store = remote, path, store

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._remote.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._remote.seek(offset, whence)

    def tell(self) -> int:
        return self._remote.tell()

    def readinto(self, buffer: Any) -> int:
        with self._store._faults(self._path):
            data = self._remote.read(len(buffer))
            if not data and self.tell() < (getattr(self._remote, "size", None) or 0):
                raise ConnectionError("the download ended early")
        buffer[: len(data)] = data
        return len(data)
