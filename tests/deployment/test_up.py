"""`fbetacut up` with real servers, a real schedule and a real browser. The tests share one."""

import datetime as dt
import os
import re
import signal
import socket
import sqlite3
from contextlib import closing
from functools import partial

import httpx
import pandas as pd
import psutil
import pytest

from tests.commands import eventually, new_user, run_command, serving
from tests.deployment.forms import Form
from tests.services import chat
from tests.tables import customers, save

pytestmark = pytest.mark.servers

JOB = "labeled: labeled/*.csv\npool: pool.csv\ntarget: churn\nid: id\n"
SCORING = "score: {file: 'new/{date}.csv', out: 'flags/{date}.csv', schedule: '0 0 * * *'}"


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    """The model `churn` has a first version from the command line, and retrains every minute."""
    folder = tmp_path_factory.mktemp("up")
    (folder / "labeled").mkdir()
    save(customers(400), folder / "labeled/1.csv")
    save(customers(1500, 1, first_id=10_000), folder / "pool.csv")
    (folder / "churn.yaml").write_text(
        JOB + 'model: churn\nschedule: "* * * * *"\ntimezone: Asia/Tokyo'
    )
    (folder / "other.yaml").write_text(JOB + "model: other\n" + SCORING)
    with chat() as webhook:
        env = new_user(folder) | {"FBETACUT_WEBHOOK_URL": webhook.url}
        command = partial(run_command, folder=folder, env=env)
        first = command("train", "--config", "churn.yaml", "--json").json
        save(customers(400, 2, first_id=400), folder / "labeled/2.csv")
        jobs = "--config", "churn.yaml", "--config", "other.yaml"
        with serving(*jobs, folder=folder, env=env) as process:
            process.command, process.first, process.webhook = command, first, webhook
            process.again = partial(serving, *jobs, folder=folder, env=env)
            process.home = folder / "my home"
            process.mlflow = process.tables[0].partition("/#")[0]
            yield process


def mlflow_runs(up, table):
    body = {"experiment_ids": [up.tables[table].split("/")[-2]]}
    found = httpx.post(f"{up.mlflow}/api/2.0/mlflow/runs/search", json=body, timeout=60).json()
    return found.get("runs", [])


def compared(page, metric):
    """Names and values are two grids, which draw only the rows in view and scroll together."""
    page.get_by_role("link", name="evaluated_rows").scroll_into_view_if_needed()
    grids = page.locator(".ReactVirtualized__Grid")

    def cells_by_offset():
        grids.evaluate_all("all => all.forEach(grid => grid.scrollTop = grid.scrollHeight)")
        read = "all => all.map(cell => [cell.style.top, cell.innerText.trim()])"
        cells = grids.locator("> div > div").evaluate_all(read)
        offsets = [top for top, text in cells if text == metric]
        row = [text for top, text in cells if top in offsets and text != metric]
        return sorted(map(float, row))

    return eventually(cells_by_offset, 60)


def test_each_job_has_its_deployments_with_a_described_and_bounded_form(up):
    for flow in ("train", "rethreshold", "score", "select", "promote", "rollback", "unpin"):
        fields = up.prefect.deployment(f"{flow}/other")["parameter_openapi_schema"]["properties"]
        assert "model" in fields
        assert all("description" in field or "$ref" in field for field in fields.values())
    [schedule] = up.prefect.deployment("train/churn")["schedules"]
    assert schedule["schedule"]["timezone"] == "Asia/Tokyo"
    with pytest.raises(httpx.HTTPStatusError, match="409"):
        up.prefect.start("train/other", beta=-1)


def test_a_killed_run_is_closed_everywhere_and_reaches_a_person(up):
    run = up.prefect.start("train/other")
    [started] = eventually(lambda: mlflow_runs(up, 1))
    tags = {tag["key"]: tag["value"] for tag in started["data"]["tags"]}
    pid = int(tags["process"].split()[1])
    assert up.pid in [parent.pid for parent in psutil.Process(pid).parents()]
    os.kill(pid, signal.SIGKILL)
    assert up.prefect.ending(run)["type"] == "CRASHED"
    eventually(lambda: mlflow_runs(up, 1)[0]["info"]["status"] == "KILLED")
    [text] = eventually(lambda: [text for text in up.webhook.texts if "model other" in text])
    assert "train crashed" in text
    assert run in text


