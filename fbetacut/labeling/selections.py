"""The record of a model's selections, beside its decisions. None is ever changed or deleted.

Each is one Parquet file, ROUND-REQUEST.parquet, with its manifest in the schema's metadata. A
selection to measure has a second file, written first, with the chance of every id.
"""

import datetime as dt
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fbetacut.core.audit.sampled import Draw
from fbetacut.core.base.hashing import hash_text
from fbetacut.core.features.dates import day_number
from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.io.atomic import unwritable
from fbetacut.io.storage.store import Store, store_at
from fbetacut.schemas.settings.flows import RecordSettings
from fbetacut.schemas.tables.record import INPUT
from fbetacut.schemas.tables.selection import SELECTION_FORMAT, Chosen, Selection

_MANIFEST = b"fbetacut.selection"
_FILE = re.compile(r"\d+-[0-9a-f]+\.parquet")


@dataclass(frozen=True)
class Selections:
    record: Record

    @classmethod
    def of(cls, settings: RecordSettings) -> Self:
        return cls(Record.of(settings))

    @property
    def folder(self) -> str:
        """Readers of a folder of Parquet pass over a name that begins so."""
        return f"{self.record.folder}/_selections"

    def read(self) -> list[Chosen]:
        """The oldest first."""
        names = filter(_FILE.fullmatch, self._store.entries(self._store.path))
        return sorted(map(self._read, sorted(names)), key=lambda chosen: chosen.selection.round)

    def draws(
        self, since: dt.date, trained_after: Callable[[int], frozenset[int]]
    ) -> Iterator[Draw]:
        """Those to measure by. An id that had its label, or waited for it, has a chance of 1."""
        for chosen in self.read():
            if (selection := chosen.selection).purpose != "measure" or selection.date < since:
                continue
            with self._reading(name := f"{_name(selection)}.chances.parquet"):
                chances = self._table(name).to_pandas().set_index("key")["chance"].astype(float)
            drawn, learners = hash_text(chosen.draws["id"]), trained_after(selection.version or 0)
            yield Draw(day_number(selection.date), chances, drawn, learners)

    def add(self, chosen: Chosen, chances: pd.Series | None = None) -> None:
        name = _name(chosen.selection)
        rows = pa.Table.from_pandas(chosen.draws.join(chosen.rows.add_prefix(INPUT)), None, False)
        manifest = {_MANIFEST: chosen.selection.model_dump_json()}
        try:
            self.record.make_folder()
            if chances is not None:
                table = pa.table({"key": chances.index, "chance": chances.to_numpy("float32")})
                self._write(f"{name}.chances.parquet", table)
            self._write(
                f"{name}.parquet", rows.replace_schema_metadata(rows.schema.metadata | manifest)
            )
        except OSError as error:
            raise unwritable(self.folder, error, "set record_folder to another place") from None

    @cached_property
    def _store(self) -> Store:
        return store_at(self.folder, self.record.storage)

    def _write(self, name: str, rows: pa.Table) -> None:
        pq.write_table(
            rows, sink := pa.BufferOutputStream(), use_dictionary=False, row_group_size=250_000
        )
        self._store.write(self._store.at(name), sink.getvalue())

    def _table(self, name: str) -> pa.Table:
        return pq.read_table(pa.BufferReader(self._store.read(self._store.at(name))))

    def _read(self, name: str) -> Chosen:
        with self._reading(name):
            stored = json.loads((table := self._table(name)).schema.metadata[_MANIFEST])
            if stored["format"] <= SELECTION_FORMAT:
                frame = table.to_pandas()
                is_input = frame.columns.str.startswith(INPUT)
                rows = frame.loc[:, is_input].rename(columns=lambda n: n.removeprefix(INPUT))
                return Chosen(Selection.model_validate(stored), rows, frame.loc[:, ~is_input])
        raise InputError(f"{self.folder}/{name} was written by a newer fbetacut. Upgrade this one.")

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError, OSError, pa.ArrowException) as error:
            raise InputError(
                f"The selection {self.folder}/{name} is missing or damaged ({error}). Restore it, "
                "or move that round's files away."
            ) from None


def _name(selection: Selection) -> str:
    return f"{selection.round:04}-{selection.request}"
