"""A team's MLflow: users with no rights by default, and artifacts behind it or directly in S3."""

import datetime as dt
import os
import sys
from contextlib import contextmanager
from functools import partial
from secrets import token_hex
from unittest.mock import patch

import boto3
import httpx
import pytest
from mlflow.store.artifact import s3_artifact_repo

from fbetacut.core.threshold.budget import shortlist
from fbetacut.decisions.budget import claim_alerts
from fbetacut.errors import InputError, OutageError, ServiceError
from fbetacut.flows.audit import audit
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.io.faults import in_words
from fbetacut.registry import promotion
from fbetacut.registry.connection import connect
from fbetacut.registry.page_store import PageStore
from fbetacut.registry.runs import Run
from fbetacut.registry.version_data import VersionData
from fbetacut.registry.versions import Registry
from fbetacut.runtime.servers.processes import Child, claim_port
from tests.decisions.test_budget import ROWS
from tests.gateway import Gateway
from tests.tables import customers, save

pytestmark = pytest.mark.servers

PASSWORD = token_hex(12)
AUTH = """[mlflow]
default_permission = NO_PERMISSIONS
database_uri = sqlite:///{}/auth.db
admin_username = admin
authorization_function = mlflow.server.auth:authenticate_request_basic_auth
auth_cache_ttl_seconds = 600
"""


def user(name):
    return patch.dict(os.environ, MLFLOW_TRACKING_USERNAME=name)


def as_admin(path, **body):
    url = f"{os.environ['MLFLOW_TRACKING_URI']}/api/{path}"
    httpx.post(url, json=body, auth=("admin", PASSWORD), timeout=60).raise_for_status()


def grant(kind, resource, level):
    right = {"resource_type": kind, "resource_id": resource, "permission": level}
    as_admin("3.0/mlflow/users/permissions/grant", username="ben", **right)


@pytest.fixture(scope="module")
def mlflow(prefect_server, tmp_path_factory):
    """The gateway before it. Unless a test says otherwise, Anna is logged in."""
    folder, url = tmp_path_factory.mktemp("mlflow"), f"http://127.0.0.1:{(port := claim_port())}"
    (folder / "auth.ini").write_text(AUTH.format(folder))
    command = ["mlflow", "server", "--app-name", "basic-auth", "--workers", "1"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    command += ["--artifacts-destination", str(folder / "artifacts")]
    env = os.environ | {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini"),
        "MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD,
        "MLFLOW_FLASK_SERVER_SECRET_KEY": PASSWORD,
    }
    with Child("MLflow", command, env, folder / "log", grace=0) as child, Gateway(url) as gateway:
        child.wait_until_healthy(f"{url}/health")
        client = {
            "MLFLOW_TRACKING_URI": gateway.url,
            "MLFLOW_TRACKING_PASSWORD": PASSWORD,
            "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # which comes without a pause
        }
        with patch.dict(os.environ, client), user("anna"):
            for name in ("anna", "ben"):
                as_admin("2.0/mlflow/users/create", username=name, password=PASSWORD)
            yield gateway


@pytest.fixture
def store(mlflow, s3, bucket, monkeypatch):
    """The gateway before S3."""
    with Gateway(s3.endpoint) as gateway:
        monkeypatch.setenv("MLFLOW_S3_ENDPOINT_URL", gateway.url)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)  # it keeps its first credentials
        yield gateway
    s3_artifact_repo._cached_get_s3_client.cache_clear()


@pytest.fixture
def trained(model, tmp_path):
    def run(**given):
        job = {"target": "churn", "id": "id", "model": model, "learning": {"curve": False}}
        with patch("fbetacut.tasks.report.draw_plots", return_value={}):  # slow
            return train(labeled=save(customers(300), tmp_path / "labeled.csv"), **job | given)

    return run


@contextmanager
def refused_before_the_fit(words, kind=InputError):
    fit = patch("fbetacut.flows.train.fit_eta", side_effect=AssertionError("It was fitted"))
    with fit, pytest.raises(kind, match=words):
        yield


