"""Fifty scheduled days under one `fbetacut up`."""

import datetime as dt

import psutil
import pytest

from tests.faults.sites import BUDGET, ROWS, joined, start_up
from tests.tables import customers, save

pytestmark = pytest.mark.faults

CYCLES, WARM_UP = 50, 10


def test_fifty_daily_cycles_leave_memory_flat_and_no_stray_file(site):
    """Each day `up` takes up a run that is due, and a command scores. One in ten is a training."""
    with start_up(site) as up:
        site, marks = joined(site, up), {}
        versions = len(site.status().versions)
        for day in range(1, CYCLES + 1):
            date = str(dt.date(2030, 1, 1) + dt.timedelta(day))
            rows = customers(ROWS, 100 + day, first_id=day * ROWS).drop(columns="churn")
            save(rows, site.folder / "batch.csv")
            if day % 10 == 1:
                run = up.prefect.start(f"train/{site.model}", date=date, seed=day)
            else:
                batch = str(site.folder / "batch.csv")
                run = up.prefect.start(f"rethreshold/{site.model}", date=date, pool=batch)
            assert up.prefect.ending(run)["type"] == "COMPLETED"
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
        assert site.status().champion == versions + CYCLES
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
