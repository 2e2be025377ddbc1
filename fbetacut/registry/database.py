"""The home's MLflow database: made and migrated whole or not at all, and mended when it moves."""

import os
import sqlite3
from contextlib import closing
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from fbetacut.errors import ServiceError
from fbetacut.io.atomic import replacing
from fbetacut.io.faults import SetupError
from fbetacut.io.home import Home, restrict, sqlite_url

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
        elif os.access(file, os.W_OK) and os.access(home.path, os.W_OK):
            with home.lock("mlflow"):
                if _is_older(file):
                    _migrate(file)
            _follow_move(file, home.artifacts.as_uri())
        elif _is_older(file):
            raise SetupError(
                f"{file} was written by an older MLflow, and is read-only, so it cannot be "
                "migrated. Allow writing, or use a copy of the home."
            )
    except sqlite3.DatabaseError as error:
        raise ServiceError(
            f"{file} cannot be used: {error}. Make room on its disk, or if it is damaged, restore "
            "it from a backup."
        ) from None


def _create(file: Path) -> None:
    """MLflow makes its tables in many steps, and can never open what an interruption leaves."""
    from mlflow import MlflowClient

    _remove_drafts(file)
    with replacing(file) as draft:
        MlflowClient(sqlite_url(draft))
        restrict(draft, 0o600)  # the home may be a folder that others can look into


def _is_older(file: Path) -> bool:
    """Than the installed MLflow, which would fail on a newer one with advice that is wrong."""
    from alembic.script import ScriptDirectory

    with closing(sqlite3.connect(file, timeout=_BUSY_SECONDS)) as database:
        found = {row[0] for row in database.execute("SELECT version_num FROM alembic_version")}
    scripts = ScriptDirectory(str(files("mlflow") / "store/db_migrations"))
    if found - {script.revision for script in scripts.walk_revisions()}:
        raise SetupError(
            f"{file} was written by a newer MLflow than {version('mlflow')}, the one installed "
            "here. Nothing is lost. Run: pip install --upgrade mlflow"
        )
    return found != set(scripts.get_heads())


def _migrate(file: Path) -> None:
    """MLflow's steps change a copy, which SQLite then writes back in one transaction."""
    from mlflow.db import commands
    from sqlalchemy.exc import DBAPIError

    _remove_drafts(file)
    (draft := file.with_name(f".{file.name}.migrating")).touch(0o600)
    try:
        with (
            closing(sqlite3.connect(file, timeout=_BUSY_SECONDS)) as database,
            closing(sqlite3.connect(draft)) as copy,
        ):
            # Held until it is closed, so that nobody writes what the copy would lack.
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            database.backup(copy)
            commands.main(["upgrade", sqlite_url(draft)], standalone_mode=False)
            copy.backup(database)
    except DBAPIError as error:
        raise sqlite3.DatabaseError(error.orig) from None
    finally:
        _remove_drafts(file)


def _remove_drafts(file: Path) -> None:
    for left in file.parent.glob(f".{file.name}.*"):
        left.unlink()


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
