"""The folder that holds the embedded stores, which other users cannot look into."""

import json
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from filelock import FileLock, Timeout

from fbetacut.io.atomic import replacing, unwritable
from fbetacut.io.process_names import has_died, is_elsewhere, this_process

OWNER_ONLY = 0o700
PREFECT_PORT = 4200
MLFLOW_PORT = 5000
# A worker starts each run in a temporary folder, where a home would go with the run.
DEPLOYED_FROM = "FBETACUT_DEPLOYED_FROM"
STORES = (
    "mlflow.db*",
    "artifacts",
    "prefect",
    "records",
    "vectors",
    "work",
    "logs",
    "servers.json",
    "*.lock",
)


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


def sqlite_url(file: Path, driver: str = "sqlite") -> str:
    from sqlalchemy import URL  # slow, and not every command needs it

    return URL.create(driver, database=str(file)).render_as_string()


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def find(cls) -> Self:
        """FBETACUT_HOME, else the nearest .fbetacut from here upwards, else a new one here."""
        if chosen := os.environ.get("FBETACUT_HOME") or os.environ.get(DEPLOYED_FROM):
            return cls(Path(chosen).expanduser().absolute())
        candidates = [folder / ".fbetacut" for folder in (Path.cwd(), *Path.cwd().parents)]
        return cls(next((path for path in candidates if path.is_dir()), candidates[0]))

    def create(self) -> Self:
        try:
            self.path.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
            # The user may have named a folder of their own, whose files git and other people
            # should go on seeing. Then only what we keep in it is private.
            if not any(self.path.iterdir()):
                shut_out_others(self.path)
                (self.path / ".gitignore").write_text("*\n")
            for folder in (self.prefect, self.logs, self.artifacts, self.records):
                make_private(folder)
            TemporaryFile(dir=self.path).close()
        except OSError as error:
            remedy = "set FBETACUT_HOME to another place"
            raise unwritable(f"The folder {self.path}", error, remedy) from None
        return self

    @property
    def mlflow_file(self) -> Path:
        return self.path / "mlflow.db"

    @property
    def mlflow_database(self) -> str:
        return sqlite_url(self.mlflow_file)

    @property
    def artifacts(self) -> Path:
        return self.path / "artifacts"

    @property
    def prefect(self) -> Path:
        return self.path / "prefect"

    @property
    def records(self) -> Path:
        return self.path / "records"

    @property
    def vectors(self) -> Path:
        return self.path / "vectors"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    def lock(self, name: str) -> FileLock:
        """Held through the operating system, so it cannot outlive its process."""
        return FileLock(self.path / f"{name}.lock")

    def announce(self, servers: dict[str, str]) -> None:
        with replacing(self.path / "servers.json") as draft:
            draft.write_text(json.dumps(servers | {"process": this_process()}))

    def running_server(self, name: str) -> str | None:
        """The address of a server that `fbetacut up` is running on this home."""
        if (address := (announced := self._announced()).get(name)) is None:
            return None
        # Whoever else looks holds the lock for a moment, so wait unless `up` is known to live.
        process = announced.get("process", "")
        seconds = 0.2 if is_elsewhere(process) or has_died(process) else 0
        try:
            with self.lock("serving").acquire(timeout=seconds):
                return None
        except Timeout:
            return address
        except OSError:  # a read-only home, on which no server can run
            return None

    def ui_address(self, name: str) -> str:
        """Where `fbetacut up` shows this store, or will: links are written while it is down."""
        port = PREFECT_PORT if name == "prefect" else MLFLOW_PORT
        return self._announced().get(name, f"http://127.0.0.1:{port}")

    def _announced(self) -> dict[str, str]:
        try:
            return json.loads((self.path / "servers.json").read_text())
        except OSError:
            return {}
