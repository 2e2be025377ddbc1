"""Loading a model leaves MLflow as it is. Only the model server's process gets a wrapper."""

import json
import sys

import mlflow.models.utils
import mlflow.pyfunc
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.pyfunc import PyFuncModel, scoring_server
from mlflow.types.schema import AnyType, ColSpec, Schema

from fbetacut import FScoreClassifier
from fbetacut.core.features.labels import Classes
from fbetacut.core.probability.reasons import Background
from fbetacut.errors import ServiceError
from fbetacut.registry.pyfunc import save_model
from fbetacut.registry.saved_model import SavedModel

# As numbers, the two codes would be one.
ROWS = pd.DataFrame({"code": ["01", "1"] * 40, "amount": [1.5, 2.5, 3.5, 4.5, 5.5] * 16})
UNTYPED = Schema([ColSpec(AnyType(), name) for name in ROWS])


@pytest.fixture(scope="module")
def fitted():
    labels = (ROWS["code"] == "01") ^ (ROWS.index % 7 == 0)
    return FScoreClassifier(random_state=0).fit(ROWS.astype({"code": "category"}), labels)


@pytest.fixture(scope="module")
def folder(fitted, tmp_path_factory):
    saved = SavedModel(fitted.rule_, Classes("1", "0"), {}, Background([]), {})
    save_model(saved, path := str(tmp_path_factory.mktemp("saved") / "model"))
    return path


@pytest.fixture
def in_server(monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow.pyfunc.scoring_server.app", scoring_server)
    monkeypatch.setattr(scoring_server, "invocations", scoring_server.invocations)


def another_model():
    """With the very columns of ours. It answers with the names of those that reach it."""

    class Names:
        def predict(self, rows):
            return [*rows]

    described = Model(signature=ModelSignature(UNTYPED))
    return PyFuncModel(described.add_flavor("python_function", loader_module="theirs"), Names())


def post(model, body, content_type):
    schema = model.metadata.get_input_schema()
    return scoring_server.invocations(body.encode(), content_type, model, schema)


def test_loading_a_model_changes_nothing_in_mlflow(folder):
    def functions():
        owners = (mlflow.pyfunc, mlflow.models.utils, scoring_server, Schema, PyFuncModel)
        return [{k: v for k, v in vars(owner).items() if callable(v)} for owner in owners]

    before = functions()
    mlflow.pyfunc.load_model(folder).predict(ROWS)
    assert functions() == before
    assert another_model().predict(ROWS.assign(stray=1)) == [*ROWS]
    with pytest.raises(MlflowException, match="missing inputs"):
        another_model().predict(ROWS.rename(columns=str.upper))


def test_rows_may_come_as_records_or_columns(fitted, folder):
    model, scores = mlflow.pyfunc.load_model(folder), fitted.predict_proba(ROWS[:2])[:, 1].tolist()
    for rows in (ROWS[:2].to_dict("records"), ROWS[:2].to_dict("list")):
        assert model.predict(rows)["score"].tolist() == scores
    assert model.predict(ROWS.iloc[0].to_dict())["score"].tolist() == scores[:1]
    for rows in ("words", {"code": ["01"], "amount": [1, 2]}):
        with pytest.raises(MlflowException, match="cannot be read as a table"):
            model.predict(rows)


@pytest.mark.parametrize("is_older", [False, True])
def test_the_server_passes_cells_on_as_they_were_sent(fitted, folder, in_server, is_older):
    model, rows = mlflow.pyfunc.load_model(folder), ROWS[:2]
    if is_older:
        model.metadata.signature = ModelSignature(UNTYPED)
    scores = fitted.predict_proba(rows)[:, 1].tolist()
    assert scores[0] > 0.5 > scores[1]
    forms = {"dataframe_records": "records", "instances": "records", "inputs": "list"}
    bodies = [(json.dumps({k: rows.to_dict(v)}), "application/json") for k, v in forms.items()]
    for body, content_type in [(rows.to_csv(index=False), "text/csv; charset=utf-8"), *bodies]:
        answers = json.loads(post(model, body, content_type).response)["predictions"]
        assert [answer["score"] for answer in answers] == scores
    assert post(model, bodies[0][0], None).status == 415


def test_the_server_treats_a_model_that_uses_ours_as_before(folder, in_server):
    mlflow.pyfunc.load_model(folder)
    body = json.dumps({"dataframe_records": ROWS[:1].assign(stray=1).to_dict("records")})
    answer = post(another_model(), body, "application/json")
    assert json.loads(answer.response)["predictions"] == [*ROWS]


@pytest.mark.parametrize("changed", [None, lambda request, model: None])
def test_a_server_that_mlflow_has_changed_does_not_start(folder, in_server, changed):
    scoring_server.invocations = changed
    with pytest.raises(ServiceError, match=r"could misread them\. Upgrade fbetacut"):
        mlflow.pyfunc.load_model(folder)
