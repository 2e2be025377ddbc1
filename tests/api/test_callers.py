"""Calls in processes as they really start, from a script and from the caller's own runs."""

import asyncio
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import mlflow
import pytest
from prefect import flow
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

import fbetacut
from fbetacut.api import process
from fbetacut.errors import InputError, ServiceError
from tests.api.caller import state
from tests.commands import Prefect
from tests.tables import customers


@pytest.mark.servers
def test_a_script_is_left_as_it_was_also_after_ctrl_c(environment, tmp_path):
    del environment["FBETACUT_HOME"]
    (folder := tmp_path / "work").mkdir()
    (scratch := tmp_path / "scratch").mkdir()
    script = [sys.executable, "-P", "-m", "tests.api.caller"]
    env = environment | {"TMPDIR": str(scratch)}
    done = subprocess.run(script, cwd=folder, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [*scratch.iterdir()] == []

    def column(database, query):
        with closing(sqlite3.connect(folder / ".fbetacut" / database)) as connection:
            return [cell for (cell,) in connection.execute(query)]

    ends = column(
        "mlflow.db", "SELECT status FROM runs WHERE experiment_id = 1 ORDER BY start_time"
    )
    assert ends == ["KILLED", "FINISHED"]
    ends = column("prefect/prefect.db", "SELECT state_type FROM flow_run ORDER BY created")
    assert ends == ["CRASHED", "COMPLETED"]


def test_in_the_callers_flows_and_mlflow_run(prefect_server, model, tmp_path, monkeypatch):
    prefect = Prefect(os.environ["PREFECT_API_URL"].removesuffix("/api"))
    monkeypatch.delenv("PREFECT_API_URL")  # so that only the caller's context leads to the server
    monkeypatch.chdir(tmp_path)

    def callers_state():
        own = mlflow.get_tracking_uri(), mlflow.active_run().info.run_id, get_current_settings()
        return own, state() | {"threads": None}  # Prefect starts its own when it likes

    @flow
    def theirs():
        before = callers_state()
        result = fbetacut.train(customers(300), target="churn", id="id", model=model)
        assert callers_state() == before
        return flow_run.id, result

    @flow
    async def theirs_async():
        with pytest.raises(InputError, match=r"^frame: .*'usage'"):
            fbetacut.score(customers(50).drop(columns="usage"), model=model)
        return flow_run.id

    def subflow_of(parent):
        wanted = {"flow_runs": {"parent_flow_run_id": {"any_": [parent]}}}
        [run] = prefect.call("POST", "flow_runs/filter", wanted)
        return run

    mlflow.set_tracking_uri(store := f"sqlite:///{tmp_path}/theirs.db")
    try:
        with mlflow.start_run() as own:
            (parent, trained), async_parent = theirs(), asyncio.run(theirs_async())
        data = mlflow.get_run(own.info.run_id).data
    finally:
        mlflow.set_tracking_uri(None)
    assert (trained.tracking_uri, data.metrics, data.params) == (store, {}, {})
    assert subflow_of(parent)["state_type"] == "COMPLETED"
    assert subflow_of(parent)["parameters"]["labeled"].endswith("/labeled frame")
    assert subflow_of(async_parent)["state_type"] == "FAILED"


@pytest.mark.parametrize(
    ("ending", "message"),
    [("exit('No libgomp')", "No libgomp"), ("import os; os.kill(os.getpid(), 9)", "signal 9")],
)
def test_a_process_that_dies_is_reported(monkeypatch, ending, message):
    monkeypatch.setattr(process, "_COMMAND", [sys.executable, "-c", ending])
    with pytest.raises(ServiceError, match=message):
        fbetacut.score(customers(5000))  # more than a pipe holds