def test_a_path_outside_the_job_fails_a_run_without_a_traceback(up, tmp_path):
    elsewhere = save(customers(100), tmp_path / "elsewhere.csv")
    state = up.prefect.ending(up.prefect.start("train/other", labeled=elsewhere))
    assert (state["type"], "confines its runs" in state["message"]) == ("FAILED", True)
    eventually(lambda: any(elsewhere in text for text in up.webhook.texts))
    assert not re.search("Traceback|InputError", state["message"] + up.log.read_text())


def test_a_run_that_names_another_webhook_is_reported_to_the_jobs_own(up):
    up.prefect.start("rollback/other", webhook_env="ANOTHER_WEBHOOK")
    eventually(lambda: any("cannot change webhook_env" in text for text in up.webhook.texts))


def test_the_schedule_fires_by_itself_and_retrains_on_the_new_data(up):
    def done():
        return [r for r in up.prefect.runs_of("train/churn") if r["state_type"] == "COMPLETED"]

    assert eventually(done, 300)[0]["auto_scheduled"]
    deployment = up.prefect.deployment("train/churn")
    path = f"deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}"
    up.prefect.call("PATCH", path, {"active": False})
    status = up.command("status", "--model", "churn", "--json")
    assert f"MLflow: {up.mlflow}" in status.stderr
    assert (status.json["champion"], len(status.json["versions"])) == (2, 2)


def test_a_person_trains_in_prefect_and_compares_in_mlflow(up, page):
    form = Form(page, up.prefect, "train/churn")
    form.field("beta").fill("2")
    form.field("pool").fill("")
    run = form.submit()
    eventually(lambda: up.prefect.run(run)["state_type"] == "RUNNING")
    assert up.prefect.submit_at_once("rethreshold/other", 40) == {201: 40}
    assert re.search(r"(?s)Version 3 .* live.*F2.*Start the deployment score/churn", form.log())
    [latest] = [r for r in mlflow_runs(up, 0) if r["info"]["run_name"] == "v3 train F2 live"]
    assert "pool" not in {each["key"] for each in latest["data"]["params"]}
    [threshold] = [m["value"] for m in latest["data"]["metrics"] if m["key"] == "threshold"]

    page.goto(form.link("the full report"))
    page.frame_locator("iframe").get_by_text("churn, version 3").first.wait_for()
    tags = {tag["key"]: tag["value"] for tag in latest["data"]["tags"]}
    assert tags["prefect_url"] == form.run_page

    page.goto(up.tables[0])
    for name in ("v1 train F1 retired", "v3 train F2 live"):
        page.get_by_role("row").filter(has_text=name).get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_text("Comparing 2 Runs").wait_for()
    assert compared(page, "threshold") == pytest.approx(
        [threshold, up.first["threshold"]], abs=1e-3
    )


def test_links_from_before_up_lead_to_its_ports(up):
    [earlier] = [r for r in up.prefect.call("POST", "flow_runs/filter") if not r["deployment_id"]]
    wanted = {"artifacts": {"flow_run_id": {"any_": [earlier["id"]]}}}
    texts = " ".join(each["data"] for each in up.prefect.call("POST", "artifacts/filter", wanted))
    assert {*re.findall(r"http://[\d.:]+", texts)} == {up.mlflow}
    [first] = [run for run in mlflow_runs(up, 0) if run["info"]["run_id"] == up.first["run_id"]]
    tags = {tag["key"]: tag["value"] for tag in first["data"]["tags"]}
    assert f"({up.prefect.address}/v2/runs/flow-run/{earlier['id']})" in tags["mlflow.note.content"]


def test_a_person_scores_and_selects_and_fetches_both_files(up, page):
    save(customers(300, 3, first_id=20_000).drop(columns="churn"), up.home.parent / "unlabeled.csv")
    scoring = Form(page, up.prefect, "score/churn")
    scoring.field("file").fill("pool.csv")
    scoring.field("out").fill("flags.csv")
    scoring.submit()
    selecting = Form(page, up.prefect, "select/churn")
    selecting.field("table").fill("unlabeled.csv")
    selecting.field("count").fill("7")
    selecting.field("out").fill("sheet.csv")
    selecting.submit()

    log, scores = scoring.log(), up.home.parent / "flags.csv"
    assert f"Flagged {pd.read_csv(scores)['flag'].sum()} of 1,500 rows with version 3" in log
    assert scoring.download("flags.csv") == scores.read_bytes()
    assert "Round 1: 7 rows" in selecting.log()
    assert selecting.download("sheet.csv") == scores.with_name("sheet.csv").read_bytes()


