"""Homes in odd places and of other versions, and what people and servers do to MLflow's store."""

import datetime as dt
import os
import shutil
import sqlite3
import threading
from contextlib import closing
from functools import partial
from importlib.resources import files
from unittest.mock import patch

import httpx
import pytest
import requests
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from mlflow import MlflowClient
from mlflow.cli import gc
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import RESOURCE_DOES_NOT_EXIST
from mlflow.store.tracking.dbmodels.initial_models import Base
from sqlalchemy import create_engine, make_url

from fbetacut.cli import session
from fbetacut.core.threshold.budget import shortlist
from fbetacut.decisions.budget import claim_alerts
from fbetacut.errors import InputError, OutageError, ServiceError
from fbetacut.io.home import Home
from fbetacut.registry import connection, promotion
from fbetacut.registry.connection import connect
from fbetacut.registry.database import prepare_mlflow_store
from fbetacut.registry.lock import claims
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry
from fbetacut.runtime.servers.temporary import embedded_environment
from fbetacut.schemas.settings.flows import ModelSettings
from tests.decisions.test_budget import ROWS
from tests.gateway import Gateway
from tests.registry.test_promotion import registry, states, submit  # noqa: F401
from tests.services import chat

MIGRATIONS = str(files("mlflow") / "store/db_migrations")
ODD = "a%20b ?c#d é$x[1]"


