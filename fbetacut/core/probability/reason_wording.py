"""A reason in words: the column, the row's value, and what is typical of training's rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fbetacut.core.features.kinds.column import Column

_LONGEST = 60


def as_shown(column: Column, value: Any) -> str:
    return "blank" if pd.isna(value) else column.show(value)


def _in_words(column: Column, value: Any, typical: str | None, words: Sequence[str] = ()) -> str:
    """Such as "tenure 2, typically 29". A text is told by the `words` that raised it, if any."""
    if words:
        return f"{column.name}: {', '.join(words)}"
    shown = as_shown(column, value)
    told = f"{column.name} {_one_line(shown)}"
    if typical is None:
        return told
    return (
        f"{told}, as is typical" if typical == shown else f"{told}, typically {_one_line(typical)}"
    )


def reasons_in_words(
    reasons: pd.DataFrame,
    typed: pd.DataFrame,
    columns: Mapping[str, Column],
    typical: Mapping[str, str | None],
    words: Mapping[str, list[list[str]]],
) -> pd.Series:
    """One cell for each row of `reasons`, which names columns of `typed`."""
    cells = {name: column.tolist() for name, column in typed.items()}

    def tell(row: int, name: str) -> str:
        own = words[name][row] if name in words else ()
        return _in_words(columns[name], cells[name][row], typical[name], own)

    told = [
        "; ".join(tell(row, name) for name in names if isinstance(name, str)) or None
        for row, names in enumerate(reasons.to_numpy())
    ]
    return pd.Series(told, reasons.index, "str")


def _one_line(text: str) -> str:
    return " ".join(text[:_LONGEST].split()) + "…" * (len(text) > _LONGEST)
