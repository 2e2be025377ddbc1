"""Keep an encoder's vectors in the home, so that each text is encoded once."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fbetacut.core.text.vector_cache import Advance
from fbetacut.io.home import make_private

# Another layout would get another name.
_FILE = "vectors-1.db"
MOST_VECTORS = 2_000_000
_KEYS_A_QUERY = 900


@dataclass(frozen=True)
class VectorStore:
    """It only saves time, so one that cannot be used is passed over, as on another machine."""

    folder: Path
    progress: Callable[[], Advance] | None = None

    def __reduce__(self) -> tuple[type["VectorStore"], tuple[Path]]:
        """Progress goes to the run's log, for which a Dask worker would have to load Prefect."""
        return VectorStore, (self.folder,)

    def watch(self) -> Advance:
        return self.progress() if self.progress else lambda *_: None

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        with suppress(OSError, sqlite3.Error), self._connected() as database:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                marks = ",".join("?" * len(some := keys[start : start + _KEYS_A_QUERY]))
                query = f"SELECT key, vector FROM vectors WHERE key IN ({marks})"
                found.update(database.execute(query, some))
        return found

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        with suppress(OSError, sqlite3.Error), self._connected() as database, database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
            oldest = "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?"
            database.execute(oldest, [MOST_VECTORS])

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if not self.folder.parent.is_dir():
            raise FileNotFoundError(self.folder.parent)
        with closing(sqlite3.connect(make_private(self.folder) / _FILE, timeout=30)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
            yield database
