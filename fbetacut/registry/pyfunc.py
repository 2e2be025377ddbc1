"""The stored model as an MLflow model, for `mlflow.pyfunc.load_model` and `mlflow models serve`."""

from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import ColSpec, Schema

from fbetacut import __version__
from fbetacut.core.threshold.rule import DecisionRule
from fbetacut.errors import InputError
from fbetacut.registry.model_files import MANIFEST
from fbetacut.registry.model_server import is_model_server, pass_cells_as_sent
from fbetacut.registry.prediction import predict
from fbetacut.registry.runs import Run
from fbetacut.registry.saved_model import SavedModel

_FOLDER = "model/data"
_LIBRARIES = ("lightgbm", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")
_FOR_AN_ENCODER = ("onnxruntime", "tokenizers")


def log_model(run: Run, model: SavedModel) -> None:
    with TemporaryDirectory() as folder:
        save_model(model, path := str(Path(folder, "model")))
        run.log_folder(path, "model")


def save_model(model: SavedModel, path: str) -> None:
    outputs = Schema([ColSpec("double", "score"), ColSpec("long", "flag")])
    files = model.to_files()
    libraries = _LIBRARIES + _FOR_AN_ENCODER * any(name.endswith(".onnx") for name in files)
    pins = [f"fbetacut=={__version__}", *(f"{name}=={version(name)}" for name in libraries)]
    with TemporaryDirectory() as folder:
        (manifest := Path(folder, MANIFEST)).write_bytes(files.pop(MANIFEST))
        mlflow.pyfunc.save_model(
            path,
            loader_module=__name__,
            data_path=str(manifest),
            mlflow_model=(described := Model()),
            # The example shows the inputs. If the signature did, MLflow would refuse frames
            # that we can read, and take longer to copy the rest than we take to score them.
            signature=ModelSignature(outputs=outputs),
            input_example=_example(model.rule),
            pip_requirements=pins,
        )
    # MLflow would put a whole folder one level down, where 0.1.0 could not find the manifest and
    # ask for an upgrade.
    for name, content in files.items():
        (file := Path(path, "data", name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    described.model_size_bytes = (described.model_size_bytes or 0) + sum(map(len, files.values()))
    described.save(Path(path, "MLmodel"))


def read_model(run: Run, name: str) -> SavedModel:
    try:
        return SavedModel.from_files(lambda path: run.read_file(f"{_FOLDER}/{path}"), name)
    except (MlflowException, OSError):
        manifest = run.locate(f"{_FOLDER}/{MANIFEST}")
        raise InputError(
            f"{name} has no fbetacut model at {manifest}. Restore the file, or "
            "choose another --model if this one was registered by something else."
        ) from None


class _Predictor:
    def __init__(self, model: SavedModel) -> None:
        self.model = model

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return predict(self.model, rows)
        except InputError as error:  # the server hides the message of any other exception
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str) -> _Predictor:
    """MLflow calls this by name, and stored models name this module: neither may move."""
    model = SavedModel.from_files(lambda name: (Path(path).parent / name).read_bytes(), path)
    if is_model_server():
        pass_cells_as_sent(_example(model.rule).columns.tolist())
    return _Predictor(model)


def _example(rule: DecisionRule) -> pd.DataFrame:
    """Made up from the contract, so that no user's row travels with the model."""
    row = {name: column.example for name, column in rule.eta.contract.inputs.items()}
    if rule.segmenting and rule.segmenting.thresholds:
        row.setdefault(rule.segmenting.column, next(iter(rule.segmenting.names.values())))
    # MLflow compares the names with a range, which pandas deprecates for its own text type.
    return pd.DataFrame([[*row.values()]], columns=pd.Index([*row], dtype=object))
