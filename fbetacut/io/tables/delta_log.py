"""Ask `deltalake` what the latest version of a Delta table holds.

It is given a copy of the log. So one client, with one set of options, credentials and timeouts,
makes every request, and nothing in a log can send a request elsewhere.
"""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from fbetacut.core.base.extras import require
from fbetacut.core.base.findings import quoted
from fbetacut.errors import FbetacutError, InputError
from fbetacut.io.storage.files import Files, InDelta, Part
from fbetacut.io.storage.paths import is_bookkeeping, pattern_regex
from fbetacut.io.storage.patterns import EVERYTHING, match
from fbetacut.io.storage.store import Entry, Store
from fbetacut.io.storage.table_logs import DELTA_LOG

_KNOWN_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",  # which writers turn on for tables with no such column too
}
_EXPORT = "Export it as Parquet."


@dataclass(frozen=True)
class LiveFile:
    """`constants` are its partition values. `deleted` holds a bit for each row, compressed."""

    part: Part
    constants: dict[str, Any]
    deleted: bytes

    def is_deleted(self, rows: int) -> np.ndarray:
        bits = np.frombuffer(zlib.decompress(self.deleted) if self.deleted else b"", np.uint8)
        return np.unpackbits(np.pad(bits, (0, rows // 8 + 1)), count=rows).astype(bool)


@dataclass(frozen=True)
class Snapshot:
    """`is_mapped` is whether the files know the columns by other names."""

    table_id: str
    version: int
    schema: pa.Schema
    is_mapped: bool
    files: list[LiveFile]

    @property
    def identity(self) -> str:
        """Delta never changes a file, so this stands for the rows without their being read."""
        return json.dumps([self.table_id, self.version, [each.part.name for each in self.files]])


def read_snapshot(files: Files, place: InDelta) -> Snapshot:
    deltalake = require("deltalake", "delta", f"The Delta table {files.location}")
    with TemporaryDirectory() as copy:
        _copy(files.store, _current_log(files.store, place.folder), place.folder, copy)
        try:
            return _snapshot(deltalake.DeltaTable(copy), files, place, copy)
        except FbetacutError:
            raise
        except Exception as error:  # deltalake raises plain ones too
            if isinstance(error, OSError) and error.errno:  # of this machine's disk
                raise
            cause = " ".join(str(error).replace(copy, "").split())[:200]
            raise _refusal(files, f"has a log that cannot be read ({cause}). {_EXPORT}") from None


def _snapshot(table: Any, files: Files, place: InDelta, copy: str) -> Snapshot:
    metadata, schema = table.metadata(), pa.schema(table.schema().to_arrow())
    mapping = metadata.configuration.get("delta.columnMapping.mode", "none")
    unknown = {*(table.protocol().reader_features or ())} - _KNOWN_FEATURES
    if mapping not in ("none", "name"):
        unknown.add(f"columnMapping by {mapping}")
    if '"type":"variant"' in table.schema().to_json():
        unknown.add("variantType")
    if unknown:
        raise _refusal(files, f"uses {quoted(sorted(unknown))}, which cannot be read. {_EXPORT}")

    actions = pa.table(table.get_add_actions())
    wanted = {"path", "size_bytes", "modification_time", "partition", "deletion_vector"}
    actions = actions.select([name for name in actions.column_names if name in wanted])
    in_order = actions.sort_by([("modification_time", "ascending"), ("path", "ascending")])
    added = {unquote(each["path"]): each for each in in_order.to_pylist()}
    vectors = [each["deletion_vector"] for each in added.values() if each.get("deletion_vector")]
    if any(map(_is_outside, added)) or any(each["storageType"] == "p" for each in vectors):
        raise _refusal(
            files, f"names files outside its folder or hidden, as a shallow clone does. {_EXPORT}"
        )
    deleted = _deleted_rows(table, files.store, place.folder, copy) if vectors else {}
    live = [
        LiveFile(
            files.part(place.folder, name, added[name]["size_bytes"]),
            added[name].get("partition") or {},
            deleted[name] if added[name].get("deletion_vector") else b"",
        )
        for name in _chosen([*added], len(metadata.partition_columns), files, place)
    ]
    return Snapshot(str(metadata.id), table.version(), schema, mapping == "name", live)


def _chosen(names: list[str], partition_columns: int, files: Files, place: InDelta) -> list[str]:
    if (place.within, place.pattern) == ("", EVERYTHING):
        return names
    wanted = re.compile(re.escape(place.within) + pattern_regex(place.pattern), re.DOTALL)
    chosen = [*filter(wanted.fullmatch, names)]
    is_by_partition = all(
        ["=" in folder for folder in name.split("/")[:-1]] == [True] * partition_columns
        for name in names
    )
    if len(chosen) < len(names) and not is_by_partition:
        raise _refusal(files, "does not keep its rows in folders by partition. Name all of it.")
    return chosen


def _current_log(store: Store, folder: str) -> list[Entry]:
    """All from the last checkpoint on, which is written before the file that names it."""
    log = store.entries(folder + DELTA_LOG)
    first = ""
    if last := log.get("_last_checkpoint"):
        named = re.search(rb'"version"\s*:\s*(\d+)', store.read(last.path))
        version = named[1].decode().zfill(20) if named else "none"
        if any(name.startswith(f"{version}.checkpoint.") for name in log):
            first = version
    needed = [e for n, e in log.items() if re.match(r"\d{20}.*\.(json|parquet)$", n) and n >= first]
    sidecars = store.entries(log["_sidecars"].path).values() if "_sidecars" in log else []
    return [*needed, *sidecars]


def _deleted_rows(table: Any, store: Store, folder: str, copy: str) -> dict[str, bytes]:
    stored = (match(store, folder, f"{up}deletion_vector_*.bin") for up in ("", "*/"))
    _copy(store, (each for found in stored for each in found), folder, copy)
    deleted = {}
    for vectors in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for uri, kept in zip(vectors["filepath"], vectors["selection_vector"], strict=True):
            name = unquote(uri.as_py()).partition(f"/{Path(copy).name}/")[2]
            bits = np.packbits(~kept.values.to_numpy(zero_copy_only=False))
            deleted[name] = zlib.compress(bits.tobytes())
    return deleted


def _copy(store: Store, entries: Iterable[Entry], folder: str, copy: str) -> None:
    for entry in entries:
        if entry.is_file:
            file = Path(copy, entry.path.removeprefix(folder))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(store.read(entry.path))


def _is_outside(name: str) -> bool:
    """Of what a job's confinement and the guard of its inputs take the folder to hold."""
    return re.match(r"/|[A-Za-z][\w+.-]*:/", name) is not None or is_bookkeeping(name)


def _refusal(files: Files, cause: str) -> InputError:
    return InputError(f"The Delta table of {files.location} {cause}")
