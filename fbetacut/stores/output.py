"""Write scored rows as CSV or Parquet, here or in an object store, or into a database table."""

import datetime as dt
import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fbetacut.core.base.findings import Finding, counted, quoted
from fbetacut.errors import InputError
from fbetacut.schemas.job_paths import NO_JOB, JobPaths
from fbetacut.schemas.locations import SQL, fill_date, is_remote
from fbetacut.schemas.scores import REJECT_COLUMNS
from fbetacut.schemas.settings import ScoreSettings
from fbetacut.stores import sql_output
from fbetacut.stores.atomic import remove_abandoned_drafts, replacing, unwritable
from fbetacut.stores.frames import Escaped, Frames, save_frames
from fbetacut.stores.object_store import ObjectStore
from fbetacut.stores.overlap import check_apart, is_same_file
from fbetacut.stores.own_files import is_own_output
from fbetacut.stores.paths import short_name

_OVERWRITE = "Choose another name or, to replace it, pass --overwrite (the setting overwrite)."


@dataclass(frozen=True)
class Destination:
    """Where one run of `score` writes."""

    settings: ScoreSettings
    date: dt.date
    is_trial: bool = False

    @property
    def out(self) -> str:
        return fill_date(self.settings.out, self.date)

    @property
    def rejects(self) -> str | None:
        """None where no row may be rejected."""
        if self.settings.rejects:
            return fill_date(self.settings.rejects, self.date)
        if not self.settings.rejected_share:
            return None
        if self.out.startswith(SQL):
            return f"{self.out}_rejects"
        return f"{self.out.rpartition('.')[0]}.rejects.csv"

    @property
    def keeps_order(self) -> bool:
        """Whether the nth row of the output is sure to be that of the nth row of the input."""
        return self.rejects is None and not self.out.startswith(SQL)

    def check(self, job: JobPaths = NO_JOB, id_column: str | None = None) -> None:
        """Fail before the work rather than after it."""
        if self.rejects and _is_same(self.out, self.rejects):
            raise InputError(
                f"{self.out} cannot hold the scores and the rejects ({self.rejects}). Name another."
            )
        job = JobPaths((("file", self.settings.file),)) + job
        outputs = {self.out: ("score", "flag", "version", "row"), self.rejects: REJECT_COLUMNS}
        for location, columns in outputs.items():
            if location is None:
                continue
            if not location.startswith(SQL):
                self._check_file(location, job)
                continue
            database, ours = self.settings.database, sql_output.Ours(columns, id_column)
            added = sql_output.check_table(location, database, self._run, ours)
            if added and not self.settings.overwrite:
                raise InputError(
                    f"The rows of {location} that this run would replace hold values in "
                    f"{quoted(added)}, which fbetacut did not write. {_OVERWRITE}"
                )

    def write(self, scored: Frames, rejects: Frames) -> list[Finding]:
        """The rejects are written even if there are none, so that no earlier run's remain."""
        findings = []
        if self.rejects is not None:
            is_table = self.rejects.startswith(SQL)
            frames = map(_cells_as_json, rejects) if is_table else rejects
            findings = _escapes(self._write(frames, self.rejects), self.rejects)
        return _escapes(self._write(scored, self.out), self.out) + findings

    @property
    def _run(self) -> dict[str, object]:
        """What tells this run's rows in a database table. A trial's never replace live ones."""
        model = self.settings.model + " trial" * self.is_trial
        source = fill_date(self.settings.file, self.date)
        return {"model": model, "run_date": self.date, "source": source}

    def _check_file(self, location: str, job: JobPaths) -> None:
        if not location.lower().endswith((".csv", ".parquet")):
            raise InputError(
                f"{location} has no known format. End its name in .csv or .parquet, or name a "
                "database table like sql:scores."
            )
        if is_remote(location):
            is_there = ObjectStore(location, self.settings.storage).exists(location)
        else:
            is_there = _check_local(Path(location))
        check_apart(location, job, self.date)
        if self.settings.overwrite:
            return
        if is_there and not is_own_output(location, self.settings.storage):
            raise InputError(
                f"{location} exists, and is not scores or rejects as fbetacut wrote them. "
                f"{_OVERWRITE}"
            )
        is_jobs = job.out is not None and _is_same(location, fill_date(job.out, self.date))
        if is_jobs and self.is_trial and not job.scores_with(self.settings.version):
            raise InputError(
                f"{location} is where the job's flags go, and this run is only a trial of version "
                f"{self.settings.version}. Choose another --out or, to write there all the same, "
                "pass --overwrite (the setting overwrite)."
            )

    def _write(self, frames: Frames, location: str) -> dict[str, Escaped]:
        if location.startswith(SQL):
            sql_output.replace_rows(frames, location, self.settings.database, self._run)
            return {}
        try:
            if is_remote(location):
                with TemporaryDirectory() as folder:
                    escaped = save_frames(frames, draft := Path(folder, "draft"), location)
                    ObjectStore(location, self.settings.storage).upload(draft, location)
                return escaped
            remove_abandoned_drafts(Path(location))
            with replacing(Path(location)) as draft:
                return save_frames(frames, draft, location)
        except OSError as error:
            raise unwritable(location, error, "choose another place") from None


def _escapes(escaped: dict[str, Escaped], location: str) -> list[Finding]:
    messages = (
        f"In column {name!r}, a ' was put before {counted(cells.count, 'value')} such as "
        f"{cells.example[:40]!r}, which a spreadsheet would run as a formula. To join on them as "
        "they are, write a .parquet file or a database table (sql:TABLE)."
        for name, cells in escaped.items()
    )
    return [Finding("warning", message, short_name(location)) for message in messages]


def _cells_as_json(rejects: pd.DataFrame) -> pd.DataFrame:
    """A database table keeps its columns, whichever columns a day's input has."""
    cells = rejects.drop(columns=list(REJECT_COLUMNS))
    written = cells.to_json(orient="records", lines=True, force_ascii=False).split("\n")
    text = rejects["text"].fillna(pd.Series(written[: len(cells)], cells.index, dtype="str"))
    return rejects[list(REJECT_COLUMNS)].assign(text=text)


def _check_local(path: Path) -> bool:
    """Whether the file is there already."""
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises where it may not look)
        raise InputError(f"{path} is a folder. Name a file to write.")
    folder = next(filter(os.path.exists, path.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise InputError(f"{path} cannot be written under {folder}. Choose another place.")
    return path.exists()


def _is_same(one: str, other: str) -> bool:
    if one.startswith(SQL) and other.startswith(SQL):
        return sql_output.may_be_same(one, other)
    return is_same_file(one, other)
