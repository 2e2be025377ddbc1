"""The home's MLflow database: made whole or not at all, and mended when the home has moved."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from fbetacut.errors import ServiceError
from fbetacut.stores.atomic import replacing
from fbetacut.stores.home import Home
from fbetacut.stores.private import restrict

_BUSY_SECONDS = 20
_ARTIFACT_ADDRESSES = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def prepare_mlflow_store(home: Home) -> None:
    """A home that is read-only stays as it is, and can still be looked at."""
    file = home.mlflow_file
    try:
        if not file.exists():
            with home.create().lock("mlflow"):
                if not file.exists():
                    _create(file)
        elif os.access(file, os.W_OK):
            _follow_move(file, home.artifacts.as_uri())
    except sqlite3.DatabaseError as error:
        raise ServiceError(
            f"{file} cannot be used: {error}. Make room on its disk, or if it is damaged, restore "
            "it from a backup."
        ) from None


def _create(file: Path) -> None:
    """MLflow makes its tables in many steps, and can never open what an interruption leaves."""
    from mlflow import MlflowClient

    for left in file.parent.glob(f".{file.name}.*"):
        left.unlink()
    with replacing(file) as draft:
        MlflowClient(f"sqlite:///{draft}")
        restrict(draft, 0o600)  # the home may be a folder that others can look into


def _follow_move(file: Path, root: str) -> None:
    """MLflow stores absolute addresses, so a restored copy would go on using the original."""
    with closing(sqlite3.connect(file, timeout=_BUSY_SECONDS)) as database, database:
        for old in _artifact_roots(database) - {root}:
            for table, column in _ARTIFACT_ADDRESSES:
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": f"{old}/", "new": f"{root}/"},
                )


def _artifact_roots(database: sqlite3.Connection) -> set[str]:
    """A command names an experiment's folder after its name, and a server after its number."""
    roots = set()
    rows = database.execute("SELECT experiment_id, name, artifact_location FROM experiments")
    for number, name, location in rows:
        root, _, folder = (location or "").rpartition("/")
        is_ours = root.startswith("file:") and root.endswith("/artifacts")
        if is_ours and folder in (str(number), quote(name)):
            roots.add(root)
    return roots
