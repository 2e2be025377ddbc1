"""Join the files of a folder or an archive into one table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

import pyarrow as pa

from fbetacut.core.base.findings import quoted
from fbetacut.core.features.spelling import fold, match_names
from fbetacut.core.features.table import UNNAMED_INDEX
from fbetacut.io.tables.header import UNNAMED
from fbetacut.io.tables.scan import RowBlock, Scan

_PARTITION = re.compile(r"(?:^|/)([^/=]+)=([^/]*)(?=/)")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass
class Parts:
    """Each part is detected by itself, and has the columns of the first, but for any tolerance."""

    names: list[str]
    scan: Scan
    _columns: list[str] = field(default_factory=list)
    _spellings: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        note_parts(self.names, self.scan)

    def join(self, name: str, batches: Iterator[RowBlock]) -> Iterator[RowBlock]:
        if len(self.names) == 1:
            yield from (replace(b, rows=with_partitions(b.rows, name)) for b in batches)
            return
        had_header, columns = self.scan.found.has_header, list[str]()
        for batch in batches:
            rows = with_partitions(batch.rows, name)
            rows = rows.rename_columns(columns := self._as_first(rows.column_names))
            bad_rows = tuple(replace(row, place=f"{name} {row.place}") for row in batch.bad_rows)
            yield RowBlock(rows, f"{name} {batch.unit}", batch.numbers, bad_rows)
        if self._columns:
            self.scan.learn(has_header=had_header)
        if not columns:
            self.scan.note(f"{name} has no rows.", "warning")
            return
        self._spellings |= dict.fromkeys(columns)
        self._columns, self.scan.is_later_part = self._columns or columns, True
        if differing := sorted(filter(self._must_be_shared, set(self._columns) ^ set(columns))):
            raise self.scan.refusal(
                f"{name} and the files before it differ in the columns {quoted(differing)}. "
                "Choose the parts of one table with a pattern such as part-*.csv."
            )

    def _must_be_shared(self, column: str) -> bool:
        if (shared := self.scan.tolerance.shared_columns) is None:
            return not (column.startswith(UNNAMED) or UNNAMED_INDEX.fullmatch(column))
        return fold(column) in map(fold, shared)

    def _as_first(self, columns: list[str]) -> list[str]:
        """The earliest spelling of each name. Of a split file, only the first part has names."""
        if len(columns) == len(self._columns) and columns == [*map(str, range(len(columns)))]:
            return self._columns
        ours = {there: name for name, there in match_names([*self._spellings], columns).items()}
        return [ours.get(there, there) for there in columns]


def note_parts(names: list[str], scan: Scan) -> None:
    if len(names) > 1:
        scan.note(f"Read as one table: {quoted(names, 3)}.")


def with_partitions(rows: pa.Table, name: str) -> pa.Table:
    """A column for each key=value folder."""
    for key, value in _PARTITION.findall(name):
        if key not in rows.column_names:
            cell = pa.scalar(None if value == _NO_PARTITION else unquote(value), pa.large_string())
            rows = rows.append_column(key, pa.repeat(cell, len(rows)))
    return rows
