"""What a command loads and starts, and what it refuses before it does."""

import os
import sqlite3
import subprocess
import threading
from contextlib import closing
from datetime import date

import psutil
import pytest

from fbetacut.decisions.output import Destination
from fbetacut.errors import InputError
from fbetacut.partitions.heads import first_names
from fbetacut.runtime.first_look import refuse_slips
from fbetacut.schemas.settings.flow_table import FLOWS
from fbetacut.schemas.settings.flows import DataSettings, TrainSettings
from tests.commands import FBETACUT, Prefect, eventually, new_user, run_command
from tests.tables import customers, save

TRAIN = "train l.csv --target churn --id id"
MANY_SLIPS = "train l.csv --target churn --id key --drop usgae --pool few.parquet --test p.csv"
SLIPS = [
    MANY_SLIPS,
    "backtest l.csv --target chrun --time day",
    "score few.parquet --out s.csv --id key --copy note",
    "rethreshold few.parquet",
    "select p.csv --out sheet.csv --id key",
    "audit l.csv --id key --target chrun",
]
AUTOMATION = {
    "name": "A user's own",
    "trigger": {"type": "event", "posture": "Reactive", "expect": ["prefect.flow-run.Running"]},
    "actions": [{"type": "do-nothing"}],
}


def write_tables(folder):
    save(customers(300), folder / "l.csv")
    save(pool := customers(400, 1).drop(columns="churn"), folder / "p.csv")
    save(pool.drop(columns="usage"), folder / "few.parquet")


def run_and_list_imports(line, folder, status):
    env = new_user(folder) | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run_command(*line.split(), folder=folder, env=env, status=status)
    names = [line.rpartition("|")[2].strip().split(".") for line in done.stderr.splitlines()]
    return {".".join(name[:depth]) for name in names for depth in (1, 2)}


def count_runs():
    prefect = Prefect(os.environ["PREFECT_API_URL"].removesuffix("/api"))
    return prefect.call("POST", "flow_runs/count")


def test_a_slip_is_refused_in_the_flows_words_without_a_run(
    fbetacut, prefect_server, model, tmp_path
):
    write_tables(tmp_path)
    fbetacut(*TRAIN.split(), "--model", model)
    fbetacut("score", "p.csv", "--out", "s.csv", "--model", model)
    (tmp_path / "job.yaml").write_text("audit:\n  labels: l.csv\n")
    for line in SLIPS:
        words = *line.split(), "--model", model, "--json"
        before = count_runs()
        typed = fbetacut(*words, status=2)
        assert (count_runs(), "MLflow: " in typed.stderr) == (before, True), line
        unattended = fbetacut(*words, "--config", "job.yaml", status=2)
        assert count_runs() == before + 1, line
        assert typed.json == unattended.json


@pytest.mark.parametrize(
    ("flow", "given", "cause"),
    [
        ("train", {"labeled": "l.csv", "target": "churn", "pool": "none/"}, "no file none/"),
        ("backtest", {"labeled": "none.csv", "target": "a", "time": "b"}, "no file none.csv"),
        ("score", {"file": "{date}.csv", "out": "s.csv", "date": "2025-01-31"}, "2025-01-31.csv"),
        ("score", {"file": "p.csv", "out": "s.json"}, "no known format"),
        ("score", {"file": "p.csv", "out": "p.csv"}, "also the input"),
        ("rethreshold", {"pool": "none.csv"}, "no file none.csv"),
        ("select", {"table": "p.csv", "out": "sheet.pdf"}, "no known format"),
        ("audit", {"labels": "none.csv"}, "no file none.csv"),
    ],
)
def test_the_first_look_sees_a_wrong_path(flow, given, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path)
    with pytest.raises(InputError, match=cause):
        refuse_slips(FLOWS[flow].settings(**given))


def test_the_first_look_lets_the_id_be_copied_whatever_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/unused.db")
    save(customers(20).rename(columns={"id": "row"}), tmp_path / "p.csv")
    settings = FLOWS["score"].settings(file="p.csv", out="s.csv", copy_columns=["row"])
    with pytest.raises(InputError, match="'row'"):
        Destination(settings, date.today()).check()
    refuse_slips(settings)


def test_a_webhook_still_hears_of_a_missing_file(fbetacut, prefect_server, webhook, model):
    fbetacut("train", "none.csv", "--target", "churn", "--model", model, status=2)
    [message] = webhook.texts
    assert "There is no file" in message


def test_a_slip_loads_no_framework_and_writes_nothing(tmp_path):
    write_tables(tmp_path)
    loaded = run_and_list_imports(MANY_SLIPS, tmp_path, status=2)
    assert "pandera" in loaded
    assert not loaded & {"prefect", "mlflow", "sklearn", "lightgbm", "scipy.stats"}
    assert not (tmp_path / "my home").exists()


def test_the_first_look_leaves_alone_a_pipe_and_a_column_that_comes_late(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    # Opening a pipe that nobody writes to would never return.
    looking = threading.Thread(
        target=refuse_slips, args=[TrainSettings(labeled=str(pipe), target="churn")], daemon=True
    )
    looking.start()
    looking.join(60)
    assert not looking.is_alive()

    unlabeled = customers(30_000, 1, first_id=300).drop(columns="churn")
    parts = (rows.to_json(orient="records", lines=True) for rows in (unlabeled, customers(300)))
    (late := tmp_path / "late.jsonl").write_text("".join(parts))
    assert "churn" not in first_names(str(late), DataSettings(), date.today())
    refuse_slips(TrainSettings(labeled=str(late), target="churn", id="ID"))
    with pytest.raises(InputError, match="Is it 'churn'"):
        refuse_slips(TrainSettings(labeled=str(late), target="chrun"))


@pytest.mark.servers
def test_a_private_server_ends_with_its_command_and_scoring_loads_little(tmp_path):
    write_tables(tmp_path)
    os.mkfifo(tmp_path / "stuck.csv")
    env, words = new_user(tmp_path), [*FBETACUT, "train", "stuck.csv", "--target", "churn"]
    with subprocess.Popen(words, cwd=tmp_path, env=env, stderr=subprocess.PIPE) as command:
        try:
            assert any(b"Reading" in line for line in command.stderr)
            servers = psutil.Process(command.pid).children(recursive=True)
            [port] = {c.laddr.port for c in servers[-1].net_connections() if c.status == "LISTEN"}
            Prefect(f"http://127.0.0.1:{port}").call("POST", "automations/", AUTOMATION)
        finally:
            command.kill()
    eventually(lambda: all(map(has_ended, servers)), 60)

    run_command(*TRAIN.split(), folder=tmp_path, env=env)
    loaded = run_and_list_imports("score p.csv --out s.csv", tmp_path, status=0)
    assert {"prefect", "mlflow"} <= loaded
    for_fitting = {"sklearn", "lightgbm", "scipy.stats", "scipy.optimize", "matplotlib", "numba"}
    assert not loaded & for_fitting

    with closing(sqlite3.connect(tmp_path / "my home/prefect/prefect.db")) as database:
        tasks = database.execute("SELECT name, state_type, task_inputs FROM task_run").fetchall()
        events = database.execute("SELECT event FROM events").fetchall()
    _, state, inputs = next(task for task in tasks if task[0].startswith("score rows"))
    assert (state, "task_run" in inputs) == ("COMPLETED", True)  # an edge of the run's graph
    assert ("prefect.automation.action.executed",) in events


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
