"""Types the commands of the reference pages, on small tables and free ports."""

import os
import re
import subprocess
from contextlib import ExitStack, chdir
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from fbetacut.runtime.servers.processes import Child, claim_port
from tests.commands import Prefect, run_command
from tests.tables import customers, save

DOCS = Path(__file__).parents[2] / "docs"
PLACEHOLDERS = {"ID": "c0000407", "FILE": "pool.csv", "OUT": "out.csv", "JOB.yaml": "job.yaml"}


class Shell:
    def __init__(self, folder, model, running):
        self.folder, self.running = folder, running
        self.words = PLACEHOLDERS | {"NAME": model, "nightly": f"pool-{model}"}

    def lines(self, page, *starts):
        """The page's commands that start so, with their optional parts."""
        text = (DOCS / page).read_text()
        typed = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", text, re.DOTALL))
        for placeholder, word in self.words.items():
            typed = re.sub(rf"\b{re.escape(placeholder)}\b", word, typed)
        lines = [re.sub(r"^\$ |[][]| +(#.*|&)$", "", line) for line in typed.splitlines()]
        assert all(any(line.startswith(start) for line in lines) for start in starts)
        return [line for line in lines if line.startswith(starts)]

    def run(self, line):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "timeout": 600}
        done = subprocess.run(["bash", "-ec", line], cwd=self.folder, text=True, **options)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def start(self, line):
        with chdir(self.folder):
            child = Child(line, ["bash", "-ec", line], os.environ, self.folder / "log", grace=3)
        return self.running.enter_context(child)


@pytest.fixture
def shell(prefect_server, tmp_path, model):
    rows = customers(800).rename(columns={"churn": "fraud", "plan": "region"})
    rows["day"] = pd.date_range("2026-01-01", periods=40).repeat(20)
    save(rows[:400], tmp_path / "labeled.csv")
    save(rows[400:].drop(columns="fraud"), tmp_path / "pool.csv")
    save(rows[400:][["id", "fraud"]], tmp_path / "labels.csv")
    with ExitStack() as running:
        yield Shell(tmp_path, model, running)


@pytest.fixture
def trained(shell, model):
    roles = "--target", "fraud", "--id", "id", "--model", model
    return run_command("train", "labeled.csv", *roles, "--json", folder=shell.folder).json


def test_backtest(shell):
    [line] = shell.lines("backtest.md", "fbetacut")
    assert "hindsight" in shell.run(line.replace("--periods 20", "--periods 4"))


def test_decisions_and_audit(shell, trained, model):
    explain, score = shell.lines(
        "decisions.md", "fbetacut explain", "fbetacut score pool.csv --out out"
    )
    shell.run(f"{score} --model {model} --date 2026-02-01")
    assert "reason_3" in pd.read_csv(shell.folder / "out.csv")
    assert "gives the same score" in shell.run(explain)
    [audit] = shell.lines("audit.md", "fbetacut")
    assert "2026-W05" in shell.run(audit)


def test_serving(shell, trained, model):
    export, serve = shell.lines("method.md", "export", "mlflow")
    (shell.folder / ".fbetacut").symlink_to(os.environ["FBETACUT_HOME"])
    serve, port = serve.replace("/demo@", f"/{model}@"), claim_port()
    address = f"http://127.0.0.1:{port}"
    shell.start(f"{export}; {serve} --port {port}").wait_until_healthy(f"{address}/ping")
    rows = {"content": (shell.folder / "pool.csv").read_bytes(), "timeout": 60}
    answer = httpx.post(f"{address}/invocations", headers={"Content-Type": "text/csv"}, **rows)
    assert len(answer.json()["predictions"]) == 400


def test_a_work_pool_whose_worker_knows_no_home(shell, trained, model):
    init, create, deploy, work = shell.lines(
        "operations.md", "fbetacut init", "prefect", "fbetacut deploy"
    )
    for line in (f"{init} --target fraud --model {model}", create, deploy):
        shell.run(line)
    prefect = Prefect(os.environ["PREFECT_API_URL"].removesuffix("/api"))
    deployment = prefect.deployment(f"score/{model}")["id"]
    prefect.call("POST", f"deployments/{deployment}/pause_deployment")
    shell.run(deploy)
    assert prefect.deployment(f"score/{model}")["paused"]

    shell.start(f"env -u FBETACUT_HOME {work}")
    paths = {"file": str(shell.folder / "pool.csv"), "out": str(shell.folder / "out.csv")}
    assert prefect.ending(prefect.start(f"score/{model}", **paths))["type"] == "COMPLETED"
    assert "gives the same score" in shell.run(f"fbetacut explain c0000407 --model {model}")


def test_dask(shell, trained, model):
    (shell.folder / "pool").mkdir()
    (shell.folder / "pool.csv").rename(shell.folder / "pool/part.csv")
    shell.words |= {"8786": (port := str(claim_port())), "8787": "0"}
    scheduler, worker, score = shell.lines("performance.md", "dask", "fbetacut")
    shell.start(scheduler)
    shell.start(worker)
    with Client(f"tcp://127.0.0.1:{port}", timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    assert "with 2 workers" in shell.run(f"{score} --model {model}")
    assert len(pd.read_parquet(shell.folder / "scores.parquet")) == 400


def test_studies(shell, model):
    shell.words |= {"1024,8192,65536": "128,512", "400": "3"}
    smaller = f"--sizes 128,512 --repeats 3 --skip pool,lightgbm --model {model}"
    default, other = shell.lines("theory.md", "fbetacut")
    shell.run(f"{default} --cell 1,1,1 {smaller}")
    assert (shell.folder / "study/trials.csv").exists()
    assert "bumps" in shell.run(f"{other} {smaller}")


def test_inputs_prints_what_the_page_shows(shell, model):
    header, rows = "Kunde;Stadt;Umsatz;Seit;Aktiv", []
    for number, draw in enumerate(np.random.default_rng(0).random((700, 4)), 1):
        amount = f"{3000 * draw[0]:,.2f} €".translate(str.maketrans(",.", ".,"))
        since = pd.Timestamp("2020-01-01") + pd.Timedelta(days=int(900 * draw[1]))
        cells = [f"{number:05}", ["Köln", "Bonn"][number % 2], amount, f"{since:%d.%m.%Y}"]
        rows.append([*cells, *np.where([draw[2] < 0.5, draw[3] < draw[0] ** 2], "ja", "nein")])
    lines = ["Kundenliste März", "", f"{header};Kündigung", *map(";".join, rows[100:])]
    (shell.folder / "kunden.csv").write_text("\n".join(lines), "cp1252")
    rows = [row[:-1] for row in rows[:100]]
    rows[3][2], rows[8] = "viel", [*rows[8], "x"]
    (shell.folder / "neu.csv").write_text("\n".join([header, *map(";".join, rows)]), "utf-8")

    validate, score, cat = shell.lines("inputs.md", "fbetacut", "cat")
    said = shell.run(validate)
    shell.run(f"{validate.replace('validate', 'train')} --model {model}")
    said += shell.run(f"{score} --model {model} && {cat}")
    blocks = re.findall(r"```console\n(.*?)```", (DOCS / "inputs.md").read_text(), re.DOTALL)
    shown = {line for line in "".join(blocks).splitlines() if not line.startswith(("$", "..."))}
    assert shown <= {*said.splitlines()}, said