def test_a_person_rolls_back_once_sees_what_is_held_and_unpins(up, page):
    def names():
        return {run["info"]["run_name"] for run in mlflow_runs(up, 0)}

    form = Form(page, up.prefect, "rollback/churn")
    form.field("reason").fill("Too many alerts")
    second_click = up.prefect.start("rollback/churn", reason="Too many alerts")
    form.submit()
    assert re.search(r"(?s)Version 2 of churn is live.*the deployment unpin/churn", form.log())
    assert up.prefect.ending(second_click)["type"] == "COMPLETED"
    later = up.prefect.start("rollback/churn")
    held = up.command("train", "--config", "churn.yaml", "--force", forked=True)
    assert "Resumed" not in held.stderr
    refusal = up.prefect.ending(later)
    assert refusal["type"] == "FAILED"
    assert refusal["message"].endswith("the deployment rollback/churn with from_version = 2.")
    assert {"v2 train F1 live, pinned", "v3 train F2 rolled back", "v4 train F1 held"} <= names()
    page.goto(f"{up.mlflow}/#/models/churn")
    page.get_by_text("UTC: Too many alerts").first.wait_for()
    page.goto(f"{up.prefect.address}/v2/runs")
    page.get_by_text("Held", exact=True).first.wait_for()

    form = Form(page, up.prefect, "unpin/churn")
    form.submit()
    assert "Version 2 of churn is live" in form.log()
    assert "v2 train F1 live" in names()


def test_a_second_up_and_a_taken_port_are_refused(up, fbetacut, environment):
    assert "already" in up.command("up", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = fbetacut("up", "--prefect-port", 0, "--mlflow-port", port, env=environment, status=2)
    assert f"Port {port}" in done.stderr
    assert "--mlflow-port" in done.stderr


def test_it_listens_on_loopback_only_and_ctrl_c_stops_everything(up):
    audit = up.prefect.deployment("audit/other")["id"]
    up.prefect.call("POST", f"deployments/{audit}/pause_deployment")
    soon = dt.datetime.now(dt.UTC) + dt.timedelta(seconds=20)
    waiting = {"state": {"type": "SCHEDULED", "state_details": {"scheduled_time": str(soon)}}}
    rollback = up.prefect.deployment("rollback/churn")["id"]
    up.rollback = up.prefect.call("POST", f"deployments/{rollback}/create_flow_run", waiting)["id"]

    family = psutil.Process(up.pid).children(recursive=True)
    sockets = [each for process in family for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    up.send_signal(signal.SIGINT)
    assert up.wait(120) == 0
    assert up.log.read_text().endswith("Stopped.\n")
    assert "_note_start" not in up.log.read_text()
    assert psutil.wait_procs(family, timeout=30)[1] == []
    after = up.command("rethreshold", "pool.csv", "--model", "churn", "--json").json
    assert after["tracking_uri"].startswith("sqlite:")
    assert after["promoted"]


def test_after_days_down_the_pauses_hold_the_days_are_named_and_no_old_rollback_acts(up):
    today = dt.datetime.now(dt.UTC).date()
    with closing(sqlite3.connect(up.home / "prefect/prefect.db")) as database, database:
        down_since = f"{today - dt.timedelta(4)} 12:00:00.000000"
        database.execute("UPDATE deployment SET last_polled = ?", [down_since])
    with up.again() as again:
        deployments = again.prefect.call("POST", "deployments/filter")
        paused = [each["id"] for each in deployments if each["paused"]]
        assert paused == [again.prefect.deployment("audit/other")["id"]]
        assert not again.prefect.deployment("train/churn")["schedules"][0]["active"]
        assert "the champion has changed since" in again.prefect.ending(up.rollback)["message"]
    [text] = [text for text in up.webhook.texts if "score/other was due" in text]
    for said in (text, again.log.read_text()):
        named = re.findall(r"fbetacut score --config \S+/other.yaml --date (\S+)", said)
        assert named[:4] == [str(today - dt.timedelta(back)) for back in (3, 2, 1, 0)]
