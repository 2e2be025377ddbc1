"""The decision record: what is kept of each scored row, and of each batch."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from fbetacut.core.base.findings import Finding, quoted
from fbetacut.core.features import values
from fbetacut.core.features.spelling import match_names
from fbetacut.core.probability.calibration import Sigmoid
from fbetacut.schemas.settings.flows import Recording

RECORD_FORMAT = 1
# Before the names of the user's own columns, which could otherwise be taken for ours.
INPUT = "input."


class Batch(BaseModel, frozen=True):
    """A batch is in the record once this is. `name` is the same for the same decisions.

    `time` is when its run was due, on `date`. For a day that is scored again, that may be earlier
    than the first time, so `written` orders a day's batches.
    """

    format: int = RECORD_FORMAT
    name: str
    date: dt.date
    time: dt.datetime
    written: dt.datetime | None = None
    source: str
    run_id: str
    id_column: str
    version: int
    version_run_id: str
    threshold: float
    beta: float
    calibrator: Sigmoid
    has_inputs: bool
    rows: int
    flagged: int
    parts: list[str]


@dataclass(frozen=True)
class Recorder:
    """Turns a run's decisions into the record's entries.

    `roles` are the time and group columns, without which no verdict on a row could be learned from.
    """

    recording: Recording
    time: dt.datetime
    roles: tuple[str, ...] = ()

    def __repr__(self) -> str:
        """Work is resumed later in the day, but not on another day."""
        return repr((self.recording, self.time.date(), self.roles))

    def check(self, raw: pd.DataFrame, source: str) -> list[Finding]:
        wanted = self.recording.columns
        lacking = [name for name in wanted if name not in match_names(wanted, raw.columns)]
        message = f"record.columns names {quoted(lacking)}, which is not there, and so not kept."
        return [Finding("warning", message, source)] if lacking else []

    def entries(
        self, ids: pd.Series, decisions: Mapping[str, Any], raw: pd.DataFrame, typed: pd.DataFrame
    ) -> pa.Table:
        """`typed` is the inputs as the model read them, so a replay needs no reader."""
        columns = {"id": ids, "time": pa.scalar(self.time, pa.timestamp("us", "UTC")), **decisions}
        kept = [*self.recording.columns, *(self.roles if self.recording.inputs else ())]
        for name, there in match_names(kept, raw.columns).items():
            columns[INPUT + name] = values.as_text(raw[there])
        for name in typed if self.recording.inputs else ():
            columns[INPUT + name] = with_unseen(typed[name], raw[name])
        return pa.table({name: _as_column(cells, len(ids)) for name, cells in columns.items()})


def _as_column(cells: Any, rows: int) -> pa.Array:
    return pa.array(cells, from_pandas=True) if np.ndim(cells) else pa.repeat(cells, rows)


def as_ids(column: pd.Series) -> pd.Series:
    """As text, so that 17 in a Parquet file is 17 in a CSV. "NA" may well be an id."""
    if column.dtype.kind in "iu":  # with nothing to trim
        text = pd.array(pa.array(column).cast(pa.large_string()), "str")
        return pd.Series(text, column.index, name=column.name)
    return values.as_text(column, frozenset({""}))


def with_unseen(typed: pd.Series, raw: pd.Series) -> pd.Series:
    """A category that training never saw counts as blank, but people want to see it."""
    if not isinstance(typed.dtype, pd.CategoricalDtype) or not (gaps := typed.isna()).any():
        return typed
    unseen, known = values.as_text(raw[gaps]), typed.cat.categories
    # A known category that read as a gap was declared to be one, and must replay as one.
    positions, others = pd.factorize(unseen.mask(unseen.isin(known)))
    codes = typed.cat.codes.to_numpy(np.int32)
    codes[gaps] = np.where(positions < 0, -1, len(known) + positions)
    return pd.Series(pd.Categorical.from_codes(codes, known.append(others)), typed.index)
