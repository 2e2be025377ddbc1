"""Write the rows to label where people will fill them in, and never over their work."""

import datetime as dt
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from fbetacut.core.base.extras import require
from fbetacut.core.base.findings import Finding
from fbetacut.core.features.spelling import match_names
from fbetacut.core.features.table import Layout
from fbetacut.decisions.output import write_file
from fbetacut.errors import InputError
from fbetacut.io.storage.overwriting import check_apart
from fbetacut.io.storage.store import store_at
from fbetacut.io.tables import open_table
from fbetacut.schemas.settings.job import JobPaths
from fbetacut.schemas.settings.labels import SelectSettings
from fbetacut.schemas.settings.locations import SQL, fill_date
from fbetacut.schemas.tables.record import as_ids
from fbetacut.schemas.tables.selection import Chosen

if TYPE_CHECKING:
    from fbetacut.io.sql.output import SqlOutput


@dataclass(frozen=True)
class Sheet:
    settings: SelectSettings
    date: dt.date

    @property
    def out(self) -> str:
        return fill_date(self.settings.out, self.date)

    def check(self, job: JobPaths, earlier: Sequence[Chosen]) -> None:
        """Fail before the work rather than after it."""
        if not self.out.startswith(SQL):
            self.check_place(job)
            self._check_untouched(earlier)

    def check_place(self, job: JobPaths) -> None:
        if not self.out.lower().endswith((".csv", ".xlsx", ".parquet")):
            raise InputError(
                f"{self.out} has no known format. End its name in .csv, .xlsx or .parquet, or "
                "name a database table like sql:to_label."
            )
        if self.out.lower().endswith(".xlsx"):
            require("openpyxl", "excel", "Writing a workbook")
        own = JobPaths.of({"select": self.settings.model_dump()})
        check_apart(self.out, (own + job).without_verdicts(), self.date)
        store = store_at(self.out, self.settings.storage)
        store.check_writable(posixpath.dirname(store.path))

    def try_out(self, chosen: Chosen) -> None:
        """Before the rows are recorded as waiting."""
        if self.out.startswith(SQL):
            self._table(chosen).try_out([self._frame(chosen)])

    def write(self, chosen: Chosen, earlier: Sequence[Chosen]) -> list[Finding]:
        """A database table gains each round's rows once, and keeps all that it has."""
        if self.out.startswith(SQL):
            self._table(chosen).write_once(self._frame(chosen))
            return []
        replaced = self._check_untouched(earlier)
        findings = write_file([self._frame(chosen)], self.out, self.settings.storage)
        if replaced is not None and replaced.selection != chosen.selection:
            message = (
                f"It replaces the blank sheet of round {replaced.selection.round}, whose rows "
                "still count as waiting. To keep every sheet, put {date} in the name."
            )
            findings.append(Finding("warning", message, self.out))
        return findings

    def _frame(self, chosen: Chosen) -> pd.DataFrame:
        """Verdicts that are dated need a column for it."""
        frame, time = chosen.sheet(), self.settings.label_time
        if time and not match_names([time], frame.columns):
            frame[time] = pd.Series(index=frame.index, dtype="str")
        if not self.out.startswith(SQL):
            return frame
        unsigned = {name: kind for name, kind in frame.dtypes.items() if kind.kind == "u"}
        for name, kind in unsigned.items():  # which databases lack
            frame[name] = frame[name].astype("Int64") if kind.itemsize < 8 else as_ids(frame[name])
        return frame

    def _table(self, chosen: Chosen) -> "SqlOutput":
        from fbetacut.io.sql.output import SqlOutput  # slow to import

        selection = f"{self.settings.model} {chosen.selection.round} {chosen.selection.request}"
        return SqlOutput(self.out, self.settings.database, {"selection_round": selection})

    def _check_untouched(self, earlier: Sequence[Chosen]) -> Chosen | None:
        """Returns the selection whose sheet is there, if any."""
        store = store_at(self.out, self.settings.storage)
        entry = store.visible_entry(store.path)
        if entry is None or (entry.is_file and not entry.size):
            return None
        candidates = reversed(earlier) if entry.is_file else ()
        if (found := next(filter(self._is_as_written, candidates), None)) is None:
            raise InputError(
                f"{self.out} exists, and is not a sheet as `select` left it: somebody may have "
                "begun to fill it in. Choose another --out, such as one with {date} in its name."
            )
        return found

    def _is_as_written(self, chosen: Chosen) -> bool:
        """With the same columns and ids, and with nothing in the cells that were blank."""
        if chosen.selection.out != self.out:
            return False
        naming, written = chosen.selection.naming, self._frame(chosen)
        try:
            known = Layout(tuple(written.columns))
            table = open_table(self.out, None, known, storage=self.settings.storage).gather()
        except InputError:
            return False
        frame = table.frame
        if table.bad_rows or [*frame.columns] != [*written.columns]:
            return False
        return [*as_ids(frame[naming.id])] == [*chosen.draws["id"]] and not any(
            (as_ids(frame[name]).notna().to_numpy() & as_ids(cells).isna().to_numpy()).any()
            for name, cells in written.items()
        )
