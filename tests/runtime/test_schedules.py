import datetime as dt
import re

import pytest

from fbetacut.errors import InputError
from fbetacut.reports.schedules import show_deployments
from fbetacut.runtime.deployments import deployments
from fbetacut.runtime.schedules import next_runs
from fbetacut.schemas.settings.job import Job

JOB = {"model": "churn", "labeled": "a.csv", "pool": "b.csv", "target": "y"}
JOB |= {"score": {"file": "c.csv", "out": "d.csv"}, "audit": {"labels": "e.csv"}, "time": "day"}
JOB |= {"select": {"out": "f.csv"}}


@pytest.mark.parametrize(
    ("cron", "message"),
    [
        ("0 0 3 * * *", "has 6 fields. Write five"),
        ("0 0 3 * * ? 2040", "has 7 fields"),
        ("0 3 ? * 2", "not plain cron"),
        ("R(0-5) 3 * * *", "not plain cron"),
        ("0 3 30 2 *", "never runs. Choose"),
        ("0 3 31 4,6 *", "never runs"),
        ("@reboot", "no cron expression"),
        ("0 24 * * *", "no cron expression"),
        ("", "no cron expression"),
        (["@daily"], "no cron expression"),
    ],
)
def test_a_schedule_that_would_not_run_as_it_reads_is_refused(cron, message):
    with pytest.raises(InputError, match=f"job.yaml: the schedule of train.*{message}"):
        deployments(Job(JOB | {"schedule": cron}, "job.yaml"))


@pytest.mark.parametrize("flow", ["rethreshold", "score", "select", "audit", "backtest"])
def test_so_is_that_of_any_flow(flow):
    with pytest.raises(InputError, match=f"the schedule of {flow}.*never runs"):
        deployments(Job(JOB | {flow: JOB.get(flow, {}) | {"schedule": "0 3 30 2 *"}}))


@pytest.mark.parametrize("zone", ["Berlin", "+02:00", "posix/Europe/Berlin"])
def test_and_an_unknown_time_zone(zone):
    with pytest.raises(InputError, match=f"{re.escape(zone)}.*such as Europe/Berlin"):
        deployments(Job(JOB | {"schedule": "@daily", "timezone": zone}))


def test_each_next_run_is_shown_in_the_jobs_zone_unless_it_is_paused(capsys):
    job = JOB | {"schedule": "30 3 29 feb *", "timezone": "Asia/Tokyo"}
    jobs = [Job(job | {"rethreshold": {"schedule": "@daily"}})]
    show_deployments(jobs, due := next_runs(jobs), ["rethreshold/churn"])
    assert dt.timedelta() < due["train/churn"] - dt.datetime.now(dt.UTC) < dt.timedelta(4 * 366)
    shown = capsys.readouterr().out
    assert re.search(r"train/churn .*\(Asia/Tokyo\) +\w{3} \d{4}-02-29 03:30", shown)
    assert re.search(r"rethreshold/churn +@daily \(Asia/Tokyo\) +paused in Prefect", shown)
