"""Write scored rows as CSV or Parquet."""

from pathlib import Path

import pandas as pd
from pandas.api import types

from fbetacut.errors import InputError
from fbetacut.stores.atomic import replacing
from fbetacut.stores.paths import matching_files

# What a spreadsheet would run. A signed number is no formula.
_FORMULA = r"^\s*[=@]|^[\t\r]|^\s*[+-]"
_SIGNED_NUMBER = r"^[+-]\d+\.?\d*$"


def check_destination(out: str, source: str) -> None:
    """Fail before the work rather than after it."""
    path = Path(out)
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{out} has no known format. End its name in .csv or .parquet.")
    if path.is_dir():
        raise InputError(f"{out} is a folder. Name a file to write.")
    if path.exists() and any(path.samefile(file) for file in matching_files(source)):
        raise InputError(f"{out} is also the input, which would be lost. Choose another name.")


def write_table(frame: pd.DataFrame, out: str) -> None:
    try:
        with replacing(Path(out)) as draft:
            if out.lower().endswith(".parquet"):
                frame.to_parquet(draft, index=False)
            else:
                header = _defuse(pd.Series(frame.columns)).tolist()
                frame.apply(_defuse).to_csv(draft, index=False, header=header)
    except OSError as error:
        raise InputError(
            f"{out} cannot be written: {error.strerror}. Choose another place."
        ) from None


def _defuse(column: pd.Series) -> pd.Series:
    if types.is_numeric_dtype(column):
        return column
    text = column.astype("str")
    return text.mask(text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER), "'" + text)
