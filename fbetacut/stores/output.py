"""Write scored rows as CSV or Parquet, here or in an object store, or into a database table."""

import datetime as dt
import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fbetacut.errors import InputError
from fbetacut.schemas.locations import SQL, fill_date, is_query, is_remote
from fbetacut.schemas.scores import REJECT_COLUMNS
from fbetacut.schemas.settings import ScoreSettings
from fbetacut.stores import sql_output
from fbetacut.stores.atomic import remove_abandoned_drafts, replacing, unwritable
from fbetacut.stores.filesystem import Files
from fbetacut.stores.frames import Frames, save_frames
from fbetacut.stores.object_store import ObjectStore


@dataclass(frozen=True)
class Destination:
    """Where one run of `score` writes."""

    settings: ScoreSettings
    date: dt.date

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

    def check(self) -> None:
        """Fail before the work rather than after it."""
        if self.out == self.rejects:
            raise InputError(f"{self.out} cannot hold the scores and the rejects. Name another.")
        for location in filter(None, (self.out, self.rejects)):
            if location.startswith(SQL):
                sql_output.check_table(location, self.settings.database)
            else:
                self._check_file(location)

    def write(self, scored: Frames, rejects: Frames) -> None:
        """The rejects are written even if there are none, so that no earlier run's remain."""
        if self.rejects is not None:
            is_table = self.rejects.startswith(SQL)
            self._write(map(_cells_as_json, rejects) if is_table else rejects, self.rejects)
        self._write(scored, self.out)

    @property
    def _source(self) -> str:
        return fill_date(self.settings.file, self.date)

    def _check_file(self, location: str) -> None:
        if not location.lower().endswith((".csv", ".parquet")):
            raise InputError(
                f"{location} has no known format. End its name in .csv or .parquet, or name a "
                "database table like sql:scores."
            )
        if is_remote(location):
            is_there = ObjectStore(location, self.settings.storage).exists(location)
        else:
            is_there = _check_local(Path(location))
        if is_there and not is_query(self._source):
            parts, _ = Files(self._source, self.settings.storage).find()
            if any(_is_same(location, part.location) for part in parts):
                raise InputError(
                    f"{location} is also the input, which would be lost. Choose another name."
                )

    def _write(self, frames: Frames, location: str) -> None:
        if location.startswith(SQL):
            run = {"model": self.settings.model, "run_date": self.date, "source": self._source}
            sql_output.replace_rows(frames, location, self.settings.database, run)
            return
        try:
            if is_remote(location):
                with TemporaryDirectory() as folder:
                    save_frames(frames, draft := Path(folder, "draft"), location)
                    ObjectStore(location, self.settings.storage).upload(draft, location)
            else:
                remove_abandoned_drafts(Path(location))
                with replacing(Path(location)) as draft:
                    save_frames(frames, draft, location)
        except OSError as error:
            raise unwritable(location, error, "choose another place") from None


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
    return one == other if is_remote(one) or is_remote(other) else Path(one).samefile(other)
