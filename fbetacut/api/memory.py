"""A call's frames as files in memory, which the flows read and write as they do any store's."""

import hashlib
from collections.abc import Mapping
from io import BytesIO
from typing import Any

from pydantic import BaseModel

from fbetacut.api.messages import Rows
from fbetacut.core.base.section import Section
from fbetacut.errors import InputError
from fbetacut.io.storage.store import store_at
from fbetacut.schemas.results.commands import SelectResult
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.labels import SelectSettings
from fbetacut.schemas.settings.locations import MEMORY
from fbetacut.schemas.settings.markers import Argument, PathRole, marked, path_settings

_OUT, _REJECTS = f"{MEMORY}frame.parquet", f"{MEMORY}rejected_frame.parquet"


class Memory:
    """`names` says what to call each location."""

    def __init__(self) -> None:
        self.names = {_OUT: "result.frame", _REJECTS: "result.rejected_frame"}

    def take_in(self, kind: type[Section], frames: Mapping[str, bytes]) -> dict[str, str]:
        """The locations, by setting. One that is no setting is left for validation to refuse."""
        tables, locations = path_settings(kind, PathRole.INPUT), dict[str, str]()
        for setting, content in frames.items():
            if setting in kind.model_fields and setting not in tables:
                raise InputError(f"{setting}= takes no frame. These do: {', '.join(tables)}.")
            # A database table tells a day's runs apart by their input, so the rows are in its name.
            digest = hashlib.sha256(content).hexdigest()[:16]
            if digest not in locations:
                name = "frame" if setting in ("file", "table") else f"{setting} frame"
                locations[digest] = location = f"{MEMORY}{digest}/{name}"
                self.names[location] = f"the {name}"
                (store := store_at(location)).write(store.path, content)
            locations[setting] = locations[digest]
        return {setting: locations[setting] for setting in frames}


def with_outputs(
    kind: type[Section], given: Mapping[str, Any], of_job: Mapping[str, Any]
) -> dict[str, Any]:
    """Rows that have no place are returned. A job's places are for its own tables' rows."""
    is_frame = any(_is_here(given.get(name)) for name in marked(kind, Argument))
    placed, returned = {*given} | (set() if is_frame else {*of_job}), {}
    if "out" in kind.model_fields and "out" not in placed:
        returned["out"] = _OUT
    # Else they would go where the job's do, or beside the scores.
    has_share = given.get("max_rejected") or of_job.get("max_rejected")
    if "rejects" not in placed and ("rejects" in of_job or (returned and has_share)):
        returned["rejects"] = _REJECTS
    return {**given, **returned}


def returned_rows(settings: Section, result: BaseModel) -> dict[str, Rows | None]:
    """By the attribute of the result that they become."""
    if isinstance(settings, ScoreSettings):
        return {"frame": _scored(settings.out), "rejected_frame": _scored(settings.rejects)}
    if isinstance(settings, SelectSettings):
        assert isinstance(result, SelectResult)
        return {"frame": _selected(settings, result) if _is_here(settings.out) else None}
    return {}


def _is_here(location: object) -> bool:
    return isinstance(location, str) and location.startswith(MEMORY)


def _read(location: str) -> bytes:
    return (store := store_at(location)).read(store.path)


def _scored(location: str | None) -> Rows | None:
    """An output has `row` wherever it does not hold every row in its order."""
    import numpy as np
    from pyarrow import parquet

    if not (location and _is_here(location)):
        return None
    file = parquet.ParquetFile(BytesIO(content := _read(location)))
    if "row" not in file.schema_arrow.names:
        return Rows(content, np.arange(file.metadata.num_rows))
    return Rows(content, file.read(["row"])["row"].to_numpy() - 1)


def _selected(settings: SelectSettings, result: SelectResult) -> Rows:
    """Only their ids tie a sheet's rows to the table's."""
    import pandas as pd

    from fbetacut.io.tables import read_table
    from fbetacut.schemas.tables.record import as_ids
    from fbetacut.schemas.tables.selection import Naming

    content = _read(settings.out)
    if not _is_here(settings.table):
        return Rows(content, None)
    table = Naming(result.id, result.target, makes_ids=True).named(read_table(settings.table), 0)
    ids = as_ids(table.frame[result.id]).drop_duplicates()
    chosen = as_ids(read_table(settings.out).frame[result.id])
    return Rows(content, pd.Series(ids.index, ids)[chosen].to_numpy())
