"""What a command loads and starts, and what it refuses before it does."""

import os
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing
from datetime import date

import psutil
import pytest

from fbetacut.errors import InputError
from fbetacut.partitions.heads import first_names
from fbetacut.runtime.first_look import refuse_slips
from fbetacut.schemas.settings.flow_table import FLOWS
from fbetacut.schemas.settings.flows import DataSettings, TrainSettings
from tests.commands import FBETACUT, eventually, new_user, run_command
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


def write_tables(folder):
    save(customers(300), folder / "l.csv")
    save(pool := customers(400, 1).drop(columns="churn"), folder / "p.csv")
    save(pool.drop(columns="usage"), folder / "few.parquet")


def run_and_list_imports(line, folder, status):
    env = new_user(folder) | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run_command(*line.split(), folder=folder, env=env, status=status)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_slip_is_refused_in_the_flows_words_without_a_run(
    fbetacut, prefect_server, model, tmp_path
):
    write_tables(tmp_path)
    fbetacut(*TRAIN.split(), "--model", model)
    fbetacut("score", "p.csv", "--out", "s.csv", "--model", model)
    (tmp_path / "job.yaml").write_text("audit:\n  labels: l.csv\n")
    for line in SLIPS:
        words = *line.split(), "--model", model, "--json"
        typed = fbetacut(*words, status=2)
        unattended = fbetacut(*words, "--config", "job.yaml", status=2)
        assert ("Prefect: " in typed.stderr, "Prefect: " in unattended.stderr) == (False, True), (
            line
        )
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
def test_scoring_loads_nothing_that_only_fits_and_its_server_ends_with_it(tmp_path):
    write_tables(tmp_path)
    env, scoring = new_user(tmp_path), "score p.csv --out s.csv"
    run_command(*TRAIN.split(), folder=tmp_path, env=env)
    loaded = run_and_list_imports(scoring, tmp_path, status=0)
    assert {"prefect", "mlflow"} <= loaded
    for_fitting = {"sklearn", "lightgbm", "scipy.stats", "scipy.optimize", "matplotlib", "numba"}
    assert not loaded & for_fitting

    with closing(sqlite3.connect(tmp_path / "my home/prefect/prefect.db")) as database:
        tasks = database.execute("SELECT state_type, task_inputs FROM task_run").fetchall()
    assert {state for state, _ in tasks} == {"COMPLETED"}
    assert any("task_run" in inputs for _, inputs in tasks)  # the edges of the run's graph

    os.mkfifo(tmp_path / "stuck.csv")
    words = [*FBETACUT, "score", "stuck.csv", "--out", "s.csv"]
    with subprocess.Popen(words, cwd=tmp_path, env=env, stderr=subprocess.PIPE) as command:
        assert any(b"Reading" in line for line in command.stderr)
        servers = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(signal.SIGKILL)
    assert servers
    eventually(lambda: all(map(has_ended, servers)), 60)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
