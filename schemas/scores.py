"""What scored output looks like."""

import pandas as pd
import pandera.pandas as pa

from fbetacut.core.findings import Finding
from fbetacut.core.table import Table

SCORES = pa.DataFrameSchema(
    {
        "score": pa.Column(float, pa.Check.in_range(0, 1)),
        "flag": pa.Column(int, pa.Check.isin([0, 1])),
        "version": pa.Column(int, pa.Check.ge(1)),
    }
)


def check_id(table: Table, id_column: str | None) -> list[Finding]:
    if id_column is None or id_column in table.frame:
        return []
    message = f"There is no id column {id_column!r}, so only their order ties scores to rows."
    return [Finding("warning", message, table.name)]


def scored_table(
    table: Table, decisions: pd.DataFrame, version: int, id_column: str | None
) -> pd.DataFrame:
    scored = decisions.assign(version=version)
    if id_column is not None and id_column in table.frame:
        name = f"input_{id_column}" if id_column in SCORES.columns else id_column
        scored.insert(0, name, table.frame[id_column])
    return SCORES.validate(scored)
