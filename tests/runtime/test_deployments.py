"""Pauses, missed days and workers, on the shared Prefect server and with no runner."""

import datetime as dt
import re
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.exceptions import PrefectHTTPStatusError
from prefect.states import Completed, Crashed, Scheduled

from fbetacut.cli.up import report_gaps
from fbetacut.errors import InputError, ServiceError
from fbetacut.io.home import DEPLOYED_FROM, Home
from fbetacut.io.job_file import read_job
from fbetacut.runtime.deployment_state import (
    SERVED,
    keep_pauses,
    mark_stopped,
    read_stored,
    settle_gaps,
    takes_runs,
)
from fbetacut.runtime.deployments import deployments
from fbetacut.runtime.durability import check_worker
from fbetacut.runtime.serving import deploy
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.job import Job

MIDNIGHT = dt.datetime.combine(dt.datetime.now(dt.UTC).date(), dt.time(), dt.UTC)


def ago(days):
    return MIDNIGHT - dt.timedelta(days)


@pytest.fixture
def client(prefect_server):
    with get_client(sync_client=True) as client:
        yield client


@pytest.fixture
def apply(client, tmp_path, model):
    def run(cron="0 0 * * *", file="{date}.csv", tags=(SERVED,), top=""):
        score = f"{{file: '{file}', out: 'flags/{{date}}.csv', schedule: '{cron}'}}"
        (tmp_path / "job.yaml").write_text(f"model: {model}\nscore: {score}\n{top}")
        made = deployments(job := read_job(tmp_path / "job.yaml"))
        paused, ids = keep_pauses(made), {}
        for each in made:
            each.tags = [*tags]
            ids[each.flow_name] = each.apply()
        return SimpleNamespace(job=job, paused=paused, ids=ids)

    return run


def add_run(client, served, day, state, is_tick=True):
    """As the scheduler would have left it, or a person. The client cannot make a past tick."""
    deployment = client.read_deployment(served.ids["score"])
    parameters = deployment.parameters | ({} if is_tick else {"date": str(day.date())})
    due = Scheduled(scheduled_time=day if is_tick else dt.datetime.now(dt.UTC))
    run = client.create_flow_run_from_deployment(deployment.id, parameters=parameters, state=due)
    if state:
        client.set_flow_run_state(run.id, state, force=True)
    with (
        closing(sqlite3.connect(Home.find().prefect / "prefect.db", timeout=60)) as database,
        database,
    ):
        database.execute(
            "UPDATE flow_run SET auto_scheduled = ? WHERE id = ?", [is_tick, str(run.id)]
        )


def missed(served, days):
    [gap] = settle_gaps(served.job, ago(days) + dt.timedelta(hours=1))
    return [(MIDNIGHT.date() - day).days for day in gap.days]


def test_a_pause_holds_while_up_is_down_and_over_an_edit_of_the_schedule(apply, client, model):
    served = apply()
    [schedule] = client.read_deployment_schedules(served.ids["score"])
    client.update_deployment_schedule(served.ids["score"], schedule.id, active=False)
    mark_stopped(served.ids.values())
    assert not takes_runs(client.read_deployment(served.ids["audit"]))
    client.pause_deployment(served.ids["train"])

    assert apply(cron="0 1 * * *").paused == [f"train/{model}", f"score/{model}"]
    train, score, audit = read_stored(f"{f}/{model}" for f in ("train", "score", "audit")).values()
    assert (train.paused, score.paused, score.schedules[0].active) == (True, False, False)
    assert takes_runs(audit)
    assert settle_gaps(served.job, ago(5)) == []


@pytest.mark.parametrize(("tags", "still_paused"), [([], 0), ([SERVED], 9)])
def test_a_job_that_a_stopping_up_had_paused_starts_again(apply, client, tags, still_paused):
    for deployment in apply(tags=tags).ids.values():
        client.pause_deployment(deployment)
    assert len(apply().paused) == still_paused


def test_a_day_is_missed_unless_a_run_has_done_it_or_will(apply, client):
    served = apply()
    add_run(client, served, ago(5), Completed())
    add_run(client, served, ago(4), Crashed())
    add_run(client, served, ago(3), None)
    add_run(client, served, ago(1), Completed(), is_tick=False)
    assert missed(served, 6) == [4, 2, 0]
    mark_stopped(served.ids.values())  # after a tidy stop, no overdue run starts
    assert missed(served, 6) == [4, 3, 2, 0]
    assert client.get_scheduled_flow_runs_for_deployments([served.ids["score"]], MIDNIGHT) == []


def test_no_overdue_run_scores_todays_file_as_an_earlier_days(apply, client):
    served = apply(file="today.csv")
    add_run(client, served, ago(1), None), add_run(client, served, ago(0), None)
    assert missed(served, 2) == [1]


def test_a_long_gap_is_told_in_a_few_lines_and_no_day_is_lost(apply, webhook, tmp_path, capsys):
    retraining = "labeled: l.csv\ntarget: y\nschedule: '0 0 * * *'"
    job, home = apply(cron="0 * * * *", top=retraining).job, Home(tmp_path / "home").create()
    report_gaps([job], home, ago(400))
    days = [str(ago(back).date()) for back in range(400, -1, -1)]
    training, scoring = webhook.texts
    assert re.findall(r"fbetacut train .*", training) == [
        f"fbetacut train --config {job.file} --date {days[-1]}"
    ]
    assert f"401 days: {days[0]} to {days[-1]}" in scoring
    assert len(capsys.readouterr().err.splitlines()) < 10
    [script] = home.logs.glob("*.sh")
    assert f"sh {script}" in scoring
    assert re.findall(r"fbetacut score .* --date (\S+)", script.read_text()) == days


def test_a_worker_stores_nothing_that_must_last_on_its_own_disk(tmp_path, monkeypatch):
    monkeypatch.delenv("FBETACUT_HOME")
    monkeypatch.setenv(DEPLOYED_FROM, str(tmp_path / "home"))
    given = {"file": "a.csv", "out": "b.csv", "id": "id"}
    with pytest.raises(InputError, match="MLFLOW_TRACKING_URI"):
        check_worker(ScoreSettings(**given))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:1")
    with pytest.raises(InputError, match="set record_folder"):
        check_worker(ScoreSettings(**given))
    check_worker(ScoreSettings(**given, record_folder="s3://bucket/record"))
    check_worker(ScoreSettings(**given, record={"enabled": False}))
    (tmp_path / "home/records/default").mkdir(parents=True)
    check_worker(ScoreSettings(**given))


@pytest.mark.parametrize(("status", "kind"), [(403, InputError), (429, ServiceError)])
def test_a_server_that_caps_deployments_is_left_with_none_of_a_refused_job(
    client, model, monkeypatch, status, kind
):
    create, made = type(client).create_deployment, []

    def capped(self, **fields):
        if made:
            request = httpx.Request("POST", str(client.api_url))
            answer = httpx.Response(status, json={"detail": "Limit reached"}, request=request)
            raise PrefectHTTPStatusError("", request=request, response=answer)
        made.append(create(self, **fields))
        return made[0]

    monkeypatch.setattr(type(client), "create_deployment", capped)
    client.create_work_pool(WorkPoolCreate(name=model, type="process"))
    with pytest.raises(kind, match="It said: Limit reached"):
        deploy(deployments(Job({"model": model})), model, {})
    assert len(read_stored([f"train/{model}"])) == (kind is ServiceError)
