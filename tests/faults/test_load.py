"""Many commands at once, many cycles in a row, and many clients of the served model."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pandas as pd
import pytest

from fbetacut.runtime.servers.processes import Child, claim_port
from tests.faults.sites import BUDGET, COMMANDS, ROWS, Site
from tests.tables import customers, save

pytestmark = pytest.mark.faults


def all_at_once(site, commands, **fault):
    started = [site.start(*arguments, **fault) for arguments in commands]
    return [command.finish().json for command in started]


def check_at_rest(site):
    site.check_champion_scores()
    site.check_no_lock()
    site.check_nothing_running()
    site.check_no_orphan()
    assert [*site.home.glob("work/*")] == []


def test_the_first_eight_commands_ever_at_once(tmp_path):
    """Plain commands, each with its own Prefect server. Two are twins."""
    site = Site.new(tmp_path / "site", {})
    trainings = [["train", "--seed", seed] for seed in (0, 0, 1, 2, 3, 4)]
    results = all_at_once(site, [*trainings, ["status"], ["status"]], plain=True)
    one, twin, *others = (result["version"] for result in results[:6])
    # As when they run in turn: only another version in between makes the twin register again.
    assert abs(one - twin) != 1
    versions = sorted([*{one, twin}, *others])
    assert versions == [*range(1, len(versions) + 1)]
    assert sorted(change.version for change in site.status().history) == versions
    check_at_rest(site)


def test_eight_commands_of_every_kind_at_once(site):
    before, scorings = site.status(), []
    for seed in range(4):
        save(customers(ROWS, 10 + seed, first_id=ROWS * seed), site.folder / f"{seed}.csv")
        scorings.append([*COMMANDS["score"], f"{seed}.csv", "--out", f"{seed}.parquet"])
    others = [COMMANDS["train"], COMMANDS["rethreshold"], ["promote", 1], ["status"]]
    results = all_at_once(site, [*scorings, *others])

    outputs = [pd.read_parquet(site.folder / f"{seed}.parquet") for seed in range(4)]
    assert [len(out) for out in outputs] == [ROWS] * 4
    assert sum(out["flag"].sum() for out in outputs) == BUDGET
    recorded = pd.concat(map(pd.read_parquet, site.batches()))
    assert sorted(recorded["id"]) == sorted(pd.concat(outputs)["id"])
    changes = site.status().history[len(before.history) :]
    assert sorted(c.version for c in changes) == sorted([1, *(r["version"] for r in results[4:6])])
    check_at_rest(site)


def as_records(rows):
    return {"dataframe_records": json.loads(rows.to_json(orient="records", double_precision=15))}


def malformed(rows):
    row = as_records(rows)["dataframe_records"][0]
    as_json, as_csv = ({"Content-Type": kind} for kind in ("application/json", "text/csv"))
    return {
        "cut off": {"content": json.dumps(as_records(rows))[:50], "headers": as_json},
        "no body": {"content": b"", "headers": as_json},
        "no text": {"content": b"\xff\xfe\x00\x80", "headers": as_json},
        "a list": {"json": [row]},
        "unknown key": {"json": {"rows": [row]}},
        "no rows but a word": {"json": {"dataframe_records": "none"}},
        "a missing column": {"json": {"dataframe_records": [{"usage": 1.0}]}},
        "a word for a number": {"json": {"dataframe_records": [row | {"visits": "many"}]}},
        "an object for a number": {"json": {"dataframe_records": [row | {"visits": {"a": 1}}]}},
        "ragged": {"json": {"dataframe_split": {"columns": [*row], "data": [[1, 2]]}}},
        "no columns": {"json": {"inputs": [1, 2, 3]}},
        "an open quote": {"content": 'usage,amount\n"1,2', "headers": as_csv},
        "other columns": {"content": "a,b\n1,2\n", "headers": as_csv},
        "another type": {"content": "<rows/>", "headers": {"Content-Type": "text/xml"}},
        "no type": {"content": json.dumps(as_records(rows))},
    }


def test_the_served_model_under_eight_clients(site):
    rows = pd.read_csv(site.folder / "pool.csv", dtype={"postcode": str})
    with site.registry() as registry:
        expected = registry.resolve().load().rule.decide(rows)
        env = site.env | {"MLFLOW_TRACKING_URI": registry.client.tracking_uri}
    url, bad = f"http://127.0.0.1:{(port := claim_port())}", malformed(rows[:3])
    singles = [as_records(rows[at : at + 1]) for at in range(ROWS)]

    def client(seed):
        """Every fifth request is malformed."""
        draw, seconds, wrong = random.Random(seed), [], set()
        with httpx.Client(base_url=url, timeout=60) as http:
            for number in range(250):
                kind = [*bad][(seed + number // 5) % len(bad)] if number % 5 == 0 else None
                at, started = draw.randrange(ROWS), time.perf_counter()
                response = http.post("/invocations", **bad.get(kind, {"json": singles[at]}))
                seconds.append(time.perf_counter() - started)
                if kind is None:
                    [answer] = response.raise_for_status().json()["predictions"]
                    assert answer == pytest.approx(expected.iloc[at].to_dict(), abs=1e-12)
                elif not response.is_client_error:
                    wrong.add((kind, response.status_code))
        return seconds, wrong

    serve = ["mlflow", "models", "serve", "-m", f"models:/{site.model}@champion", "-p", str(port)]
    with Child("The model", [*serve, "--env-manager", "local"], env, site.folder / "log") as server:
        server.wait_until_healthy(f"{url}/ping")
        started = time.perf_counter()
        with ThreadPoolExecutor(8) as clients:
            seconds, wrong = zip(*clients.map(client, range(8)), strict=True)
        rate = np.size(seconds) / (time.perf_counter() - started)
    median, p99 = np.percentile(seconds, [50, 99]) * 1000
    print(f"{rate:.0f} requests a second; median {median:.0f} ms, p99 {p99:.0f} ms")
    assert set().union(*wrong) == set()
    site.check_no_orphan()
