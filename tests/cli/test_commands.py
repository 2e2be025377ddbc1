import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from fbetacut.runtime.servers.processes import claim_port
from tests.tables import customers, save

TRAIN_KEYS = {"run_id", "tracking_uri", "model_uri", "version", "threshold", "expected_fscore"}


def test_the_help_loads_no_heavy_library_and_writes_nothing(tmp_path, environment):
    command = [sys.executable, "-X", "importtime", "-m", "fbetacut", "--help"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "typer" in loaded) == (0, True)
    assert not loaded & {"prefect", "mlflow", "lightgbm"}
    assert [*tmp_path.iterdir()] == []


def test_bad_input_has_status_2_and_every_finding(fbetacut, tmp_path):
    save(customers(300).assign(id="same", churn=["left", "stayed"] * 150), tmp_path / "l.csv")
    done = fbetacut("validate", "l.csv", "--target", "churn", "--id", "id", "--json", status=2)
    for words in ("l.csv", "--positive", "'left'", "repeats ids"):
        assert words in done.stderr
        assert words in done.json["error"]


@pytest.mark.servers
def test_the_demo_is_fully_recorded_and_leaves_the_users_servers_alone(
    fbetacut, environment, tmp_path
):
    nobody = f"http://127.0.0.1:{claim_port()}"
    theirs = {"MLFLOW_TRACKING_URI": nobody, "PREFECT_API_URL": f"{nobody}/api"}
    done = fbetacut("demo", "--json", env=environment | theirs)
    assert {*TRAIN_KEYS, "fscore", "promoted", "reason"} <= done.json.keys()
    assert done.json["fscore"] == pytest.approx(0.71, abs=0.01)
    assert (done.json["model_uri"], done.json["promoted"]) == ("models:/demo/1", True)
    assert not {"INFO", "WARNING", "|"} & set(done.stderr.split())

    home = tmp_path / "my home"
    assert (home / ".gitignore").read_text() == "*\n"
    with closing(sqlite3.connect(home / "prefect/prefect.db")) as database:
        assert database.execute("SELECT state_type FROM flow_run").fetchall() == [("COMPLETED",)]
        tasks = dict(database.execute("SELECT name, state_type FROM task_run"))
    assert set(tasks.values()) == {"COMPLETED"}
    assert {"fit eta", "solve threshold", "report"} <= {name.rpartition("-")[0] for name in tasks}


def test_from_a_table_to_flags_and_back_to_an_earlier_version(
    fbetacut, prefect_server, model, tmp_path
):
    save(customers(600), tmp_path / "l.csv")
    save(customers(900, 1).drop(columns="churn"), tmp_path / "p.parquet")
    fbetacut("init", "l.csv", "--pool", "p.parquet", "--model", model)
    job = "--config", "job.yaml"
    assert "  fbetacut score FILE --out" in fbetacut("train", *job).stdout
    refused = fbetacut("train", *job, "--drop", "usage", "--fail-on-refusal", "--json", status=3)
    assert (refused.json["version"], refused.json["promoted"]) == (2, False)

    assert fbetacut("promote", 2, *job, "--json").json["champion"] == 2
    assert "Version 1 " in fbetacut("rollback", *job, "--reason", "[red]noisy").stdout
    shown = fbetacut("status", *job).stdout
    assert "It is pinned" in shown
    assert "Version 1 is pinned" in Path(shown.split("The model's page: ")[1].strip()).read_text()
    assert "rollback 2: [red]noisy" in shown

    scored = fbetacut("score", "p.parquet", "--out", "s.csv", *job, "--json").json
    rows = pd.read_csv(tmp_path / "s.csv")
    assert list(rows) == ["id", "score", "flag", "version"]
    assert [scored[key] for key in ("rows", "flagged", "version")] == [900, rows["flag"].sum(), 1]


def test_a_backtest_prints_its_keys_as_json(fbetacut, prefect_server, model, tmp_path):
    save(customers(600).assign(hour=range(600)), tmp_path / "l.csv")
    roles = "--target", "churn", "--id", "id", "--time", "hour", "--periods", 3
    policies = fbetacut("backtest", "l.csv", *roles, "--model", model, "--json").json["policies"]
    assert {"default", "frozen", "hindsight"} <= policies.keys()
    for policy in policies.values():
        first, second = policy["periods"]
        assert {"fscore", "flagged", "threshold"} <= first.keys()
        assert policy["fscore"] == pytest.approx((first["fscore"] + second["fscore"]) / 2)


def test_the_readmes_commands(fbetacut, prefect_server, tmp_path):
    save(customers(300), tmp_path / "labeled.csv")
    save(customers(400, 1).drop(columns="churn"), tmp_path / "pool.csv")
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    for line in re.findall(r"^fbetacut (.*)", readme, re.MULTILINE):
        fbetacut(*shlex.split(line, comments=True))
    assert len(pd.read_csv(tmp_path / "scored.csv")) == 400
