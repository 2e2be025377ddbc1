"""Write a file whole or not at all."""

import errno
import glob
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fbetacut.errors import FbetacutError, InputError, ServiceError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_ABANDONED_SECONDS = 600


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft beside `path`, which takes its place once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # there is none yet, or the file system has no modes
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_abandoned_drafts(path: Path) -> None:
    """A killed writer leaves its draft behind, and a live one keeps touching it."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


def unwritable(what: str, error: OSError, elsewhere: str) -> FbetacutError:
    """A full disk is no bad input: it may pass, so the run's finished work is kept."""
    cause = f"{what} cannot be written: {error.strerror or error}."
    if error.errno in NO_ROOM:
        return ServiceError(f"{cause} Make room or allow writing, or {elsewhere}.")
    return InputError(f"{cause} Allow writing, or {elsewhere}.")
