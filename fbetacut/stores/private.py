"""Make the folders that hold people's rows, so that other users cannot look into them."""

import stat
from contextlib import suppress
from pathlib import Path

OWNER_ONLY = 0o700


def make_private(folder: Path) -> Path:
    """For its owner alone, whatever the umask. A folder that exists keeps its permissions.

    A parent with the set-group-ID bit is how a team shares a folder, so there the group is let in.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    is_shared = folder.parent.stat().st_mode & stat.S_ISGID
    mode = OWNER_ONLY | (stat.S_ISGID | stat.S_IRWXG if is_shared else 0)
    try:
        folder.mkdir(mode)
    except FileExistsError:
        if not folder.is_dir():
            raise
    else:
        restrict(folder, mode)
    return folder


def shut_out_others(folder: Path) -> None:
    """A group that the folder was given to, by the set-group-ID bit, keeps what it may do."""
    mode = stat.S_IMODE(folder.stat().st_mode)
    restrict(folder, mode & ~stat.S_IRWXO if mode & stat.S_ISGID else OWNER_ONLY)


def restrict(path: Path, mode: int) -> None:
    with suppress(PermissionError):  # a volume that is root's, or a file system without modes
        path.chmod(mode)
