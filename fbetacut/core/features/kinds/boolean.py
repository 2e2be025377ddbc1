"""Columns of yes and no."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fbetacut.core.base.arrays import Floats
from fbetacut.core.features import values
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.evidence import ColumnEvidence
from fbetacut.core.features.kinds.column import Column, middle


@dataclass(frozen=True)
class BooleanColumn(Column):
    kind = "boolean"
    holds = "yes or no"

    @classmethod
    def detect(cls, evidence: ColumnEvidence) -> Self | None:
        is_spelled = evidence.has_words and _is_yes_or_no(evidence.distinct)
        is_typed = evidence.cells.dtype.kind == "b"
        return cls(evidence.name, evidence.missing) if is_typed or is_spelled else None

    def parse(self, cells: pd.Series) -> Readings:
        return Readings.certain(values.as_booleans(cells))

    def read_cell(self, cell: str | float | None) -> float | None:
        if cell is None:
            return np.nan
        return float(cell) if cell in (0, 1) else None

    def show(self, value: Any) -> str:
        return "yes" if value else "no"

    def typical(self, encoded: Floats) -> str | None:
        return "blank" if np.isnan(usual := middle(encoded[:, 0])) else self.show(usual)

    @property
    def example(self) -> object:
        return True


def _is_yes_or_no(distinct: pd.Series) -> bool:
    words = set(distinct.iloc[:100].str.lower()) - {"0", "1"}
    if not words or not words <= values.YES | values.NO:
        return False
    # A lone "F" or "N" is as likely a grade or a sex, and "SI" a country, whose others come later.
    is_pair = words in ({"y", "n"}, {"j", "n"}, {"t", "f"}, {"si", "no"}, {"sí", "no"})
    return is_pair or words == {"no"} or max(map(len, words)) > 2
