"""The one change to MLflow, made only in the process of `mlflow models serve`.

That server lets pandas guess the types of a CSV body, which turns the postcode 01234 and the German
1.250 into other numbers. Only a signature of text columns stops it, and that would refuse numbers
in a frame. MLflow has no hook in between, so its function that answers a request is wrapped.
"""

import inspect
import re
import sys
from collections.abc import Collection
from importlib.metadata import version
from typing import Any

from mlflow.pyfunc import PyFuncModel
from mlflow.types.schema import AnyType, ColSpec, Schema

from fbetacut.errors import ServiceError

# Importing this module loads the one model of a server's process.
_SERVER_MODULE = "mlflow.pyfunc.scoring_server.app"
_PARAMETERS = ["data", "content_type", "model", "input_schema"]
_FRAME_IN_JSON = re.compile(rb'\s*{\s*"dataframe_(records|split)"')


def is_model_server() -> bool:
    return _SERVER_MODULE in sys.modules


def pass_cells_as_sent(columns: Collection[str]) -> None:
    """For a model of ours with these inputs. A model that merely uses ours is served as before."""
    from mlflow.pyfunc import scoring_server

    answer: Any = getattr(scoring_server, "invocations", None)
    if not callable(answer) or [*inspect.signature(answer).parameters] != _PARAMETERS:
        raise ServiceError(
            f"The model server of MLflow {version('mlflow')} reads requests in a way that this "
            "fbetacut does not know, and could misread them. Upgrade fbetacut, or serve with the "
            "version of MLflow that the model's MLmodel file names."
        )
    untyped = Schema([ColSpec(AnyType(), name) for name in columns])
    texts = Schema([ColSpec("string", name) for name in columns])

    def invocations(data: bytes, content_type: str, model: PyFuncModel, input_schema: Any) -> Any:
        if str(model.loader_module).startswith("fbetacut."):
            # Older models list their columns there, which MLflow would copy cell by cell.
            model.metadata.signature = None
            content_type = content_type or ""  # MLflow answers 415 to this, and 500 to None
            if content_type.startswith("text/csv"):
                input_schema = texts
            else:  # a schema keeps tensors' cells apart, and only slows a frame down
                input_schema = None if _FRAME_IN_JSON.match(data) else untyped
        return answer(data, content_type, model, input_schema)

    scoring_server.invocations = invocations
