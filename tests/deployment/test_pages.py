"""Types the first tutorial and the guides, on free ports, and compares what they show."""

import json
import os

import numpy as np
import pandas as pd
import pytest
from distributed import Client

from fbetacut.runtime.servers.processes import claim_port
from tests.commands import Prefect
from tests.manual import ROOT, Terminal, blocks


@pytest.fixture(scope="module")
def census(prefect_server, tmp_path_factory):
    """The folder in which the first tutorial has been followed."""
    user = tmp_path_factory.mktemp("user")
    [(_, setup)] = blocks("tutorial/first-model.md", "sh")
    Terminal(ROOT, os.environ | {"HOME": str(user)}).run(setup.splitlines()[-1])
    folder = user / "census"
    terminal = Terminal(folder, os.environ | {"FBETACUT_HOME": str(folder / ".fbetacut")})
    terminal.follow("tutorial/first-model.md")
    return terminal


@pytest.fixture
def terminal(census):
    return Terminal(census.folder, census.env)


def script(page):
    return "".join(text for _, text in blocks(page, "sh")).splitlines()


@pytest.mark.parametrize(
    "guide",
    [
        "train",
        "databases",
        "get-labels",
        "text",
        "labels",
        "score",
        "explain",
        "mlflow",
        "access",
        "model-page",
    ],
)
def test_a_guide_prints_what_it_shows(terminal, guide):
    assert terminal.follow(f"guides/{guide}.md")


def test_serving(terminal):
    terminal.words["5001"] = port = str(claim_port())
    with terminal.start("; ".join(script("guides/serve.md"))) as server:
        server.wait_until_healthy(f"http://127.0.0.1:{port}/ping")
        answers = pd.DataFrame(json.loads(terminal.follow("guides/serve.md"))["predictions"])
    scored = pd.read_csv(terminal.folder / "scored.csv")[:2]
    pd.testing.assert_frame_equal(answers, scored[["score", "flag"]])


def test_a_work_pool_whose_worker_knows_no_home(terminal, tmp_path):
    terminal.follow("guides/schedule.md")
    prefect = Prefect(os.environ["PREFECT_API_URL"].removesuffix("/api"))
    deployment = prefect.deployment("score/income")["id"]
    prefect.call("POST", f"deployments/{deployment}/pause_deployment")
    terminal.run("fbetacut deploy --config income.yaml --work-pool nightly")
    assert prefect.deployment("score/income")["paused"]

    rows = pd.read_csv(terminal.folder / "pool.csv.gz")[:1].assign(person="newcomer")
    rows.to_csv(terminal.folder / "new.csv", index=False)
    [work] = script("guides/schedule.md")
    with Terminal(tmp_path, terminal.env).start(f"env -u FBETACUT_HOME {work}"):
        run = prefect.start("score/income", file="new.csv", out="new-scored.csv")
        assert prefect.ending(run)["type"] == "COMPLETED"
    assert "gives the same score" in terminal.run("fbetacut explain newcomer --model income")


def test_dask(terminal):
    terminal.words |= {"8786": (port := str(claim_port())), "8787": "0"}
    scheduler, worker = script("guides/large-tables.md")
    with terminal.start(scheduler), terminal.start(worker):
        with Client(f"tcp://127.0.0.1:{port}", timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        assert "with 2 workers" in terminal.follow("guides/large-tables.md")
    assert len(pd.read_parquet(terminal.folder / "scores.parquet")) == 18_561


def test_the_guides_that_change_the_champion(terminal):
    """Last of those on the tutorial's model, since the others expect its first version."""
    for guide in ("gate", "rollback", "rethreshold", "limits"):
        terminal.follow(f"guides/{guide}.md")
    status = json.loads(terminal.run("fbetacut status --model income --json").splitlines()[-1])
    states = [version["state"] for version in status["versions"]]
    assert states == ["retired", "refused", "rolled back", "retired", "champion"]


def test_studies(terminal, model):
    terminal.words |= {"1024,8192,65536": "128,512", "400": "3"}
    smaller = f"--sizes 128,512 --repeats 3 --skip pool,lightgbm --model {model}"
    default, other = script("evidence/theory.md")
    terminal.run(f"{default} --cell 1,1,1 {smaller}")
    assert (terminal.folder / "study/trials.csv").exists()
    assert "bumps" in terminal.run(f"{other} {smaller}")


def test_a_messy_file(terminal):
    header, rows = "Kunde;Stadt;Umsatz;Seit;Aktiv", []
    for number, draw in enumerate(np.random.default_rng(0).random((700, 4)), 1):
        amount = f"{3000 * draw[0]:,.2f} €".translate(str.maketrans(",.", ".,"))
        since = pd.Timestamp("2020-01-01") + pd.Timedelta(days=int(900 * draw[1]))
        cells = [f"{number:05}", ["Köln", "Bonn"][number % 2], amount, f"{since:%d.%m.%Y}"]
        rows.append([*cells, *np.where([draw[2] < 0.5, draw[3] < draw[0] ** 2], "ja", "nein")])
    lines = ["Kundenliste März", "", f"{header};Kündigung", *map(";".join, rows[100:])]
    (terminal.folder / "kunden.csv").write_text("\n".join(lines), "cp1252")
    rows = [row[:-1] for row in rows[:100]]
    rows[3][2], rows[8] = "viel", [*rows[8], "x"]
    (terminal.folder / "neu.csv").write_text("\n".join([header, *map(";".join, rows)]), "utf-8")
    assert terminal.follow("guides/files.md", figures=True)
