"""The Parquet files of a folder of scores, written into the workspace."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fbetacut.decisions.batch import ScoredBatch, ScoredRows
from fbetacut.decisions.listing import listed
from fbetacut.io.storage.store import StoredFile
from fbetacut.io.writers import save_parquet
from fbetacut.partitions.work import Mapper
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.settings.listing import ListSettings


def write_parts(
    batch: ScoredBatch, settings: ListSettings, mapper: Mapper
) -> Iterator[tuple[StoredFile, int]]:
    """In order, each with its number of rows. A rank takes all rows, so then no worker helps."""
    if settings.rank:
        groups = _grouped(listed(batch.rows, settings), batch.part_rows)
        written: Iterable[tuple[str, int]] = map(partial(_write, batch.workspace), groups)
    else:
        written = mapper(partial(_write_listed, settings.flagged_only), batch.parts)
    return ((batch.workspace.file(name), rows) for name, rows in written)


def _grouped(frames: Iterable[pd.DataFrame], rows: int) -> Iterator[Iterator[pd.DataFrame]]:
    done = 0

    def number(frame: pd.DataFrame) -> int:
        nonlocal done
        done += len(frame)
        return (done - len(frame)) // rows

    return (group for _, group in groupby(frames, number))


def _write_listed(flagged_only: bool, rows: ScoredRows) -> tuple[str, int]:
    return _write(rows.workspace, listed(rows, ListSettings(flagged_only=flagged_only)))


def _write(workspace: Workspace, frames: Iterable[pd.DataFrame]) -> tuple[str, int]:
    save_parquet(frames, sink := pa.BufferOutputStream())
    workspace.write(name := f"parts/{uuid4().hex}.parquet", content := sink.getvalue())
    return name, pq.read_metadata(pa.BufferReader(content)).num_rows
