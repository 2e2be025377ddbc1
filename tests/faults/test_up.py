"""Under `fbetacut up`: a cancel in the browser, fifty cycles, and a kill of `up` itself."""

import datetime as dt
import os
import signal
from dataclasses import replace

import psutil
import pytest

from fbetacut.stores.runs import Run
from tests.commands import eventually, serving
from tests.faults.sites import BUDGET, ROWS
from tests.tables import customers, save

pytestmark = pytest.mark.faults

CYCLES, WARM_UP = 50, 10


def joined(site, up):
    """Commands of this site go through the servers of `up`."""
    mlflow = up.tables[0].partition("/#")[0]
    servers = {"PREFECT_API_URL": f"{up.prefect.address}/api", "MLFLOW_TRACKING_URI": mlflow}
    return replace(site, servers=servers, up=up.pid)


def start_up(site):
    return serving("--config", "job.yaml", folder=site.folder, env=replace(site, servers={}).env)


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


def test_fifty_daily_cycles_leave_memory_flat_and_no_stray_file(site):
    """Each day solves the threshold again and scores. On every tenth, `up` trains first."""
    with start_up(site) as up:
        site, marks = joined(site, up), {}
        for day in range(1, CYCLES + 1):
            date = str(dt.date(2030, 1, 1) + dt.timedelta(day))
            rows = customers(ROWS, 100 + day, first_id=day * ROWS).drop(columns="churn")
            save(rows, site.folder / "batch.csv")
            if day % 10 == 1:
                run = up.prefect.start(f"train/{site.model}", date=date, seed=day)
                assert up.prefect.ending(run)["type"] == "COMPLETED"
            assert site.run("rethreshold", "batch.csv", "--date", date).json["promoted"]
            assert site.run("score", "--date", date).json["flagged"] <= BUDGET
            if day in (WARM_UP, CYCLES):
                family = [psutil.Process(up.pid), *psutil.Process(up.pid).children(recursive=True)]
                marks[day] = {
                    "MB": sum(process.memory_info().rss for process in family) // 2**20,
                    "open files": sum(process.num_fds() for process in family),
                    "processes": len(family),
                    "other files": other_files(site),
                }
        print(
            {day: {**mark, "other files": len(mark["other files"])} for day, mark in marks.items()}
        )
        early, late = marks[WARM_UP], marks[CYCLES]
        assert late["MB"] < 1.1 * early["MB"]
        assert late["open files"] < early["open files"] + 15  # idle connections come and go
        assert (late["processes"], late["other files"]) == (
            early["processes"],
            early["other files"],
        )
        assert len(site.batches()) == CYCLES
        site.check_outputs_whole()
        site.check_champion_scores()
        site.check_no_lock()
        site.check_nothing_running()
    site.check_no_orphan()


def other_files(site):
    """All but what is meant to grow: the runs' artifacts and the record's batches."""
    files = {*site.folder.rglob("*"), *site.temporary.rglob("*")}
    meant = {*site.home.glob("artifacts/**/*"), *site.batches()}
    return {f for f in files if not {f, f.parent} & meant and not f.name.endswith("-journal")}
