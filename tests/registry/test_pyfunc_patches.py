import mlflow.models.utils
import pandas as pd
import pytest
from mlflow.types.schema import AnyType, ColSpec, Schema

from fbetacut.registry.pyfunc_patches import amend_mlflow

HOOK = "_enforce_named_col_schema"


@pytest.mark.parametrize("changed", [None, lambda rows, schema, strict: rows])
def test_a_function_that_mlflow_has_dropped_or_changed_is_left_alone(monkeypatch, changed):
    monkeypatch.setattr(mlflow.models.utils, HOOK, changed)
    amend_mlflow(["ours"])
    assert getattr(mlflow.models.utils, HOOK) is changed


def test_only_our_models_rows_pass_uncopied_and_nothing_is_wrapped_twice():
    amend_mlflow(["ours"])
    enforce = getattr(mlflow.models.utils, HOOK)
    amend_mlflow(["ours"])
    assert getattr(mlflow.models.utils, HOOK) is enforce
    for name in ("ours", "theirs"):
        rows = pd.DataFrame({name: [1]})
        assert (enforce(rows, Schema([ColSpec(AnyType(), name)])) is rows) == (name == "ours")
