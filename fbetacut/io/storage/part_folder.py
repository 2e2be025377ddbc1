"""Replace a folder of Parquet parts, so that a reader gets all of the old rows or all of the new.

On disk a finished draft is renamed. An object store cannot do that, so there a file that no reader
can parse lies in the folder for as long as its parts are changing.
"""

import os
import re
import secrets
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fbetacut.core.base.findings import quoted
from fbetacut.errors import FbetacutError, InputError, ServiceError
from fbetacut.io.storage.store import TRIAL, Store, StoredFile
from fbetacut.schemas.settings.locations import part_name

_SUCCESS = "_SUCCESS"
_PART = re.compile(r"part-\d{6,}-[0-9a-f]{8}\.parquet")
# The last is what macOS leaves in any folder that somebody looks at.
_OURS = re.compile(
    rf"{_PART.pattern}|{TRIAL.pattern}|incomplete-[0-9a-f]{{8}}\.parquet|{_SUCCESS}|\.DS_Store"
)
# It begins as Parquet does, or a reader might take it for a text file with no rows.
_INCOMPLETE = b"PAR1\x15 This folder is being written. If its run has ended, run that again.\n"
_ABANDONED_SECONDS = 24 * 3600


def check_part_folder(store: Store) -> list[str]:
    """The addresses of the parts that it holds now. No setting lets other files be deleted."""
    if (entry := store.visible_entry(store.path)) and not entry.is_folder:
        raise InputError(f"{store.location} is a file, and no folder. Choose another name.")
    real = store.real(store.path)
    if store.is_local and (os.path.ismount(real) or real == os.path.realpath(Path.cwd())):
        raise InputError(f"{store.location} cannot be replaced. Name a new folder inside it.")
    store.check_writable(str(Path(real).parent) if store.is_local else store.path)
    names = _own_files(store)
    if not store.is_local:  # a trial's file is left where deleting is not allowed
        store.remove_all(map(store.at, filter(TRIAL.fullmatch, names)))
    return [store.address(store.at(name)) for name in filter(_PART.fullmatch, names)]


def replace_part_folder(store: Store, parts: Sequence[StoredFile]) -> None:
    token = secrets.token_hex(4)
    named = {part_name(number, token): part for number, part in enumerate(parts)}
    (_replace_on_disk if store.is_local else _replace_objects)(store, named, token)


def _own_files(store: Store) -> list[str]:
    entries = store.entries(store.path)
    if foreign := [n for n, each in entries.items() if each.is_folder or not _OURS.fullmatch(n)]:
        raise InputError(
            f"{store.location} holds {quoted(sorted(foreign))}, which fbetacut did not write, and "
            "a run replaces the whole folder. Name a new or empty one."
        )
    return sorted(entries)


def _replace_on_disk(store: Store, parts: dict[str, StoredFile], token: str) -> None:
    folder = Path(store.real(store.path))
    draft, old = (folder.with_name(f".{folder.name}.{token}.{end}") for end in ("part", "old"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(folder)
    try:
        store.write_all({str(draft / n): part for n, part in (parts | {_SUCCESS: b""}).items()})
        _own_files(store)
        while not _is_moved(draft, folder):  # another run may put its own there meanwhile
            shutil.rmtree(old, ignore_errors=True)
            with suppress(FileNotFoundError):
                shutil.copymode(folder, draft)
                folder.rename(old)
    finally:
        with suppress(OSError):  # works only if the new one did not arrive
            old.rename(folder)
        for left in (draft, old):
            shutil.rmtree(left, ignore_errors=True)


def _is_moved(draft: Path, folder: Path) -> bool:
    if folder.exists():
        return False
    try:
        draft.rename(folder)
    except OSError:
        if not folder.exists():
            raise
        return False
    return True


def _remove_abandoned(folder: Path) -> None:
    """By runs that were killed."""
    for left in folder.parent.iterdir():
        if re.fullmatch(rf"\.{re.escape(folder.name)}\.[0-9a-f]{{8}}\.(part|old)", left.name):
            with suppress(OSError):
                if time.time() - left.stat().st_ctime > _ABANDONED_SECONDS:
                    shutil.rmtree(left)


def _replace_objects(store: Store, parts: dict[str, StoredFile], token: str) -> None:
    old, marker = _own_files(store), f"incomplete-{token}.parquet"
    store.write(store.at(marker), _INCOMPLETE)
    try:
        store.remove(store.at(_SUCCESS))
        store.write_all({store.at(name): part for name, part in parts.items()})
    except BaseException:
        with suppress(FbetacutError):  # the marker then stays
            store.remove_all(map(store.at, parts))
            store.remove(store.at(marker))
            store.write_all({store.at(name): b"" for name in old if name == _SUCCESS})
        raise
    store.remove_all(map(store.at, old))
    if {*_own_files(store)} != {*parts, marker}:
        store.write(store.at(marker), _INCOMPLETE)
        raise ServiceError(
            f"Another run was writing {store.location} at the same time. Run this one again."
        )
    store.remove(store.at(marker))
    store.write(store.at(_SUCCESS), b"")
