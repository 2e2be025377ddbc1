"""MLflow, Prefect or PostgreSQL is down at the start, or is lost in mid-run."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Thread
from urllib.parse import urlparse
from uuid import uuid4

import pandas as pd
import psycopg
import pytest
import sqlalchemy

from fbetacut.errors import OutageError
from fbetacut.io.tables import read_table
from fbetacut.registry.runs import Run
from fbetacut.runtime.servers.processes import claim_port
from tests.commands import eventually, serving
from tests.faults import servers
from tests.faults.pauses import Pause
from tests.faults.sites import COMMANDS, ROWS, Site
from tests.faults.test_up import has_ended, stuck_run

pytestmark = pytest.mark.faults

# MLflow's client tries four times, and then once more to give a lock back. Prefect's tries four
# times, once more to see whether it can store the failure, and then to send the last logs.
SECONDS_TO_FAIL = {"MLflow at": 240, "Prefect at": 200, "The database": 30}


@pytest.fixture(scope="module")
def postgres():
    with servers.postgres_server() as server:
        yield server


@pytest.fixture(scope="module")
def mlflow(postgres, tmp_path_factory):
    database = new_database(postgres, "postgresql+psycopg")
    with servers.mlflow_server(folder := tmp_path_factory.mktemp("mlflow"), database) as server:
        server.database, server.artifacts = database, folder / "artifacts"
        yield server


@pytest.fixture(scope="module")
def prefect(postgres, tmp_path_factory):
    database = new_database(postgres, "postgresql+asyncpg")
    with servers.prefect_server(tmp_path_factory.mktemp("prefect"), database) as server:
        yield server


@pytest.fixture
def team(template, mlflow, tmp_path, model):
    """A site with a champion of its own in the MLflow server."""
    site = Site.new(
        tmp_path / "site", template.servers | {"MLFLOW_TRACKING_URI": mlflow.url}, model
    )
    site.run("train")
    return site


def new_database(postgres, driver):
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {(name := f'd{uuid4().hex}')}")
    return f"{postgres.url.replace('postgresql', driver, 1).rpartition('/')[0]}/{name}"


def fails_in_time(command, started, *words, limit=30):
    error = command.finish(1).json["error"]
    print(f"Error after {(seconds := time.monotonic() - started):.0f} s: {error}")
    assert all(word in error for word in words), error
    assert "It said: ()" not in error
    assert seconds < limit


def lose(server, how, site, arguments, moment, *words):
    """With no moment, it is down before the command starts."""
    command = moment and site.start(*arguments, pause_in=moment)
    try:
        if command:
            command.wait_for_pause()
        getattr(server, how)()
        started = time.monotonic()
        command.resume() if command else (command := site.start(*arguments))
        fails_in_time(command, started, *words, limit=SECONDS_TO_FAIL[words[0]])
    finally:
        server.mend()
    if password := urlparse(server.url).password:
        assert password not in command.errors


@pytest.mark.parametrize(
    ("name", "how", "moment"),
    [
        ("train", "freeze", None),
        ("train", "kill", Pause.AFTER_THE_FIT),
        ("train", "freeze", Pause.READING_THE_CHAMPION),
        ("train", "freeze", Pause.HOLDING_THE_LOCK),
        ("score", "freeze", Pause.BEFORE_THE_FLAGS),
    ],
)
def test_mlflow_is_lost(team, mlflow, name, how, moment):
    before = team.status()
    lose(mlflow, how, team, COMMANDS[name], moment, "MLflow at", mlflow.url)
    again = team.recovers(name, before)
    assert ("Resumed" in again.errors) == (moment is not None)


@pytest.mark.parametrize(
    ("name", "how", "moment"),
    [
        ("train", "freeze", None),
        ("train", "kill", Pause.AFTER_THE_FIT),
        ("score", "freeze", Pause.BEFORE_THE_FLAGS),
    ],
)
def test_prefect_is_lost(site, prefect, webhook, name, how, moment):
    site = replace(site, servers={"PREFECT_API_URL": prefect.url})
    before = site.status()
    lose(prefect, how, site, COMMANDS[name], moment, "Prefect at", prefect.url)
    if moment:
        [text] = webhook.texts
        assert f"{name} gave up. Prefect at {prefect.url} cannot be used" in text
        with site.registry():
            [tags] = Run.tags_of(site.model, "attributes.status = 'FAILED'")
        assert tags["error"].startswith(f"Prefect at {prefect.url} cannot be used")
    if moment == Pause.AFTER_THE_FIT:  # no step needs Prefect, so the model went live all the same
        assert site.status().champion == before.champion + 1
    site.recovers(name, before)


@pytest.mark.parametrize("moment", [None, Pause.AFTER_THE_FIT])
def test_the_postgresql_under_mlflow_is_lost(team, postgres, moment):
    before = team.status()
    lose(postgres, "kill", team, COMMANDS["train"], moment, "MLflow at", "its database")
    assert ("Resumed" in team.recovers("train", before).errors) == (moment is not None)


def test_the_postgresql_under_prefect_is_lost(site, prefect, postgres):
    site = replace(site, servers={"PREFECT_API_URL": prefect.url})
    before = site.status()
    lose(
        postgres, "kill", site, COMMANDS["train"], Pause.AFTER_THE_FIT, "Prefect at", "its database"
    )
    assert site.recovers("train", before).json["verdict"] == "unchanged"


@pytest.mark.parametrize(("how", "moment"), [("kill", None), ("freeze", Pause.AFTER_THE_FIT)])
def test_postgresql_as_the_mlflow_store_is_lost(site, mlflow, postgres, how, moment):
    direct = replace(site, servers=site.servers | {"MLFLOW_TRACKING_URI": mlflow.database})
    lose(postgres, how, direct, COMMANDS["train"], moment, "MLflow at", "its database")
    direct.run("status")


@pytest.mark.parametrize(
    ("how", "moment"),
    [
        ("freeze", None),
        ("kill", Pause.BEFORE_THE_INSERT),
        ("freeze", Pause.BEFORE_THE_INSERT),
        ("kill", Pause.BEFORE_THE_FLAGS),
    ],
)
def test_the_postgresql_that_takes_the_scores_is_lost(site, postgres, how, moment):
    url = new_database(postgres, "postgresql+psycopg")
    site = replace(site, servers=site.servers | {"FBETACUT_DATABASE_URL": url})
    before, arguments = site.status(), [*COMMANDS["score"], "--out", "sql:scores"]
    lose(postgres, how, site, arguments, moment, "The database", "cannot be used")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    assert not sqlalchemy.inspect(engine).has_table("scores")
    site.run(*arguments)
    assert pd.read_sql_table("scores", engine)["id"].agg(["size", "nunique"]).tolist() == [ROWS] * 2
    site.recovers("score", before)


def test_a_long_query_is_waited_for_until_its_server_freezes(postgres, monkeypatch):
    url = new_database(postgres, "postgresql+psycopg")
    monkeypatch.setenv("FBETACUT_DATABASE_URL", url)
    assert len(read_table("sql:SELECT 1 AS n FROM pg_sleep(25)").frame) == 1

    def is_under_way():
        with psycopg.connect(postgres.url) as connection:
            sleepers = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
            return connection.execute(sleepers).fetchone()

    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(read_table, "sql:SELECT 1 AS n FROM pg_sleep(60)")
        eventually(is_under_way)
        postgres.freeze()
        try:
            with pytest.raises(OutageError, match="has stopped answering"):
                reading.result(30)
        finally:
            postgres.mend()


def test_a_deployed_run_that_loses_prefect_gives_up_and_tells_a_person(site, prefect, webhook):
    site = replace(site, servers={"PREFECT_API_URL": prefect.url})
    before, rows = site.status(), (site.folder / "batch.csv").read_bytes()
    with serving("--config", "job.yaml", folder=site.folder, env=site.env) as up:
        _, process = stuck_run(site, up, date="2030-01-01")
        prefect.freeze()
        try:
            started = time.monotonic()
            # Writing blocks for good if the run gives up before it has opened the pipe.
            Thread(target=(site.folder / "pipe.csv").write_bytes, args=[rows], daemon=True).start()
            eventually(lambda: has_ended(process), 300)
            print(f"Gave up after {(seconds := time.monotonic() - started):.0f} s")
        finally:
            prefect.mend()
    assert seconds < SECONDS_TO_FAIL["Prefect at"]
    for text in (webhook.texts[0], up.log.read_text()):
        assert f"score gave up. Prefect at {prefect.url} cannot be used" in text
    site.recovers("score", before)


def test_a_model_that_the_server_lacks_is_no_outage(team, mlflow):
    with team.registry() as registry:
        [file] = mlflow.artifacts.glob(f"*/{registry.resolve().run_id}/**/model.json")
    file.unlink()
    assert "has no fbetacut model" in team.start(*COMMANDS["score"]).finish(2).json["error"]


def test_a_short_outage_of_mlflow_is_waited_out(team, postgres):
    command = team.start(*COMMANDS["train"], pause_in=Pause.HOLDING_THE_LOCK)
    command.wait_for_pause()
    postgres.kill()
    command.resume()
    time.sleep(1)
    postgres.mend()
    assert command.finish().json["promoted"]


@pytest.mark.parametrize(
    ("variable", "name"), [("MLFLOW_TRACKING_URI", "MLflow"), ("PREFECT_API_URL", "Prefect")]
)
def test_nothing_listens(site, variable, name):
    before, url = site.status(), f"http://127.0.0.1:{claim_port()}"
    command = replace(site, servers=site.servers | {variable: url}).start(*COMMANDS["score"])
    fails_in_time(
        command,
        time.monotonic(),
        f"{name} at {url}",
        variable,
        limit=60 if name == "MLflow" else 30,
    )
    site.recovers("score", before)
