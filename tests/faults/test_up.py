"""Under `fbetacut up`: what people do in the browser, and a kill of `up` itself."""

import os
import signal
from subprocess import PIPE, STDOUT, Popen

import psutil
import pytest

from fbetacut.registry.runs import Run, search_runs
from tests.commands import FBETACUT, eventually, new_user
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
        with site.registry():
            [tracked] = search_runs(site.model, f"tags.prefect_flow_run_id = '{run}'")
        assert (tracked.info.run_name, tracked.info.status) == ("score cancelled", "KILLED")
        site.recovers("score", before)
        again = up.prefect.start(f"score/{site.model}", date="2030-01-01")
        assert up.prefect.ending(again)["type"] == "COMPLETED"


def test_500_submissions_beside_a_training_are_all_taken(site):
    with start_up(site) as up:
        trainings = [up.prefect.start(f"train/{site.model}", force=True) for _ in range(2)]
        eventually(lambda: "RUNNING" in [up.prefect.run(run)["state_type"] for run in trainings])
        assert up.prefect.submit_at_once(f"score/{site.model}", 500) == {201: 500}
        assert [up.prefect.ending(run)["type"] for run in trainings] == ["COMPLETED"] * 2


@pytest.mark.parametrize("seconds", [0.1, 0.3, 0.8, 1.5, 2.5])
@pytest.mark.parametrize("command", [["demo"], ["up", "--prefect-port=0", "--mlflow-port=0"]])
def test_ctrl_c_during_the_start_prints_no_traceback(tmp_path, command, seconds):
    options = {"cwd": tmp_path, "env": new_user(tmp_path), "text": True}
    with Popen([*FBETACUT, *command], stdout=PIPE, stderr=STDOUT, **options) as process:
        # By its own clock, since a busy machine may not even have started Python by ours.
        eventually(lambda: sum(psutil.Process(process.pid).cpu_times()[:2]) > seconds, 60, 0.01)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=120)[0]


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


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["stop", "crash"])
def test_a_restart_keeps_each_pause_and_makes_a_deleted_deployment_again(site, number):
    def read(up):
        return [up.prefect.deployment(f"{f}/{site.model}") for f in ("train", "score", "backtest")]

    with (site.folder / "job.yaml").open("a") as job:
        job.write('schedule: "0 3 1 1 *"\n')
    with start_up(site) as up:
        train, score, backtest = read(up)
        schedule = f"deployments/{train['id']}/schedules/{train['schedules'][0]['id']}"
        up.prefect.call("PATCH", schedule, {"active": False})
        up.prefect.call("POST", f"deployments/{score['id']}/pause_deployment")
        up.prefect.call("DELETE", f"deployments/{backtest['id']}")
        up.send_signal(number)
        assert up.wait(120) in (0, -signal.SIGKILL), up.log.read_text()
    site.check_no_orphan()
    with start_up(site) as up:
        train, score, backtest = read(up)
    assert [train["paused"], score["paused"], backtest["paused"]] == [False, True, False]
    assert [schedule["active"] for schedule in train["schedules"]] == [False]
