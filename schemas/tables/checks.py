"""Run a pandera schema to the end, and put all that it found into plain words."""

from collections.abc import Callable
from difflib import get_close_matches

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaError, SchemaErrorReason, SchemaErrors

from fbetacut.core.base.arrays import Flags
from fbetacut.core.base.findings import Finding, listed, quoted
from fbetacut.core.features.table import Table

_SHOWN_CELLS = 5


def cells(is_valid: Callable[[pd.Series], Flags], fault: str, remedy: str) -> pa.Check:
    """A check of every cell. `fault` continues "Column 'x' ..."."""

    def check(column: pd.Series) -> pd.Series:
        return pd.Series(np.asarray(is_valid(column)), index=column.index)

    return pa.Check(check, title=fault, description=remedy, ignore_na=False)


def flagged(is_bad: Flags, fault: str, remedy: str) -> pa.Check:
    """A check of cells that have been read already."""
    return cells(lambda _: ~is_bad, fault, remedy)


def whole(is_valid: Callable[[pd.Series], bool], fault: str, remedy: str) -> pa.Check:
    """A check of the column as a whole."""
    return pa.Check(lambda c: bool(is_valid(c)), title=fault, description=remedy, ignore_na=False)


def column(*checks: pa.Check, purpose: str, required: bool = True) -> pa.Column:
    """No dtype and no coercion: pandera's would turn a blank label into True and 0.9 into 0."""
    return pa.Column(checks=list(checks), nullable=True, required=required, description=purpose)


def validate(schema: pa.DataFrameSchema, frame: pd.DataFrame) -> None:
    """In full, also where the environment turns pandera down for other pipelines."""
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        schema.validate(frame, lazy=True, inplace=True)


def run(schema: pa.DataFrameSchema, table: Table, rows: Flags | None = None) -> list[Finding]:
    try:
        validate(schema, table.frame if rows is None else table.frame[rows])
    except SchemaErrors as errors:
        messages = [_explain(error, schema, table) for error in errors.schema_errors]
        return [Finding("error", message, table.name) for message in messages]
    return []


def missing_column(name: str, purpose: str, table: Table) -> str:
    present = list(table.frame.columns)
    by_lower_case = {column.lower(): column for column in present}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.8)
    hint = f"Is it {by_lower_case[close[0]]!r}?" if close else f"It has {quoted(present, 20)}."
    return f"There is no column {name!r} ({purpose}). Add it, or correct the name. {hint}"


def _explain(error: SchemaError, schema: pa.DataFrameSchema, table: Table) -> str:
    if error.reason_code == SchemaErrorReason.COLUMN_NOT_IN_DATAFRAME:
        name = error.failure_cases
        return missing_column(name, schema.columns[name].description, table)
    if error.reason_code != SchemaErrorReason.DATAFRAME_CHECK:
        raise error
    name, check, places = error.schema.name, error.check, ""
    if isinstance(error.check_output, pd.Series):
        rows = error.check_output.index[~error.check_output]
        shown = [_cell(table, name, row) for row in rows[:_SHOWN_CELLS]]
        places = f": {listed(shown, total=len(rows))}"
    return f"Column {name!r} {check.title}{places}. {check.description}"


def _cell(table: Table, name: str, row: int) -> str:
    value = table.frame.at[row, name]
    shown = "blank" if value is None or value is pd.NA or value != value else repr(str(value)[:40])
    return f"{table.locate(row)} ({shown})"
