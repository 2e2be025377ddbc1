"""A user's table, with what it takes to talk about it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Flags, Indices
from fbetacut.core.base.findings import Finding, counted, listed
from fbetacut.core.features.spelling import match_names

# What pandas and Dask call an index without a name when they save it.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_SHOWN_ROWS = 5


@dataclass(frozen=True)
class Layout:
    """What the training file's reading tells about later files, whatever job file reads them.

    `index` names the columns that were a frame's index.
    """

    columns: tuple[str, ...] = ()
    target: str | None = None
    has_header: bool = True
    encoding: str | None = None
    sheet: str | None = None
    skip: tuple[str, ...] = ()
    index: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stretch:
    """Rows from `start` on, and where an editor shows each: "part-2.csv line" and its number."""

    start: int
    unit: str
    numbers: Indices | range


@dataclass(frozen=True)
class BadRow:
    """A row that could not be split into the columns. `before` is the next row of the frame."""

    before: int
    place: str
    reason: str
    text: str
    number: int = 0


@dataclass(frozen=True)
class Table:
    """`frame` has text column names and is indexed from 0. `fingerprint` covers every byte.

    `notes` holds what the reader guessed, and `bad_rows` what is not in the frame but should be.
    """

    frame: pd.DataFrame
    name: str
    fingerprint: str = ""
    notes: tuple[Finding, ...] = ()
    bad_rows: tuple[BadRow, ...] = ()
    stretches: tuple[Stretch, ...] = ()
    layout: Layout = field(default_factory=Layout)

    @property
    def findings(self) -> tuple[Finding, ...]:
        if not self.bad_rows:
            return self.notes
        remedy = "Mend the file, or leave such rows out with read.bad_lines: skip in the job file."
        return (*self.notes, Finding("error", describe_bad_rows(self.bad_rows, remedy), self.name))

    def locate(self, row: int) -> str:
        if not self.stretches:
            return f"row {row + 1:,}"
        stretch = self.stretches[bisect_right(self.stretches, row, key=lambda s: s.start) - 1]
        return f"{stretch.unit} {stretch.numbers[row - stretch.start]}"

    def without(self, dropped: Flags) -> Self:
        """The other rows keep their places."""
        before = np.append(0, np.cumsum(~dropped))
        ends = [*(stretch.start for stretch in self.stretches[1:]), len(dropped)]
        stretches = (
            Stretch(int(before[s.start]), s.unit, np.asarray(s.numbers)[~dropped[s.start : end]])
            for s, end in zip(self.stretches, ends, strict=False)
        )
        return replace(
            self,
            frame=self.frame[~dropped].reset_index(drop=True),
            stretches=tuple(stretches),
            bad_rows=tuple(replace(row, before=int(before[row.before])) for row in self.bad_rows),
        )

    def calling(self, names: Iterable[str | None]) -> Self:
        """With these names for the columns that have them in another letter case or spacing."""
        found = match_names(filter(None, names), self.frame.columns)
        changes = {there: name for name, there in found.items() if there != name}
        return replace(self, frame=self.frame.rename(columns=changes)) if changes else self


@dataclass(frozen=True)
class Inputs:
    """The tables of one run that are held in memory, by their role.

    `draws` has the `round` and the `chance` of those labeled rows that `select` chose.
    """

    labeled: Table
    test: Table | None = None
    draws: pd.DataFrame | None = None

    @property
    def layout(self) -> Layout:
        return self.labeled.layout

    @property
    def by_role(self) -> dict[str, Table]:
        return {"labeled": self.labeled} | ({"test": self.test} if self.test else {})


def describe_bad_rows(rows: Sequence[BadRow], remedy: str) -> str:
    shown = (f"{row.place} {row.reason} ({row.text[:40]!r})" for row in rows)
    return f"{counted(len(rows), 'row')} cannot be read: {listed(shown, _SHOWN_ROWS)}. {remedy}"
