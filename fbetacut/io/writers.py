"""Write frames, one after another, as one CSV or Parquet file, or as a workbook."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from fbetacut.io.formulas import escape_formulas
from fbetacut.io.workbook_writer import save_workbook

# At least one frame, and all with the same columns and types.
Frames = Iterable[pd.DataFrame]

_TEXT = pa.large_string()


@dataclass
class Escaped:
    """The cells of one column that got a ' in front."""

    example: str
    count: int = 0


def save_frames(frames: Frames, draft: Path, location: str) -> dict[str, Escaped]:
    """The format is that of `location`, which the draft will become."""
    first = next(rest := iter(frames))
    if location.lower().endswith(".parquet"):
        save_parquet(chain([first], rest), draft)
        return {}
    if location.lower().endswith(".xlsx"):
        save_workbook(pd.concat([first, *rest]), draft)
        return {}
    return _save_csv(first, chain([first], rest), draft)


def save_parquet(frames: Frames, draft: Path | pa.NativeFile) -> None:
    first = next(rest := iter(frames))
    schema = pa.Schema.from_pandas(first, preserve_index=False)
    # Ids and scores hardly repeat, and trying a dictionary on them takes most of the time.
    repeating = [name for name in ("flag", "version") if name in first]
    with pyarrow.parquet.ParquetWriter(draft, schema, use_dictionary=repeating) as writer:
        for frame in chain([first], rest):
            writer.write_table(pa.Table.from_pandas(frame, schema, False, nthreads=1))


def _save_csv(
    first: pd.DataFrame, frames: Iterator[pd.DataFrame], draft: Path
) -> dict[str, Escaped]:
    escaped: dict[str, Escaped] = {}
    header = pa.table({str(at): escape_formulas(pa.array([name])) for at, name in enumerate(first)})
    with draft.open("wb") as file:
        _write_lines(header, file)
        for frame in frames:
            cells = [_cells(column, escaped) for _, column in frame.items()]
            _write_lines(pa.table(cells, header.column_names), file)
    return escaped


def _write_lines(rows: pa.Table, file: IO[bytes]) -> None:
    """Arrow quotes either all text or none, and plain ids are kinder to a shell's tools."""
    if not rows.num_rows:
        return
    rows = rows.combine_chunks()  # for an empty chunk, Arrow writes out uninitialised memory
    texts = [column for column in rows.columns if column.type in (pa.string(), _TEXT)]
    has_marks = any(pc.any(pc.match_substring_regex(text, '[",\r\n]')).as_py() for text in texts)
    style = "needed" if has_marks else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=style)
    pyarrow.csv.write_csv(rows, file, options)


def _cells(column: pd.Series, escaped: dict[str, Escaped]) -> pa.Array:
    if column.dtype.kind in "fiu":
        return pa.array(column)
    text = escape_formulas(plain := pa.array(column.astype("str")).cast(_TEXT))
    if len(changed := plain.filter(pc.not_equal(plain, text))):
        escaped.setdefault(str(column.name), Escaped(changed[0].as_py())).count += len(changed)
    return text
