"""What is kept of each selection, and how its rows are named."""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import BaseModel

from fbetacut.core.base.hashing import Hashes, hash_cells, hash_text
from fbetacut.core.features.table import Table
from fbetacut.schemas.settings.labels import Purpose
from fbetacut.schemas.tables.record import as_ids

SELECTION_FORMAT = 1
MADE_ID = "row_id"


@dataclass(frozen=True)
class Naming:
    """The columns of a row's id and of its label. `makes_ids` is for a table that has no ids."""

    id: str
    target: str
    makes_ids: bool = False

    def named(self, table: Table, start: int) -> Table:
        """`start` is how many rows come before this chunk. Copies of a row get different ids."""
        table = table.calling([self.id, self.target])
        if not self.makes_ids or self.id in table.frame:
            return table
        cells = hash_cells(table.frame.drop(columns=self.target, errors="ignore"))
        hashes = cells ^ pd.util.hash_array(np.arange(start, start + len(cells)))
        digits = np.frombuffer(hashes.astype(">u8").tobytes().hex().encode(), "S16")
        # The letter keeps a spreadsheet from taking an id for a number.
        ids = "r" + pd.Series(digits.astype("U14"), table.frame.index, "str")
        return replace(table, frame=pd.concat([ids.rename(self.id), table.frame], axis=1))

    def keys(self, frame: pd.DataFrame) -> Hashes:
        """A table without the id column has the hash of a blank for each row."""
        ids = as_ids(frame[self.id]) if self.id in frame else pd.Series("", frame.index)
        return hash_text(ids)


class Selection(BaseModel, frozen=True):
    """Rounds count from 1. `request` is the same for a run that repeats this one."""

    format: int = SELECTION_FORMAT
    round: int
    request: str
    purpose: Purpose
    date: dt.date
    run_id: str
    source: str
    out: str
    naming: Naming
    version: int | None


@dataclass(frozen=True)
class Chosen:
    """`rows` holds the table's own cells. Position by position, `draws` holds each row's `id`, its
    `chance`, its `score`, and the `day` of the decision that it is to measure.
    """

    selection: Selection
    rows: pd.DataFrame
    draws: pd.DataFrame

    def sheet(self) -> pd.DataFrame:
        """No score is shown, since it would sway whoever labels."""
        naming = self.selection.naming
        others = self.rows.columns.drop([naming.id, naming.target], errors="ignore")
        blank = pd.Series(index=self.rows.index, dtype="str", name=naming.target)
        return pd.concat([self.rows[[naming.id, *others]], blank], axis=1)
