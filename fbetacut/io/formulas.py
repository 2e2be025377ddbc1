"""Keep a spreadsheet from running the text in our CSV files, and undo that when reading them."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"(\s*[=@+\-]\s*\S|[\t\r])"
# Neither runs as a formula. The second is a number in single quotes, not an escaped one.
_NUMBER = r"\s*[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?'?\s*$"


def escape_formulas(text: pa.Array) -> pa.Array:
    return pc.if_else(
        _is_formula(text, ""), pc.replace_substring_regex(text, "(?s)^(.)", r"'\1"), text
    )


def restore_formulas(rows: pa.Table) -> pa.Table:
    for position, column in enumerate(rows.columns):
        if pc.any(pc.starts_with(column, "'")).as_py():
            bare = pc.if_else(_is_formula(column, "'"), pc.utf8_slice_codeunits(column, 1), column)
            rows = rows.set_column(position, rows.field(position), bare)
    return rows


def restore_text(text: str) -> str:
    return text[1:] if re.match(f"'(?!{_NUMBER}){_FORMULA}", text) else text


def _is_formula(text: pa.Array, prefix: str) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(text, f"^{prefix}{_FORMULA}"),
        pc.match_substring_regex(text, f"^{prefix}{_NUMBER}"),
    )
