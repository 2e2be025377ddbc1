"""The decision record: a folder of Parquet files for each batch, added whole and never changed.

MODEL/BATCH/_batch.json is written last, and only what it lists belongs to the record.
"""

import datetime as dt
import json
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fbetacut.core.base.hashing import Hashes, HashSet, hash_text
from fbetacut.errors import InputError
from fbetacut.io.atomic import unwritable
from fbetacut.io.home import Home, make_private
from fbetacut.io.storage.patterns import match
from fbetacut.io.storage.store import Store, StoredFile, store_at
from fbetacut.schemas.settings.flows import RecordSettings
from fbetacut.schemas.settings.locations import without_file_protocol
from fbetacut.schemas.settings.sources import Storage
from fbetacut.schemas.tables.record import RECORD_FORMAT, Batch

_MANIFEST = "_batch.json"
_BATCH_NAME = "[0-9][0-9][0-9][0-9]-??-??-v*"
_DRAFT_SECONDS = 24 * 3600
_READERS = 8
_CATEGORY = pa.dictionary(pa.int32(), pa.large_string())

_Parts = dict[str, bytes | StoredFile]
# Parquet writes a column faster if it can have no gaps.
_FILLED = ("time", "score", "flag", "threshold", "version")


@dataclass(frozen=True)
class Record:
    folder: str
    storage: Storage

    @classmethod
    def of(cls, settings: RecordSettings) -> Self:
        root = without_file_protocol(settings.record_folder or str(Home.find().records))
        return cls(f"{root.rstrip('/')}/{settings.model}", settings.storage)

    def check_writable(self) -> None:
        self._store.check_writable(self._store.path)

    def add(self, batch: Batch, parts: Iterable[bytes | StoredFile]) -> bool:
        """False, and `parts` left unread, if the record has these decisions already."""
        if self._has(batch.name):
            return False
        add = self._add_locally if self._store.is_local else self._add_remotely
        named = dict(zip(batch.parts, parts, strict=True))
        return add(batch, named, batch.model_dump_json(indent=1).encode())

    def name_for(self, name: str) -> str:
        """Decisions that a later batch has overruled are news again, and get a name of their own.

        Otherwise versions 1, 2 and 1 on one day would leave version 2 with the last word.
        """
        if not self._has(name):
            return name
        day = self.batches(name[:10])
        same = [at for at, batch in enumerate(day) if f"{batch.name}-".startswith(f"{name}-")]
        if not same:  # deleted meanwhile
            return name
        last, *later = day[same[-1] :]
        if not later:
            return last.name
        ids = self.id_hashes(last)
        is_overruled = any(np.isin(self.id_hashes(batch), ids).any() for batch in later)
        return f"{name}-{len(same) + 1}" if is_overruled else last.name

    def batches(self, date: str = "") -> list[Batch]:
        """The oldest first."""
        names = [name for name in self._names(_MANIFEST) if name.startswith(date)]
        with ThreadPoolExecutor(_READERS) as pool:
            found = [*filter(None, pool.map(self._read_unless_gone, names))]
        return sorted(
            found, key=lambda batch: (batch.date, batch.written or batch.time, batch.name)
        )

    def require_batches(self) -> list[Batch]:
        if not (batches := self.batches()):
            raise InputError(
                f"There are no decisions in {self.folder}. `fbetacut score` records them when it "
                "has an id column; check --model, and record_folder."
            )
        return batches

    def some_ids(self, batch: Batch) -> list[str]:
        first = batch.model_copy(update={"parts": batch.parts[:1]})
        return self.read(first, ["id"])["id"].dropna()[:2].tolist()

    def id_hashes(self, batch: Batch) -> Hashes:
        """A part at a time, since the ids themselves may not fit into memory."""
        parts = (batch.model_copy(update={"parts": [part]}) for part in batch.parts)
        return np.concatenate([hash_text(self.read(part, ["id"])["id"].dropna()) for part in parts])

    def read(self, batch: Batch, columns: Sequence[str]) -> pd.DataFrame:
        """Those of the columns that the batch has."""
        frames = []
        for part in batch.parts:
            with self._open(f"{batch.name}/{part}") as stream:
                file = pq.ParquetFile(stream)
                present = [name for name in columns if name in file.schema_arrow.names]
                frames.append(file.read(present).to_pandas())
        return pd.concat(frames, ignore_index=True)

    def find(
        self, wanted: str, batches: Sequence[Batch], most: int
    ) -> list[tuple[Batch, dict[str, Any]]]:
        """The last decisions on this id. Only a part that holds it is read beyond its ids."""

        def search(batch: Batch, part: str) -> list[tuple[Batch, dict[str, Any]]]:
            with self._open(f"{batch.name}/{part}") as stream:
                file = pq.ParquetFile(stream)
                is_wanted = pc.equal(file.read(["id"])["id"], wanted)
                rows = (
                    file.read().filter(is_wanted).to_pylist() if pc.any(is_wanted).as_py() else []
                )
            return [(batch, row) for row in rows]

        left = [(batch, part) for batch in batches for part in batch.parts]
        found: list[tuple[Batch, dict[str, Any]]] = []
        with ThreadPoolExecutor(_READERS) as pool:
            while left and len(found) < most:
                searches = [pool.submit(search, *each) for each in left[-_READERS:]]
                found[:0] = (row for each in searches for row in each.result())
                del left[-_READERS:]
        return found[-most:]

    def rows_of(self, batch: Batch, wanted: HashSet) -> Iterator[pd.DataFrame]:
        """The entries of these ids, a part at a time."""
        for part in batch.parts:
            with self._open(f"{batch.name}/{part}") as stream:
                file = pq.ParquetFile(stream)
                is_wanted = wanted.holds(hash_text(file.read(["id"])["id"].to_pandas()))
                rows = file.read().filter(is_wanted).to_pandas() if is_wanted.any() else None
            if rows is not None:
                yield rows

    def make_folder(self) -> None:
        """On this machine it is private. An object store has no folders to make."""
        if self._store.is_local:
            folder, home = Path(self.folder), Home.find()
            if folder.parent == home.records:
                home.create()
            make_private(make_private(folder.parent) / folder.name)

    def forget(self, before: dt.date) -> int:
        """Delete the batches of earlier days, each leaving the record before its files go."""
        # By any file, since a killed run may have left parts without a manifest in an object store.
        old = [name for name in self._names("*") if name[:10] < str(before)]
        for name in old:
            if self._store.is_local:
                with self._writing(), suppress(FileNotFoundError):  # another run was quicker
                    shutil.rmtree(Path(self.folder, name).rename(self._new_draft()))
            else:
                self._store.remove(self._store.at(f"{name}/{_MANIFEST}"))
                self._store.remove(self._store.at(name))
        return len(old)

    @cached_property
    def _store(self) -> Store:
        return store_at(self.folder, self.storage)

    def _has(self, name: str) -> bool:
        return self._store.visible_entry(self._store.at(f"{name}/{_MANIFEST}")) is not None

    def _names(self, holding: str) -> set[str]:
        found = match(self._store, self._store.path, f"{_BATCH_NAME}/{holding}")
        return {Path(each.path).parent.name for each in found}

    def _add_remotely(self, batch: Batch, parts: _Parts, manifest: bytes) -> bool:
        folder = self._store.at(batch.name)
        self._store.write_all({f"{folder}/{file}": part for file, part in parts.items()})
        if self._has(batch.name):  # another run of this batch was quicker
            for file in {*batch.parts} - {*self._read_manifest(batch.name).parts}:
                self._store.remove(f"{folder}/{file}")
            return False
        self._store.write(f"{folder}/{_MANIFEST}", manifest)
        return True

    def _add_locally(self, batch: Batch, parts: _Parts, manifest: bytes) -> bool:
        draft, final = self._new_draft(), Path(self.folder, batch.name)
        with self._writing():
            self.make_folder()
            for left in Path(self.folder).glob(".draft-*"):  # by a run that was killed
                if time.time() - int(left.name.split("-")[1]) > _DRAFT_SECONDS:
                    shutil.rmtree(left, ignore_errors=True)
            try:
                files = parts | {_MANIFEST: manifest}
                self._store.write_all(
                    {str(draft.absolute() / n): each for n, each in files.items()}
                )
                draft.rename(final)
            except OSError:
                if not (final / _MANIFEST).exists():
                    raise
                return False  # another run of this batch was quicker
            finally:
                shutil.rmtree(draft, ignore_errors=True)
        return True

    def _new_draft(self) -> Path:
        return Path(self.folder, f".draft-{time.time():.0f}-{uuid4().hex}")

    def _read_unless_gone(self, name: str) -> Batch | None:
        """A scoring run may be deleting old batches meanwhile."""
        try:
            return self._read_manifest(name)
        except InputError:
            if self._has(name):
                raise
            return None

    def _read_manifest(self, name: str) -> Batch:
        with self._open(f"{name}/{_MANIFEST}") as stream:
            stored = json.load(stream)
            if stored["format"] <= RECORD_FORMAT:
                return Batch.model_validate(stored)
        raise InputError(f"{self.folder}/{name} was written by a newer fbetacut. Upgrade this one.")

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        location = f"{self.folder}/{name}"
        try:
            with self._store.open(self._store.at(name)) as stream:
                yield stream
        except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
            raise InputError(
                f"{location} of the decision record is missing or damaged ({error}). Restore it, "
                "or move that batch's folder away."
            ) from None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            remedy = "set record_folder to another place"
            raise unwritable(f"The decision record in {self.folder}", error, remedy) from None


def pack_part(rows: pa.Table) -> pa.Buffer:
    """Dictionaries and statistics of every column would take longer than scoring the rows did."""
    repeating = [f.name for f in rows.schema if pa.types.is_dictionary(f.type)]
    # One type in every part, so that a folder of them reads as one table.
    fields = [f.with_type(_CATEGORY) if f.name in repeating else f for f in rows.schema]
    fields = [f.with_nullable(f.name not in _FILLED) for f in fields]
    pq.write_table(
        rows.cast(pa.schema(fields, {"fbetacut.record_format": str(RECORD_FORMAT)})),
        sink := pa.BufferOutputStream(),
        compression="lz4",
        use_dictionary=repeating,
        write_statistics=False,
    )
    return sink.getvalue()


def with_flags(part: bytes, flags: Any) -> pa.Buffer:
    rows = pq.ParquetFile(pa.BufferReader(part)).read(use_threads=False)
    return pack_part(rows.set_column(rows.column_names.index("flag"), "flag", [flags]))
