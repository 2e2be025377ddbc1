"""The MLflow model gives the answers of `score`, however its rows arrive."""

import os

import httpx
import mlflow
import numpy as np
import pandas as pd
import pytest

from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.runtime.servers.processes import Child, claim_port
from tests.tables import customers, save

# As numbers, they would all be one.
PLANS = {"basic": "01", "plus": "1", "pro": "001"}


def with_gaps(frame):
    frame = frame.assign(plan=frame["plan"].map(PLANS))
    frame = frame.astype({"visits": "Int64", "paperless": "boolean"})
    frame.loc[::7, ["visits", "paperless", "plan"]] = None
    return frame.rename(columns={"amount": "amount, [EUR]", "usage": "größe"})


@pytest.fixture(scope="module")
def served(prefect_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    labeled = save(with_gaps(customers(1500, intercept=-4.4)), folder / "labeled.parquet")
    result = train(labeled=labeled, target="churn", id="id", model="served")
    rows = with_gaps(customers(300, 1)).drop(columns="churn")
    rows.loc[3, "plan"] = "never seen"
    out = score(
        file=save(rows, folder / "r.parquet"), out=str(folder / "s.parquet"), model="served"
    )
    return result, rows, pd.read_parquet(out.out)[["score", "flag"]]


@pytest.fixture(scope="module")
def server(served, tmp_path_factory):
    port, log = claim_port(), tmp_path_factory.mktemp("log") / "serve.log"
    command = ["mlflow", "models", "serve", "-m", "models:/served@champion", "-p", str(port)]
    env = os.environ | {"MLFLOW_TRACKING_URI": served[0].tracking_uri}
    with Child("The model server", [*command, "--env-manager", "local"], env, log) as child:
        child.wait_until_healthy(f"http://127.0.0.1:{port}/ping")
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
            yield client


def same(answers, expected):
    answers = pd.DataFrame(answers)
    np.testing.assert_allclose(answers["score"], expected["score"], rtol=0, atol=1e-12)
    assert answers["flag"].tolist() == expected["flag"].tolist()


def test_the_loaded_model_takes_any_dtypes_column_order_and_batch_size(served, monkeypatch):
    result, rows, expected = served
    monkeypatch.setenv("MLFLOW_TRACKING_URI", result.tracking_uri)
    loaded = mlflow.pyfunc.load_model(result.model_uri)
    assert 0 < expected["flag"].sum() != (expected["score"] > 0.5).sum()
    same(loaded.predict(rows), expected)
    same(loaded.predict(rows.astype({"plan": "category"}).iloc[:, ::-1]), expected)
    for row in (0, 1, 3):
        same(loaded.predict(rows.iloc[[row]]), expected.iloc[[row]])


@pytest.mark.parametrize("part", [slice(None), slice(0, 1), slice(1, 2)])
def test_the_server_takes_json_and_csv(served, server, part):
    rows, expected = served[1][part], served[2][part]
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    as_csv = {"content": rows.to_csv(index=False), "headers": {"Content-Type": "text/csv"}}
    for body in ({"json": {"dataframe_records": records}}, as_csv):
        same(server.post("/invocations", **body).raise_for_status().json()["predictions"], expected)


def test_the_server_keeps_the_zeros_of_codes_in_a_csv(served, server):
    """This fails if MLflow moves its server's module, or answers by way of another function."""
    _, rows, expected = served
    coded = rows["plan"].isin(PLANS.values())
    body = rows[coded].to_csv(index=False)
    answer = server.post("/invocations", content=body, headers={"Content-Type": "text/csv"})
    same(answer.raise_for_status().json()["predictions"], expected[coded])


def test_the_server_says_what_is_wrong_with_a_request(served, server):
    row = served[1][1:2].astype(object).to_dict("records")[0]
    for bad in (row | {"visits": "many"}, {k: v for k, v in row.items() if k != "visits"}):
        response = server.post("/invocations", json={"dataframe_records": [bad | {"tenure": 3}]})
        assert (response.status_code, "visits" in response.text) == (400, True)


def test_the_server_is_known_for_one_and_gets_our_wrapper(server):
    """Without it, MLflow answers 500 here, and guesses the types of a CSV."""
    assert server.post("/invocations", content=b"{}").status_code == 415
