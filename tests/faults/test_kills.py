"""SIGKILL and Ctrl-C, at moments that are spread over all that a command does."""

import os
import random
import signal
from dataclasses import replace
from functools import cache, partial

import pytest

from tests.commands import Prefect, eventually
from tests.faults.pauses import Pause
from tests.faults.sites import COMMANDS, OPEN, Site

pytestmark = pytest.mark.faults

KILLS = {"train": 32, "rethreshold": 28, "score": 30, "rollback": 10}
SAMPLED = [
    pytest.param(name, share, 0, marks=pytest.mark.sampled)
    for name, share in (("score", 0.8), ("rollback", 0.7), ("rollback", 0.999))
]


def spread(counts):
    """One seeded moment in each equal share of a command. Every other one strikes a little late."""
    draw = random.Random(0).random
    return [
        pytest.param(name, (at + draw()) / count, 0.02 * draw() * (at % 2), id=f"{name}-{at}")
        for name, count in counts.items()
        for at in range(count)
    ]


@pytest.fixture(scope="session")
def moment_at(template, tmp_path_factory):
    @cache
    def total(name):
        site = template.copy(tmp_path_factory.mktemp("count") / "site")
        site.status()  # which follows the move, as it has before each fault
        return site.run(*COMMANDS[name]).moments

    return lambda name, share: 1 + int(share * total(name))


@pytest.mark.parametrize(("name", "share", "delay"), spread(KILLS) + SAMPLED)
def test_a_killed_command(site, moment_at, name, share, delay):
    before = site.status()
    site.start(*COMMANDS[name], moment=moment_at(name, share), delay=delay).finish(-signal.SIGKILL)
    site.recovers(name, before)


@pytest.mark.parametrize(("name", "share", "_"), spread(dict.fromkeys(KILLS, 2)))
def test_ctrl_c(site, moment_at, name, share, _):
    before = site.status()
    site.start(*COMMANDS[name], moment=moment_at(name, share), signal=signal.SIGINT).finish(130)
    site.recovers(name, before)


@pytest.mark.sampled
def test_a_kill_after_the_promotion_costs_neither_the_fit_nor_the_report(site):
    before = site.status()
    command = site.start(*COMMANDS["train"], pause_in=Pause.BEFORE_THE_REPORT)
    command.wait_for_pause()
    os.kill(command.pid, signal.SIGKILL)
    command.finish(-signal.SIGKILL)
    assert site.status().champion == before.champion + 1

    prefect = Prefect(site.servers["PREFECT_API_URL"].removesuffix("/api"))
    newest = {"sort": "EXPECTED_START_TIME_DESC", "limit": 1}
    [killed] = prefect.call("POST", "flow_runs/filter", newest)
    of_killed, seen = {"flow_runs": {"id": {"any_": [killed["id"]]}}}, []

    def has_stored_all():
        seen.append(
            {task["state_id"] for task in prefect.call("POST", "task_runs/filter", of_killed)}
        )
        return seen[-2:] == [seen[-1]] * 2

    eventually(has_stored_all, pause=2)
    again = site.recovers("train", before)
    assert "had finished this fit" in again.errors
    with site.registry() as registry:
        name = registry.client.get_run(again.json["run_id"]).info.run_name
    assert name == f"v{before.champion + 1} train F2 live"
    assert prefect.run(killed["id"])["state_type"] == "CRASHED"
    assert prefect.call("POST", "task_runs/filter", of_killed | {"task_runs": OPEN}) == []


def test_a_kill_while_mlflow_makes_its_tables(template, tmp_path):
    site = Site.new(tmp_path / "site", template.servers)
    site.start("train", moment=80).finish(-signal.SIGKILL)
    assert [*site.home.glob(".mlflow.db.*")]
    site.run("train")
    assert not [*site.home.glob(".mlflow.db.*")]
    site.check_champion_scores()
    site.check_nothing_running()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_the_plain_command_takes_its_own_server_with_it(site, number):
    """Once while that server makes its tables, and once in mid-run."""
    site = replace(site, servers={})
    before, log = site.status(), site.home / "prefect/prefect.db-wal"
    for has_come in (
        lambda _: log.exists() and log.stat().st_size > 300_000,
        lambda command: "Recording the model" in command.errors,
    ):
        command = site.start(*COMMANDS["train"], plain=True)
        eventually(partial(has_come, command), pause=0.02)
        os.kill(command.pid, number)
        # Python dies of the signal itself if that lands in an `exec`. A shell shows 130 for both.
        command.finish(-number, 130)
        site.check_no_orphan()
    site.recovers("train", before)
