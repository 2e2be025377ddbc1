"""Under `fbetacut up`: what people do in the browser, and a kill of `up` itself."""

import os
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from fbetacut.stores.runs import Run
from tests.commands import eventually
from tests.faults.sites import joined, start_up

pytestmark = pytest.mark.faults


def stuck_run(site, up, **parameters):
    """A deployed run that waits for its input, which is a pipe that nobody writes to."""
    os.mkfifo(pipe := site.folder / "pipe.csv")
    run = up.prefect.start(f"score/{site.model}", file=str(pipe), **parameters)
    with site.registry():
        [tags] = eventually(lambda: Run.tags_of(site.model, f"tags.prefect_flow_run_id = '{run}'"))
    return run, psutil.Process(int(tags["process"].split()[1]))


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_a_cancel_from_the_prefect_ui(site, page):
    before = site.status()
    with start_up(site) as up:
        run, process = stuck_run(site := joined(site, up), up)
        page.goto(f"{up.prefect.address}/v2/runs/flow-run/{run}")
        page.get_by_role("button", name="Open menu").first.click()
        page.get_by_role("menuitem", name="Cancel").click()
        page.get_by_role("button", name="Cancel Flow Run").click()
        assert up.prefect.ending(run)["type"] == "CANCELLED"
        eventually(lambda: has_ended(process), 60)
        site.recovers("score", before)
        again = up.prefect.start(f"score/{site.model}", date="2030-01-01")
        assert up.prefect.ending(again)["type"] == "COMPLETED"


def test_a_killed_up_leaves_no_process_and_holds_no_slot(site):
    before = site.status()
    with start_up(site) as up:
        run, _ = stuck_run(joined(site, up), up)
        up.send_signal(signal.SIGKILL)
        site.check_no_orphan()
    with start_up(site) as up:
        assert up.prefect.run(run)["state_type"] == "CRASHED"
        again = up.prefect.start(f"score/{site.model}", date="2030-01-01")
        assert up.prefect.ending(again)["type"] == "COMPLETED"
        joined(site, up).recovers("score", before)


def test_a_restart_undoes_what_was_deleted_or_switched_off_in_the_ui(site):
    with (site.folder / "job.yaml").open("a") as job:
        job.write('schedule: "0 3 1 1 *"\n')
    with start_up(site) as up:
        train, backtest = (
            up.prefect.deployment(f"{f}/{site.model}") for f in ("train", "backtest")
        )
        schedule = f"deployments/{train['id']}/schedules/{train['schedules'][0]['id']}"
        up.prefect.call("PATCH", schedule, {"active": False})
        up.prefect.call("DELETE", f"deployments/{backtest['id']}")
    assert up.returncode == 0, up.log.read_text()
    with closing(sqlite3.connect(site.home / "prefect/prefect.db")) as database:
        assert database.execute("SELECT paused FROM deployment").fetchall() == [(1,)] * 6
    with start_up(site) as up:
        train, backtest = (
            up.prefect.deployment(f"{f}/{site.model}") for f in ("train", "backtest")
        )
    assert [train["paused"], backtest["paused"]] == [False, False]
    assert [schedule["active"] for schedule in train["schedules"]] == [True]
