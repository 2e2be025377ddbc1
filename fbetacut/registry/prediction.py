"""A stored model's answer to rows in memory, whether it is served or loaded in Python."""

import warnings
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from fbetacut.core.features.dataframes import is_frame, to_pandas
from fbetacut.core.frames import decide_frame
from fbetacut.errors import InputError
from fbetacut.registry.saved_model import SavedModel


def predict(model: SavedModel, rows: Any) -> pd.DataFrame:
    decisions, findings = decide_frame(model.rule, _as_frame(rows), model.reference)
    for finding in findings:
        if finding.severity == "warning":  # `warn` would keep each text for a server's life
            warnings.warn_explicit(finding.message, UserWarning, "fbetacut", 0)
    return decisions


def _as_frame(rows: Any) -> pd.DataFrame:
    """JSON also gives records, one record, or a list for each column."""
    if not is_frame(rows):
        is_record = isinstance(rows, dict) and not any(map(is_list_like, rows.values()))
        try:
            rows = pd.DataFrame([rows] if is_record else rows)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The input cannot be read as a table ({error}). Pass a frame, or a list of "
                "records with the model's columns."
            ) from None
    return to_pandas(rows)
