"""The folder in which a run keeps its partitions and finished parts. Every worker must see it."""

import hashlib
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa
from filelock import FileLock, Timeout

from fbetacut.errors import InputError, ServiceError
from fbetacut.io.home import Home, make_private
from fbetacut.io.storage.store import Store, StoredFile, store_at
from fbetacut.schemas.settings.locations import is_remote, without_file_protocol
from fbetacut.schemas.settings.sources import Storage

_KEPT_DAYS = 7
_NAME_DIGITS = 16


@dataclass(frozen=True)
class Workspace:
    """A file appears whole or not at all. None is a pickle, since others may write here too."""

    folder: str
    storage: Storage

    def write(self, name: str, content: bytes | pa.Buffer) -> None:
        try:
            self._store.write(self._store.at(name), content)
        except OSError as error:
            raise _unwritable(self.folder, error) from None

    def read(self, name: str) -> bytes:
        try:
            return self._store.read(self._store.at(name))
        except InputError:
            if self._store.entry(self._store.at(name)):
                raise
            raise InputError(
                f"{self.folder}/{name} was removed in mid-run. Run the job again."
            ) from None

    def file(self, name: str) -> StoredFile:
        return StoredFile(self._store, self._store.at(name))

    def exists(self, name: str) -> bool:
        return self._store.visible_entry(self._store.at(name)) is not None

    def read_rows(self, name: str) -> pa.Table:
        return pa.ipc.open_stream(self.read(name)).read_all()

    @cached_property
    def _store(self) -> Store:
        return store_at(self.folder, self.storage)


def pack_rows(frame: pd.DataFrame, notes: Mapping[str, str] | None = None) -> pa.Buffer:
    """For `Workspace.write`. The notes come back in the schema's metadata."""
    rows = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    rows = rows.replace_schema_metadata(rows.schema.metadata | dict(notes or {}))
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), rows.schema, options=options) as writer:
        writer.write_table(rows)
    return sink.getvalue()


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:_NAME_DIGITS]


def check_work_folder(root: str, storage: Storage) -> None:
    store = store_at(root, storage)
    store.check_writable(store.path)


@contextmanager
def open_workspace(
    root: str | None, storage: Storage, key: str, run: str, *, may_stay: bool = True
) -> Iterator[Workspace]:
    """The same `key` gets the same folder again. Only a fault that may pass leaves it behind.

    No lock guards an object store, so there runs with one key are kept apart if `run` differs.
    """
    root = root and without_file_protocol(root)
    is_local = root and not is_remote(root)
    local = Path(str(root)).absolute() if is_local else Home.find().create().path / "work"
    with ExitStack() as held:
        try:
            _sweep(local)
            mine = held.enter_context(_claim(local, key))
        except OSError as error:
            raise _unwritable(str(local), error) from None
        folder = str(mine)
        if root and is_remote(root):
            folder = f"{root.rstrip('/')}/fbetacut-{short_hash(mine.name + run)}"
        try:
            yield Workspace(folder, storage)
        except InputError:
            _remove(mine, folder, storage)
            raise
        except BaseException:
            if not may_stay:
                _remove(mine, folder, storage)
            raise
        _remove(mine, folder, storage)


@contextmanager
def _claim(root: Path, key: str) -> Iterator[Path]:
    """A second run with this key takes a folder of its own, so that neither clears the other's."""
    while True:
        folder = make_private(make_private(root) / f"fbetacut-{short_hash(key)}")
        try:
            lock = FileLock(folder / "lock").acquire(blocking=False)
        except Timeout:
            key += " again"
            continue
        with lock:
            yield folder
        return


def _sweep(root: Path) -> None:
    """Remove what interrupted runs have left, once nobody is likely to resume them."""
    for folder in root.glob("fbetacut-" + "[0-9a-f]" * _NAME_DIGITS):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_DAYS * 86_400:
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder)


def _remove(local: Path, folder: str, storage: Storage) -> None:
    with suppress(OSError, InputError, ServiceError):  # the run's outcome matters more
        # Renamed first: another run may claim the name at once, and must not resume half a folder.
        shutil.rmtree(local.rename(local.with_name(f"fbetacut-{secrets.token_hex(8)}")))
        if is_remote(folder):
            store = store_at(folder, storage)
            store.remove(store.path)


def _unwritable(folder: str, error: OSError) -> ServiceError:
    return ServiceError(
        f"The work folder {folder} cannot be written: {error.strerror or error}. Make room, or "
        "set work_folder to another place."
    )