def sql(home, statement):
    with closing(sqlite3.connect(home.mlflow_file)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("FBETACUT_HOME", str(tmp_path / ODD))
    return Home.find().create()


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    """A database that lacks MLflow's last five migrations, with an experiment."""
    url = f"sqlite:///{(file := tmp_path_factory.mktemp('older') / 'mlflow.db')}"
    Base.metadata.create_all(create_engine(url))
    (config := Config()).set_main_option("script_location", MIGRATIONS)
    config.set_main_option("sqlalchemy.url", url)
    command.upgrade(config, [*ScriptDirectory(MIGRATIONS).walk_revisions()][5].revision)
    with closing(sqlite3.connect(file)) as database, database:
        columns = "experiments (experiment_id, name, lifecycle_stage)"
        database.execute(f"INSERT INTO {columns} VALUES (7, 'kept', 'active')")
    return file


def test_a_home_may_have_any_path(home, tmp_path):
    run = Run.start("churn", "any", {}, {})
    run.log_files({"note": "here"})
    assert run.read_file("note") == b"here"
    assert run.locate("note").startswith(str(home.artifacts))
    assert ("churn",) in sql(home, "SELECT name FROM experiments")
    assert [*tmp_path.iterdir()] == [home.path]
    url = embedded_environment(home, "")["PREFECT_SERVER_DATABASE_CONNECTION_URL"]
    assert make_url(url).database == str(home.prefect / "prefect.db")


def test_an_older_home_is_migrated_whole_or_not_at_all(home, older):
    shutil.copy(older, home.mlflow_file)
    upgrade = command.upgrade

    def cut_off(config, _):
        upgrade(config, "+2")
        raise SystemExit

    with patch.object(command, "upgrade", cut_off), pytest.raises(SystemExit):
        prepare_mlflow_store(home)
    assert home.mlflow_file.read_bytes() == older.read_bytes()
    assert connect().get_experiment("7").name == "kept"
    assert [*home.path.glob(".mlflow*")] == []


def test_a_newer_home_is_left_alone_and_names_the_cause(home, older):
    shutil.copy(older, home.mlflow_file)
    sql(home, "UPDATE alembic_version SET version_num = 'ffffffffffff'")
    before = home.mlflow_file.read_bytes()
    with pytest.raises(ServiceError, match=r"newer MLflow than.*pip install --upgrade mlflow"):
        connect()
    assert home.mlflow_file.read_bytes() == before


def test_a_users_own_database_of_another_version_names_the_cause(home, older, monkeypatch):
    shutil.copy(older, home.mlflow_file)
    sql(home, "UPDATE alembic_version SET version_num = 'ffffffffffff'")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", home.mlflow_database)
    monkeypatch.setenv("FBETACUT_HOME", str(home.path / "another"))
    with pytest.raises(ServiceError, match="tables are of another MLflow"):
        connect()


@pytest.mark.parametrize("name", ["MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"])
@pytest.mark.parametrize(
    "uri",
    [
        *("databricks", "databricks://team", "databricks-uc", "uc:http://127.0.0.1:1"),
        *("azureml://127.0.0.1", "./mlruns", "/mlruns", "file:///mlruns", "sqlite:///:memory:"),
    ],
)
def test_a_store_that_cannot_work_is_refused_before_anything_starts(
    tmp_path, monkeypatch, name, uri
):
    monkeypatch.setenv("FBETACUT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(session, "import_quickly", pytest.fail)
    monkeypatch.setenv(name, uri)
    with pytest.raises(InputError, match=f"^{name}, .* supports .* SQLite or PostgreSQL"):
        session.run_flow("train", ModelSettings())
    assert [*tmp_path.iterdir()] == []


@pytest.mark.parametrize("name", ["MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"])
def test_an_unknown_kind_of_store_is_refused(monkeypatch, name):
    monkeypatch.setenv(name, "unknown://127.0.0.1")
    with pytest.raises(ServiceError, match="does not support"):
        connect()


def test_a_server_without_aliases_is_refused(monkeypatch):
    monkeypatch.setattr("tests.gateway.PAGE", b"2.2.2")
    with Gateway("") as server, server.failing(".", 200):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        with pytest.raises(InputError, match=r"runs MLflow 2\.2\.2, which .* 2\.11 or later"):
            connect()


@pytest.mark.parametrize(
    "exempt",
    [{}, {"no_proxy": "a.test"}, {"NO_PROXY": "a.test"}, {"no_proxy": "*"}, {"no_proxy": ""}],
)
@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"])
def test_the_embedded_servers_are_not_called_through_a_proxy(home, variable, exempt):
    plain = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    with chat() as proxy, chat() as server:
        given = plain | exempt | {variable: f"http://127.0.0.1:{proxy.server_port}"}
        with patch.dict(os.environ, given, clear=True):
            os.environ.update(embedded_environment(home, server.url))
            requests.post(server.url, json={"text": "requests"})
            httpx.post(server.url, json={"text": "httpx"}, verify=False)
            assert all(hosts in os.environ["no_proxy"] for hosts in exempt.values())
    assert (server.texts, proxy.texts) == (["requests", "httpx"], [])


def test_nor_is_the_mlflow_of_up_by_a_command_without_prefect(home):
    plain = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    with chat() as proxy, Gateway("") as server, home.lock("serving"):
        home.announce({"mlflow": server.url})
        given = plain | {"http_proxy": f"http://127.0.0.1:{proxy.server_port}"}
        answered = pytest.raises(ServiceError, match="Back soon")
        with patch.dict(os.environ, given, clear=True), server.failing(".", 400), answered:
            connect()


def test_a_copied_version_brings_neither_history_nor_pin(registry):  # noqa: F811
    submit(registry), submit(registry), promotion.rollback(registry)
    other = Registry(f"{registry.model}-copy")
    for number in (1, 2):
        registry.client.copy_model_version(f"models:/{registry.model}/{number}", other.model)
    status = promotion.status(other)
    assert (status.history, status.pinned, states(other)) == ([], False, ["undecided"] * 2)
    promotion.promote(other, 2)
    assert submit(other).promoted
    assert promotion.rollback(other).champion == 2
    changes = [(change.action, change.version) for change in promotion.status(other).history]
    assert changes == [("promote", 2), ("promote", 3), ("rollback", 3)]


def test_a_renamed_model_keeps_its_history_and_pin(registry):  # noqa: F811
    submit(registry), submit(registry), promotion.rollback(registry)
    before = promotion.status(registry).history
    registry.client.rename_registered_model(registry.model, name := f"new-{registry.model}")
    assert promotion.status(Registry(name)).history == before


def spend(model, budget, day=1, first=0):
    run = Run.start(f"{model} scoring", "score", {}, {"model": model})
    rows = ROWS.assign(key=ROWS["key"] + first, subject=ROWS["subject"] + first)
    best = partial(shortlist, [rows])
    return run, len(claim_alerts(run, model, dt.date(2026, 1, day), best, budget))


@pytest.mark.parametrize("then", ["renamed", "renamed and deleted", "purged"])
def test_the_days_budget_outlasts_its_experiment(registry, then):  # noqa: F811
    (run, spent), client = spend(registry.model, 2), registry.client
    if then != "purged":
        spend(registry.model, 2, day=2)  # so that only the runs tell of the first day
        client.rename_experiment(run.experiment_id, f"old {registry.model}")
    if then != "renamed":
        client.delete_experiment(run.experiment_id)
    if then == "purged":
        with patch.dict(os.environ, MLFLOW_TRACKING_URI=client.tracking_uri):
            gc.main(["--experiment-ids", run.experiment_id], standalone_mode=False)
    assert (spent, spend(registry.model, 3, first=1)[1]) == (2, 1)


def test_a_count_is_stored_at_once_under_asynchronous_logging(model, monkeypatch):
    monkeypatch.setenv("MLFLOW_ENABLE_ASYNC_LOGGING", "true")
    monkeypatch.setenv("MLFLOW_ASYNC_LOGGING_BUFFERING_SECONDS", "1")
    run = Run.start(model, "score", {"beta": 2}, {})
    run.tag({"alerts_so_far": 2})
    stored = connect().get_run(run.id).data
    assert (stored.params, stored.tags.get("alerts_so_far")) == ({"beta": "2"}, "2")


def test_a_first_promotion_takes_the_lock_behind_a_lagging_replica(model, monkeypatch):
    read, past = MlflowClient.get_registered_model, []

    def lagging(client, name):
        """Three reads late."""
        past.append(read(client, name) if client.search_registered_models(named) else None)
        if (registered := past[-4] if len(past) > 3 else None) is None:
            raise MlflowException("Not found", RESOURCE_DOES_NOT_EXIST)
        return registered

    named = f"name = '{model}'"
    monkeypatch.setattr(MlflowClient, "get_registered_model", lagging)
    assert submit(new := Registry(model)).promoted
    assert (new.champion_number(), claims(new)) == (1, {})


def test_a_database_that_freezes_is_given_up(postgres, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgres.replace("://", "+psycopg://", 1))
    monkeypatch.setattr(connection, "DATABASE_SECONDS", 0.2)
    thawed = threading.Event()
    monkeypatch.setattr(connection, "MlflowClient", lambda *_: thawed.wait())
    with pytest.raises(OutageError, match="no answer in"):
        connect()
    thawed.set()
