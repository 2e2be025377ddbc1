"""The checks that a Dask worker makes of itself. An answer continues "The Dask worker ..."."""

from fbetacut import __version__
from fbetacut.io.storage.client import AccessError
from fbetacut.io.storage.store import Store, StoredFile

_SHARED = "a folder that every worker has under the same path, or an address such as s3://bucket"


def why_unready(version: str, token: StoredFile) -> str | None:
    """`token` is a file in the work folder."""
    if version != __version__:
        return f"has fbetacut {__version__}, and this machine {version}. Install the same on both."
    work = token.store
    try:
        if not work.entry(token.path):
            return f"cannot see the work folder {work.location}. Set work_folder to {_SHARED}/work."
        work.write(token.path, b"")
    except (AccessError, PermissionError):
        return f"may not use the work folder {work.location}. {_how_to_allow(work)}"
    return None


def why_unreadable(store: Store, path: str) -> str | None:
    try:
        if store.entry(path):
            return None
    except AccessError:
        return f"may not read {store.address(path)}. {_how_to_allow(store)}"
    return f"cannot see {store.address(path)}, which it must read itself. Move that to {_SHARED}."


def _how_to_allow(store: Store) -> str:
    if store.is_local:
        return "Run the workers as the same user as this command."
    return (
        "Keys in this machine's environment do not reach it. Give each worker keys with that "
        "right, or put them into a Prefect secret and name it in storage.secret."
    )
