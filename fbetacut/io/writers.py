"""Write frames, one after another, as one CSV or Parquet file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from fbetacut.io.formulas import escape_formulas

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
        _save_parquet(first, chain([first], rest), draft)
        return {}
    return _save_csv(first, chain([first], rest), draft)


def _save_parquet(first: pd.DataFrame, frames: Iterator[pd.DataFrame], draft: Path) -> None:
    schema = pa.Schema.from_pandas(first, preserve_index=False)
    # Ids and scores hardly repeat, and trying a dictionary on them takes most of the time.
    repeating = [name for name in ("flag", "version") if name in first]
    with pyarrow.parquet.ParquetWriter(draft, schema, use_dictionary=repeating) as writer:
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, schema, False, nthreads=1))


def _save_csv(
    first: pd.DataFrame, frames: Iterator[pd.DataFrame], draft: Path
) -> dict[str, Escaped]:
    """Arrow's own writer quotes all text, and that of pandas takes longer than scoring does."""
    header = pd.DataFrame([first.columns.tolist()], dtype="str")
    escaped: dict[str, Escaped] = {}
    with draft.open("wb") as file:
        for frame in filter(len, chain([header], frames)):
            cells = [
                _cells(column, {} if frame is header else escaped) for _, column in frame.items()
            ]
            lines = _joined(_joined(*cells, between=","), "\n", between="")
            _, offsets, text = lines.buffers()
            file.write(text[: np.frombuffer(offsets, np.int64)[len(lines)]])
    return escaped


def _cells(column: pd.Series, escaped: dict[str, Escaped]) -> pa.Array:
    is_number = column.dtype.kind in "fiu"
    text = pa.array(column if is_number else column.astype("str")).cast(_TEXT).fill_null("")
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    if is_number:
        return text
    plain, text = text, escape_formulas(text)
    if len(changed := plain.filter(pc.not_equal(plain, text))):
        escaped.setdefault(str(column.name), Escaped(changed[0].as_py())).count += len(changed)
    needs_quotes = pc.match_substring_regex(text, '[",\r\n]')
    if not pc.any(needs_quotes).as_py():
        return text
    quoted = _joined('"', pc.replace_substring(text, '"', '""'), '"', between="")
    return pc.if_else(needs_quotes, quoted, text)


def _joined(*parts: pa.Array | str, between: str) -> pa.Array:
    typed = (
        pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, between)
    )
    return pc.binary_join_element_wise(*typed)
