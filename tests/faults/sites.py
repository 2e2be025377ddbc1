"""A user's folder with a job and a home, and what must be true of it after any fault."""

import json
import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
from filelock import FileLock

from fbetacut.io.process_names import has_died
from fbetacut.registry import promotion
from fbetacut.registry.lock import LEASE_SECONDS, claims, registry_lock
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry
from tests.commands import Prefect, eventually, serving
from tests.faults.launching import Command, Fault
from tests.tables import customers, save

MODEL, ROWS, BUDGET = "churn", 400, 60
YESTERDAY = "id,score,flag,version\nyesterday,0.5,1,1\n"
JOB = f"""
labeled: labeled.csv
pool: pool.csv
target: churn
id: id
learning: {{curve: false}}
partition_rows: 200
score:
  file: batch.csv
  out: scored.csv
  limits: {{alerts_per_day: {BUDGET}}}
"""
# The date keeps a run across midnight from being another day's batch.
COMMANDS = {
    "train": ["train", "--beta", 2, "--date", "2030-01-01"],
    "rethreshold": ["rethreshold", "batch.csv", "--date", "2030-01-01"],
    "score": ["score", "--date", "2030-01-01"],
    "rollback": ["rollback"],
}
OPEN = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}


@dataclass(frozen=True)
class Site:
    """`servers` holds the variables that name a server; without one, its store is embedded.

    `up` is the process of a running `fbetacut up`, whose children are no orphans.
    """

    folder: Path
    servers: dict
    model: str = MODEL
    up: int | None = None

    @classmethod
    def new(cls, folder, servers, model=MODEL):
        folder.mkdir()
        (folder / "job.yaml").write_text(f"model: {model}{JOB}")
        (folder / "scored.csv").write_text(YESTERDAY)
        save(customers(300, intercept=-1.5), folder / "labeled.csv")
        for seed, name in enumerate(("pool", "batch"), 1):
            rows = customers(ROWS, seed, first_id=1000 * seed).drop(columns="churn")
            save(rows, folder / f"{name}.csv")
        return cls(folder, servers, model)

    def with_history(self):
        """Three champions in turn, so that a rollback made twice would show."""
        self.run("train")
        for beta in (1.2, 1.4):
            assert self.run("rethreshold", "--beta", beta).json["promoted"]
        return self

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        return replace(self, folder=folder)

    @property
    def home(self):
        return self.folder / "home"

    @property
    def temporary(self):
        return Path(f"{self.folder}-temporary")

    @property
    def env(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
        own = {"FBETACUT_HOME": str(self.home), "PREFECT_HOME": f"{self.folder}-prefect"}
        quiet = {k: v for k, v in os.environ.items() if k.endswith(("ANALYTICS_ENABLED", "METRY"))}
        self.temporary.mkdir(exist_ok=True)
        return inherited | quiet | own | {"TMPDIR": str(self.temporary)} | self.servers

    def start(self, *arguments, **fault):
        arguments = [*arguments, "--config", "job.yaml"]
        return Command(arguments, self.folder, self.env, Fault(**fault))

    def run(self, *arguments):
        return self.start(*arguments, plain="PREFECT_API_URL" not in self.servers).finish()

    @contextmanager
    def registry(self):
        tempfile.gettempdir()  # so that this process does not settle on the site's
        unpooled = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool"}  # tests replace the database
        with patch.dict(os.environ, self.env | unpooled, clear=True):
            yield Registry(self.model)

    def status(self):
        with self.registry() as registry:
            return promotion.status(registry)

    def recovers(self, name, before, *extra):
        """Every invariant. `before` is the status before the fault. Returns the second attempt."""
        self.check_no_orphan()
        self.check_outputs_whole()
        if before.champion:
            self.check_champion_scores()
        if name == "rollback" and self._last_change_is_complete(before):
            again = self.start("rollback").finish(2)
            assert "rolled back already" in again.json["error"]
        else:
            again = self.run(*COMMANDS[name], *extra)
        self.check_done_once(name, before, again.json)
        self.check_champion_scores()
        self.check_outputs_whole()
        self.check_no_lock()
        self.check_nothing_running()
        self.check_no_orphan()
        return again

    def check_no_orphan(self):
        def left():
            found = []
            for process in psutil.process_iter():
                with suppress(psutil.Error):
                    is_ours = process.environ().get("FBETACUT_HOME") == str(self.home)
                    if is_ours and self.up not in [p.pid for p in (process, *process.parents())]:
                        found.append(process.cmdline())
            return found

        with suppress(AssertionError):
            eventually(lambda: not left(), 30)
        assert left() == []

    def check_champion_scores(self):
        with self.registry() as registry:
            rule = registry.resolve().load().rule
        scores = rule.decide(pd.read_csv(self.folder / "pool.csv", dtype=str))["score"]
        assert len(scores) == ROWS
        assert 0 < scores.min() < rule.threshold < scores.max() < 1

    def check_outputs_whole(self):
        """The old scores or all of the new, and no flag without its entry in the record."""
        batches = [pd.read_parquet(folder) for folder in self.batches()]
        assert all(len(batch) == ROWS for batch in batches)
        if (out := self.folder / "scored.csv").read_text() != YESTERDAY:
            scored = pd.read_csv(out)
            assert scored["id"].tolist() == batches[-1]["id"].tolist()
            assert scored["flag"].tolist() == batches[-1]["flag"].tolist()
            np.testing.assert_allclose(scored["score"], batches[-1]["score"])

    def check_done_once(self, name, before, result):
        after = self.status()
        changes = [c for c in after.history[len(before.history) :] if c.action != "interrupt"]
        assert after.history[: len(before.history)] == before.history
        assert "undecided" not in [version.state for version in after.versions]
        if name == "score":
            assert (changes, len(self.batches())) == ([], 1)
            assert pd.read_csv(self.folder / "scored.csv")["flag"].sum() == BUDGET
        elif name == "rollback":
            assert [change.action for change in changes] == ["rollback"]
            assert (after.champion, after.pinned) == (before.champion - 1, True)
        else:
            assert [(c.action, c.version) for c in changes] == [("promote", after.champion)]
            assert result["version"] == after.champion
            with self.registry():
                report = Run.open(result["run_id"]).read_file("report.html")
            assert report.rstrip().endswith(b"</html>")

    def check_no_lock(self):
        of_up = {self.home / "up.lock", self.home / "serving.lock"} if self.up else set()
        for file in {*self.home.rglob("*lock")} - of_up:
            FileLock(file).acquire(blocking=False).lock.release()
        with self.registry() as registry:
            assert all(map(has_died, claims(registry).values()))
            started = time.monotonic()
            with registry_lock(registry):
                assert time.monotonic() - started < LEASE_SECONDS

    def check_nothing_running(self):
        with self.registry():
            assert Run.tags_of(self.model, "attributes.status = 'RUNNING'") == []
        if "PREFECT_API_URL" not in self.servers:
            assert self._open_in_embedded_prefect() == []
            return
        api = Prefect(self.servers["PREFECT_API_URL"].removesuffix("/api"))
        flows = api.call("POST", "flow_runs/filter", {"flow_runs": OPEN})
        mine = [run for run in flows if str(self.folder) in json.dumps(run["parameters"])]
        assert mine == []

    def batches(self):
        return sorted(self.home.glob(f"records/{self.model}/[!.]*"))

    def _open_in_embedded_prefect(self):
        query = "SELECT name FROM {} WHERE state_type IN ('PENDING', 'RUNNING', 'CANCELLING')"
        with sqlite3.connect(self.home / "prefect/prefect.db") as database:
            tables = ("flow_run", "task_run")
            return [row for table in tables for row in database.execute(query.format(table))]

    def _last_change_is_complete(self, before):
        with self.registry() as registry:
            tags = registry.version(before.champion).tags
        stored = [json.loads(text) for key, text in tags.items() if key.startswith("change.")]
        return any(change["action"] == "rollback" and change["done"] for change in stored)


def joined(site, up):
    """Commands of this site go through the servers of `up`."""
    mlflow = up.tables[0].partition("/#")[0]
    servers = {"PREFECT_API_URL": f"{up.prefect.address}/api", "MLFLOW_TRACKING_URI": mlflow}
    return replace(site, servers=servers, up=up.pid)


def start_up(site):
    return serving("--config", "job.yaml", folder=site.folder, env=replace(site, servers={}).env)
