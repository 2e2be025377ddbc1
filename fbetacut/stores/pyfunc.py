"""The stored model as an MLflow model, for `mlflow.pyfunc.load_model` and `mlflow models serve`."""

import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow.models.utils
import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from fbetacut import __version__
from fbetacut.core.contract import FeatureContract
from fbetacut.core.rule import DecisionRule
from fbetacut.errors import InputError
from fbetacut.stores.runs import Run
from fbetacut.stores.saved_model import SavedModel

_MODEL_FILE = "model/data/model.json"
_LIBRARIES = ("lightgbm", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")

_copy_cells: Any = getattr(mlflow.models.utils, "_enforce_named_col_schema", None)
_loaded_inputs: set[tuple[str, ...]] = set()


def log_model(run: Run, model: SavedModel) -> None:
    with TemporaryDirectory() as folder:
        save_model(model, path := str(Path(folder, "model")))
        run.client.log_artifacts(run.id, path, "model")


def save_model(model: SavedModel, path: str) -> None:
    contract = model.rule.eta.contract
    # Typed columns would make MLflow refuse integers, categories and gaps that we can read.
    inputs = Schema([ColSpec(AnyType(), name) for name in contract.inputs])
    outputs = Schema([ColSpec("double", "score"), ColSpec("long", "flag")])
    pins = [f"fbetacut=={__version__}", *(f"{name}=={version(name)}" for name in _LIBRARIES)]
    with TemporaryDirectory() as folder:
        (document := Path(folder, "model.json")).write_text(model.to_json())
        mlflow.pyfunc.save_model(
            path,
            loader_module=__name__,
            data_path=str(document),
            signature=ModelSignature(inputs, outputs),
            input_example=_example(contract),
            pip_requirements=pins,
        )


def read_model(run: Run, name: str) -> SavedModel:
    try:
        return SavedModel.from_json(run.read_file(_MODEL_FILE), name)
    except (MlflowException, OSError):
        raise InputError(
            f"{name} has no fbetacut model at {run.locate(_MODEL_FILE)}. Restore the file, or "
            "choose another --model if this one was registered by something else."
        ) from None


class _Predictor:
    def __init__(self, rule: DecisionRule) -> None:
        self.rule = rule

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return self.rule.decide(rows)
        except InputError as error:  # the server hides the message of any other exception
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str) -> _Predictor:
    """MLflow calls this by name, and stored models name this module: neither may move."""
    Schema.pandas_types = _pandas_types  # type: ignore[method-assign, assignment]
    rule = SavedModel.from_json(Path(path).read_bytes(), path).rule
    _loaded_inputs.add(tuple(rule.eta.contract.inputs))
    if _copy_cells is not None:  # MLflow may rename it, which only costs time
        mlflow.models.utils._enforce_named_col_schema = _pass_rows_on
    server: Any = sys.modules.get("mlflow.pyfunc.scoring_server")
    if hasattr(server, "invocations") and not isinstance(server.invocations, partial):
        server.invocations = partial(_with_content_type, server.invocations)
    return _Predictor(rule)


def _with_content_type(invoke: Any, data: Any, content_type: Any, *rest: Any, **more: Any) -> Any:
    """MLflow's server answers 500 to a request that names none, and 415 to an empty one."""
    return invoke(data, content_type or "", *rest, **more)


def _pass_rows_on(pf_input: pd.DataFrame, input_schema: Schema) -> pd.DataFrame:
    """MLflow copies untyped columns cell by cell, which takes far longer than scoring them."""
    if _is_untyped(input_schema) and tuple(input_schema.input_names()) in _loaded_inputs:
        return pf_input
    return _copy_cells(pf_input, input_schema)


def _is_untyped(schema: Schema) -> bool:
    return all(isinstance(kind, AnyType) for kind in schema.input_types())


def _pandas_types(schema: Schema, original: Any = Schema.pandas_types) -> list[np.dtype[Any]]:
    """MLflow's server refuses a CSV body for untyped columns; have it read them as text."""
    if _is_untyped(schema):
        return [np.dtype(object)] * len(schema.inputs)
    return original(schema)


def _example(contract: FeatureContract) -> pd.DataFrame:
    """Made up from the contract, so that no user's row travels with the model."""
    plain = {"boolean": True, "number": 0.0, "datetime": "2025-01-31"}
    return pd.DataFrame(
        {
            f.name: [f.categories[0] if f.categories else plain.get(f.kind)]
            for f in contract.inputs.values()
        }
    )
