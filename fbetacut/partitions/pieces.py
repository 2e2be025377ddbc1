"""Read back the rows that the work on each chunk has kept."""

from collections.abc import Iterator

import pandas as pd

from fbetacut.core.features import values
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.tables.tally import Pieces


def read_pieces(pieces: Pieces | None, workspace: Workspace) -> Iterator[pd.DataFrame]:
    """In order, and all with the same columns and types."""
    if pieces is None:
        return
    for file in pieces.files:
        frame = workspace.read_rows(file).to_pandas(use_threads=False)
        frame = frame.reindex(columns=list(pieces.dtypes))
        for name, dtype in pieces.dtypes.items():
            if dtype in ("str", None) and frame[name].dtype != "str":
                frame[name] = _as_written(frame[name])
            elif dtype is not None and str(frame[name].dtype) != dtype:  # it holds only gaps
                frame[name] = pd.Series(index=frame.index, dtype=dtype)
        yield frame


def _as_written(column: pd.Series) -> pd.Series:
    """Categories of text keep their spaces."""
    is_text = column.dtype == "category" and column.cat.categories.dtype == "str"
    return column.astype("str") if is_text else values.as_text(column, frozenset())
