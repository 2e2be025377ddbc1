"""Stack rows that came from several places, so that each column reads as one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fbetacut.core.features import values
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.features.kinds.column import Column
from fbetacut.core.features.kinds.number import NumberColumn
from fbetacut.core.features.settings import ColumnReading


def stack_rows(
    given: Sequence[pd.DataFrame], recorded: Sequence[pd.DataFrame], reading: ColumnReading
) -> pd.DataFrame:
    """All have the same columns. `recorded` rows hold plain numbers, whatever their file had.

    Where text meets numbers, the numbers are written as the text is. A model then learns the
    notation in which later files will come.
    """
    parts = [*given, *recorded]
    mixed = [name for name in parts[0] if len({_kind(part[name]) for part in parts} - {None}) > 1]
    texts = {
        name: pd.concat([p[name] for p in parts if _kind(p[name]) == "text"], ignore_index=True)
        for name in mixed
        if any(_kind(part[name]) == "text" for part in parts)
    }
    learned = {c.name: c for c in infer_contract(pd.DataFrame(texts), reading)[0].columns}

    def stacked(name: str) -> pd.Series:
        cells = [part[name] for part in parts]
        filled = [each for each in cells if _kind(each) is not None] or cells
        if name in mixed or _kind(filled[0]) in ("text", None):
            signed = (at >= len(given) for at in range(len(parts)))
            cells = [_written(c, learned.get(name), s) for c, s in zip(cells, signed, strict=True)]
        else:
            gap = filled[0].iloc[:0]
            cells = [each if _kind(each) else gap.reindex(range(len(each))) for each in cells]
        return pd.concat(cells, ignore_index=True)

    return pd.DataFrame({name: stacked(name) for name in parts[0]})


def _kind(cells: pd.Series) -> str | None:
    """None for nothing but gaps."""
    if cells.isna().all():
        return None
    if cells.dtype.kind in "bM":
        return str(cells.dtype)
    return "number" if values.is_numeric(cells) else "text"


def _written(cells: pd.Series, like: Column | None, needs_sign: bool) -> pd.Series:
    text = cells if cells.dtype == "str" else values.as_text(cells, frozenset())
    if not (isinstance(like, NumberColumn) and _kind(cells) == "number"):
        return text
    text = text.mask(text.str.contains("e"), cells.map(_positional, na_action="ignore"))
    text = text.astype("str").str.replace(".", ",") if like.notation else text.astype("str")
    return text + "%" if needs_sign and like.percent == "signs" else text


def _positional(number: float) -> str:
    return np.format_float_positional(number, trim="-")