def test_an_ordinary_user_does_everything_and_an_outage_is_no_verdict(
    mlflow, trained, model, tmp_path
):
    registry, where = Registry(model), {"model": model, "record_folder": str(tmp_path / "record")}
    assert promotion.status(registry).champion is None
    with pytest.raises(InputError, match="Train it first"):
        promotion.promote(registry, 1)
    first = trained()
    assert first.promoted

    rows = save(customers(300, 1, first_id=1000), tmp_path / "rows.csv")
    batch = {"file": rows, "out": str(tmp_path / "out.csv"), "limits": {"alerts_per_day": 5}}
    with mlflow.failing(f"GET .*{first.run_id}.*rows.npz"):
        for flow in (lambda: trained(force=True), lambda: score(**batch, **where)):
            with pytest.raises(OutageError, match="artifact store at mlflow-artifacts:"):
                flow()
    assert (len(registry.versions()), (tmp_path / "out.csv").exists()) == (1, False)
    assert trained(force=True, gate={"when_unsure": "promote"}).promoted

    assert score(**batch, **where).flagged == 5
    [period] = audit(labels=rows, label_wait=0, **where).periods
    assert period["labeled"] == 300
    assert promotion.rollback(registry).champion == 1
    assert promotion.promote(registry, 2).champion == promotion.status(registry).champion == 2
    page = PageStore.find(Registry(model))
    assert page.place.startswith("http")
    assert b"has been live since" in page.run.read_file("index.html")


def test_a_missing_right_is_named_before_the_fit(mlflow, trained, model):
    run, registry = Run.start(model, "train", {}, {"model": model}), Registry(model)
    registry.create()
    audits = Run.start(f"{model} audits", "audit", {}, {"model": model})
    with user("ben"), pytest.raises(ServiceError, match="READ on the registered model") as refusal:
        promotion.status(registry)
    assert isinstance(in_words(refusal.value), InputError)
    for right, granted in {
        f"EDIT on the experiment '{model}'": ("experiment", run.experiment_id, "EDIT"),
        f"EDIT on the registered model '{model}'": ("registered_model", model, "EDIT"),
        f"READ on the experiment '{model} audits'": ("experiment", audits.experiment_id, "READ"),
    }.items():
        with user("ben"), refused_before_the_fit(right):
            trained()
        grant(*granted)
    with user("ben"), refused_before_the_fit("It was fitted", AssertionError):
        trained()


def test_a_wrong_password_is_named_and_not_shown(mlflow, trained, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "not-the-password")
    with refused_before_the_fit("^(?!.*not-the-password).*MLFLOW_TRACKING_PASSWORD"):
        trained()


def test_artifacts_directly_in_s3(store, bucket, s3, trained, model):
    connect().create_experiment(model, bucket)
    result, version = trained(), Registry(model).resolve()
    assert version.load().rule.threshold == result.threshold
    with store.failing("GET .*model.json$"), pytest.raises(OutageError, match=bucket):
        version.load()
    with store.failing("."), pytest.raises(OutageError, match=bucket):
        VersionData.of(version)
    s3.client.rm(f"{version.run().artifact_uri}/dossier/rows.npz")
    with pytest.raises(InputError, match="missing or damaged"):
        VersionData.of(version)


@pytest.mark.parametrize(
    ("fault", "words"),
    [("package", r'install ".\[s3\]"'), ("key", "refused access"), ("none", "refused access")],
)
def test_an_s3_that_cannot_work_is_found_before_the_fit(
    store, bucket, trained, model, monkeypatch, fault, words
):
    connect().create_experiment(model, bucket)
    if fault == "package":
        monkeypatch.setitem(sys.modules, "boto3", None)
    elif fault == "key":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    else:
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with refused_before_the_fit(words):
        trained()


def test_a_missing_bucket_is_found_before_the_fit(store, trained, model):
    connect().create_experiment(model, "s3://no-such-bucket/mlflow")
    with refused_before_the_fit("no such bucket"):
        trained()


def test_no_answer_of_a_gateway_passes_for_a_lost_file(mlflow, model):
    Registry(model).create()
    run = Run.start(model, "score", {}, {"model": model})
    claim = partial(claim_alerts, run, model, dt.date(2026, 1, 1), partial(shortlist, [ROWS]), 2)
    assert claim().tolist() == [0, 1]
    for request in ("GET .*/alerts-1.bin$", r"GET .*/artifacts\?path="):
        for status in (200, 404, 429, 500, 503):
            with mlflow.failing(request, status), pytest.raises(OutageError, match="artifact"):
                claim()


@pytest.mark.parametrize("status", [200, 404, 503])
def test_no_answer_of_a_gateway_passes_for_a_missing_model(mlflow, model, status):
    with mlflow.failing("registered-models/get", status), pytest.raises(OutageError):
        promotion.status(Registry(model))


def test_a_short_outage_is_waited_out(mlflow, model):
    run = Run.start(model, "any", {}, {})
    with mlflow.failing("PUT", times=1):
        run.log_files({"note": "whole"})
    with mlflow.failing("GET .*note$", times=1):
        assert run.read_file("note") == b"whole"
