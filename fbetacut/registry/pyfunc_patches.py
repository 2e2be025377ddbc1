"""Four amendments to MLflow's serving of untyped columns, for which it has no public hook.

Each is made only if MLflow's function still has the parameters that it was written for. Without
them a model gives the same answers, though more slowly, and only to pandas and JSON.
"""

import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from mlflow.types.schema import AnyType, Schema

from fbetacut.core.frames import is_frame

_our_inputs: set[tuple[str, ...]] = set()


def amend_mlflow(inputs: Iterable[str]) -> None:
    """For a model with these columns. Other models in the process are treated as before."""
    _our_inputs.add(tuple(inputs))
    _wrap(Schema, "pandas_types", _read_as_text)
    _wrap(sys.modules.get("mlflow.pyfunc"), "_enforce_schema", _pass_frames_on)
    _wrap(sys.modules.get("mlflow.models.utils"), "_enforce_named_col_schema", _pass_rows_on)
    _wrap(sys.modules.get("mlflow.pyfunc.scoring_server"), "invocations", _with_content_type)


def _wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """What is wrapped already has other parameters, so nothing is wrapped twice."""
    original = getattr(owner, name, None)
    _, *expected = inspect.signature(wrapper).parameters
    if inspect.isfunction(original) and [*inspect.signature(original).parameters] == expected:
        setattr(owner, name, lambda *given, **named: wrapper(original, *given, **named))


def _read_as_text(original: Any, self: Schema) -> list[np.dtype[Any]]:
    """MLflow's server refuses a CSV body for untyped columns."""
    return [np.dtype(object)] * len(self.inputs) if _is_ours(self) else original(self)


def _pass_frames_on(original: Any, pf_input: Any, input_schema: Schema, flavor: Any = None) -> Any:
    """MLflow takes no frame but pandas', and no name in another letter case."""
    is_taken = is_frame(pf_input) and _is_ours(input_schema)
    return pf_input if is_taken else original(pf_input, input_schema, flavor)


def _pass_rows_on(original: Any, pf_input: pd.DataFrame, input_schema: Schema) -> pd.DataFrame:
    """MLflow copies untyped columns cell by cell, which takes far longer than scoring them."""
    return pf_input if _is_ours(input_schema) else original(pf_input, input_schema)


def _with_content_type(
    original: Any, data: Any, content_type: str | None, model: Any, input_schema: Schema
) -> Any:
    """MLflow's server answers 500 to a request that names none, and 415 to an empty one."""
    return original(data, content_type or "", model, input_schema)


def _is_ours(schema: Schema) -> bool:
    is_untyped = all(isinstance(kind, AnyType) for kind in schema.input_types())
    return is_untyped and tuple(schema.input_names()) in _our_inputs
