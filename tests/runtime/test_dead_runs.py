"""Runs whose process has died are closed by the next flow, wherever that process was."""

import datetime as dt
import os
import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest
from prefect.client.schemas.objects import FlowRun

from fbetacut.flows.train import train
from fbetacut.io.home import Home
from fbetacut.io.process_names import this_process
from fbetacut.registry.runs import Run
from fbetacut.runtime.tracking import claim_run
from tests.commands import Prefect, dead_process, eventually
from tests.tables import customers, save

ELSEWHERE = "another-machine/1 4242 1700000000"
HEARTBEAT = "prefect.flow-run.heartbeat"


@pytest.fixture
def prefect(prefect_server):
    return Prefect(os.environ["PREFECT_API_URL"].removesuffix("/api"))


def minutes_ago(minutes):
    return (dt.datetime.now(dt.UTC) - dt.timedelta(minutes=minutes)).isoformat()


def running_flow(prefect, process):
    flow = prefect.call("POST", "flows/", {"name": "train"})["id"]
    tags = ["fbetacut", f"process {process}"]
    state = {"type": "RUNNING"}
    return prefect.call("POST", "flow_runs/", {"flow_id": flow, "tags": tags, "state": state})["id"]


def backdate(run):
    """The server stamps each state with its own clock."""
    file = Home.find().prefect / "prefect.db"
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        change = "UPDATE flow_run_state SET timestamp = '2020-01-01 00:00:00.000000'"
        database.execute(f"{change} WHERE flow_run_id = ?", [run])


def heartbeats(prefect, run):
    wanted = {"event": {"name": [HEARTBEAT]}, "resource": {"id": [f"prefect.flow-run.{run}"]}}
    return prefect.call("POST", "events/filter", {"filter": wanted})["total"]


def test_another_machines_run_is_closed_once_its_heartbeats_have_stopped(prefect, model, tmp_path):
    cases = {
        "silent": (ELSEWHERE, [50, 20]),
        "beating": (ELSEWHERE, [50, 2]),
        "without heartbeats": (ELSEWHERE, []),
        "just retried": (ELSEWHERE, [50]),
        "alive here": (this_process(), [50]),
    }
    runs = {}
    for name, (process, beats) in cases.items():
        flow_run = running_flow(prefect, process)
        if name != "just retried":
            backdate(flow_run)
        for minutes in beats:
            event = {"id": str(uuid4()), "event": HEARTBEAT, "occurred": minutes_ago(minutes)}
            event["resource"] = {"prefect.resource.id": f"prefect.flow-run.{flow_run}"}
            prefect.call("POST", "events", [event])
        tags = {"model": model, "flow": "train", "process": process}
        runs[name] = flow_run, Run.start(model, name, {}, tags | {"prefect_flow_run_id": flow_run})
    expected = [len(beats) for _, beats in cases.values()]
    eventually(lambda: [heartbeats(prefect, flow_run) for flow_run, _ in runs.values()] == expected)

    result = train(model=model, labeled=save(customers(300), tmp_path / "l.csv"), target="churn")

    states = {
        name: (prefect.run(flow_run)["state_type"], run.client.get_run(run.id).info.status)
        for name, (flow_run, run) in runs.items()
    }
    assert states == dict.fromkeys(cases, ("RUNNING", "RUNNING")) | {
        "silent": ("CRASHED", "KILLED")
    }
    ours = Run.open(result.run_id).read()[1]["prefect_flow_run_id"]
    eventually(lambda: heartbeats(prefect, ours), 30)
    for flow_run, _ in runs.values():
        prefect.call("DELETE", f"flow_runs/{flow_run}")


def test_dead_runs_are_closed_past_prefects_page_of_200(prefect):
    from prefect.client.orchestration import get_client

    from fbetacut.runtime.dead_runs import close_dead

    process = dead_process()
    for _ in range(201):
        running_flow(prefect, process)
    theirs = {"tags": {"all_": [f"process {process}"]}, "state": {"type": {"any_": ["CRASHED"]}}}
    with get_client(sync_client=True) as client:
        close_dead(client)
    assert prefect.call("POST", "flow_runs/count", {"flow_runs": theirs}) == 201


def test_a_served_run_that_notices_a_death_before_the_runner_reports_it(prefect, model, webhook):
    flow = prefect.call("POST", "flows/", {"name": "train"})["id"]
    deployment = prefect.call("POST", "deployments/", {"name": model, "flow_id": flow})["id"]

    def served(process):
        body = {"flow_id": flow, "deployment_id": deployment, "parameters": {"model": model}}
        body |= {"tags": ["fbetacut", f"process {process}"], "state": {"type": "RUNNING"}}
        return prefect.call("POST", "flow_runs/", body)

    dead, own = served(dead_process()), served(this_process())
    run = Run.start(model, "train", {}, {"model": model, "prefect_flow_run_id": dead["id"]})
    claim_run(FlowRun.model_validate(own))
    assert run.client.get_run(run.id).info.status == "KILLED"
    [text] = [text for text in webhook.texts if dead["id"] in text]
    assert f"model {model}: train crashed" in text
