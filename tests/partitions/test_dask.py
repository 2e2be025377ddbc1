"""The flows on a real scheduler, whose workers are processes in a folder of their own."""

import datetime as dt
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir
from functools import partial
from importlib import import_module

import pytest
from distributed import Client
from prefect.blocks.system import Secret
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import TaskRunFilter

from fbetacut.errors import InputError, ServiceError
from fbetacut.flows.score import score
from fbetacut.flows.select import select
from fbetacut.flows.train import train
from fbetacut.partitions.workspace import Workspace
from fbetacut.runtime.dask_cluster import Cluster
from fbetacut.runtime.servers.processes import Child, claim_port
from fbetacut.schemas.settings.sources import Storage
from tests.commands import eventually
from tests.pools import GROUP_ROWS, ROWS, finished_parts
from tests.tables import save
from tests.texts import messages

pytestmark = pytest.mark.usefixtures("blank_plots")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask:
    """No nanny replaces a worker, and a worker is told neither of Prefect nor of any key."""

    def __init__(self, folder, held):
        self.folder, self.held, port = folder, held, claim_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self._start("scheduler", "--port", str(port))
        self.client = held.enter_context(Client(self.address, timeout=120, set_as_default=False))

    def with_two_workers(self):
        for _ in range(2 - len(self.client.nthreads())):
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny")
        self.client.wait_for_workers(2, timeout=120)
        return self

    def _start(self, role, *options):
        hidden = ("PREFECT_API", "AWS_ACCESS", "AWS_SECRET", "FBETACUT_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
        command = [sys.executable, "-m", "dask", role, *options, *LOOPBACK]
        with chdir(self.folder):
            self.held.enter_context(Child(role, command, env, self.folder / "log", grace=1))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, prefect_server, seaweedfs):
    with ExitStack() as held:
        patch = held.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("AWS_ENDPOINT_URL", seaweedfs.endpoint)
        yield Dask(tmp_path_factory.mktemp("dask"), held)


@pytest.fixture
def dask(cluster):
    return cluster.with_two_workers()


def test_workers_give_the_local_threshold(pooled, dask, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = {"scheduler": dask.address, "partition_rows": 8000, "work_folder": "work"}
    result = train(**pooled.training, pool=os.path.relpath(pooled.file), model=model, **job)
    assert result.threshold == pytest.approx(pooled.threshold, abs=1e-12)
    assert result.metrics["pool_flagged"] == pooled.scores["flag"].sum()
    reads = "__import__('sys').modules['fbetacut.partitions.shared_model']._read.cache_info()[1]"
    assert list(dask.client.run(eval, reads, {}).values()) == [1, 1]


def test_workers_read_and_write_in_an_object_store(pooled, dask, s3, model, tmp_path):
    Secret(value={"key": s3.key, "secret": s3.secret}).save(model)
    s3.client.put_file(pooled.file, file := f"s3://tests/{model}/pool.parquet")
    job = {"work_folder": f"s3://tests/{model}/work", "storage": {"secret": model}}
    out = str(tmp_path / "out.parquet")
    score(
        file=file, out=out, model=pooled.model, scheduler=dask.address, partition_rows=20_000, **job
    )
    pooled.assert_scored(out)
    assert s3.client.du(job["work_folder"]) == 0


def test_a_workers_refusal_reaches_the_user_as_it_does_locally(pooled, dask, tmp_path):
    file = save(pooled.rows[:9].assign(visits="many"), tmp_path / "rows.csv")
    with pytest.raises(InputError, match=r"'visits' must hold a number: line 2 \('many'\)"):
        score(file=file, out=str(tmp_path / "o.csv"), model=pooled.model, scheduler=dask.address)


def test_after_a_refusal_no_worker_leaves_rows_in_the_work_folder(pooled, dask, tmp_path):
    def delay_the_second_partition():
        def late(space, name, content):
            time.sleep({"0.npz": 1, "1.npz": 4}.get(name.rpartition("/")[2], 0))
            Workspace.promptly(space, name, content)

        Workspace.promptly, Workspace.write = Workspace.write, late

    rows = pooled.rows[:200].astype({"visits": str})
    rows.iloc[0, rows.columns.get_loc("visits")] = "many"
    rows.to_parquet(file := tmp_path / "rows.parquet", row_group_size=100)
    job = {"scheduler": dask.address, "partition_rows": 100, "work_folder": str(tmp_path / "w")}
    dask.client.run(delay_the_second_partition)
    try:
        with pytest.raises(InputError, match="'visits' must hold a number"):
            score(file=str(file), out=str(tmp_path / "o.csv"), model=pooled.model, **job)
        busy = partial(dask.client.run, lambda dask_worker: len(dask_worker.active_keys))
        eventually(lambda: not any(busy().values()), 60)
    finally:
        dask.client.run(lambda: setattr(Workspace, "write", Workspace.promptly))
    assert [*(tmp_path / "w").iterdir()] == []


def test_a_late_worker_that_lacks_a_package_is_named(dask, tmp_path, monkeypatch):
    monkeypatch.setattr("fbetacut.runtime.dask_cluster.say", print)
    with ExitStack() as held:
        joined = Cluster(dask.address, Workspace(str(tmp_path), Storage()), held)
        joined._checked.pop()
        joined._checks.append(partial(import_module, "a_missing_package"))
        with pytest.raises(ServiceError, match=r"cannot run fbetacut .*a_missing_package.*Install"):
            joined.call(partial(import_module, "a_missing_package"))()


def test_each_partition_is_a_task_run_and_a_passing_fault_is_retried(pooled, dask, tmp_path):
    def attempts():
        started = TaskRunFilter(start_time={"after_": since})
        with get_client(sync_client=True) as client:
            runs = client.read_task_runs(task_run_filter=started)
        if {run.state_name for run in runs} != {"Completed"}:  # and none "RolledBack"
            return []
        return [run.run_count for run in runs if run.name.startswith("partition-")]

    def fail_once():
        def flaky(*_):
            Workspace.exists = real
            raise OSError("a passing fault")

        real, Workspace.exists = Workspace.exists, flaky

    job = {"model": pooled.model, "scheduler": dask.address, "partition_rows": ROWS // 4}
    since, out = dt.datetime.now(dt.UTC), f"{tmp_path}/out/"
    dask.client.run(fail_once)
    score(**job, file=pooled.file, out=out)
    pooled.assert_scored(out)
    eventually(lambda: len(attempts()) == 4, 60)
    assert max(attempts()) > 1
    loaded = "{'prefect', 'mlflow'} & __import__('sys').modules.keys()"
    assert list(dask.client.run(eval, loaded, {}).values()) == [set(), set()]


def test_a_worker_killed_in_mid_run_loses_and_doubles_no_row(pooled, dask, tmp_path):
    victim, work, out = (
        min(dask.client.run(os.getpid).values()),
        tmp_path / "w",
        tmp_path / "o.parquet",
    )

    def kill_in_mid_run():
        eventually(lambda: finished_parts(work) >= 4, 60, pause=0.005)
        os.kill(victim, signal.SIGKILL)
        return finished_parts(work)

    job = {"scheduler": dask.address, "partition_rows": GROUP_ROWS, "work_folder": str(work)}
    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_in_mid_run)
        result = score(file=pooled.file, out=str(out), model=pooled.model, **job)
    assert killing.result() < ROWS / GROUP_ROWS
    assert len(dask.client.nthreads()) == 1
    assert (result.rows, result.flagged) == (ROWS, pooled.scores["flag"].sum())
    pooled.assert_scored(out)


def test_an_unreachable_scheduler_is_named_within_seconds(pooled, tmp_path):
    address, start = f"tcp://127.0.0.1:{claim_port()}", time.monotonic()
    with pytest.raises(ServiceError, match=f"scheduler at {address} cannot be reached"):
        score(file=pooled.file, out=str(tmp_path / "o.csv"), model=pooled.model, scheduler=address)
    assert time.monotonic() - start < 25  # Dask's own wait is 30 s
    assert list(tmp_path.iterdir()) == []


def test_workers_choose_the_rows_that_this_machine_does(pooled, dask, tmp_path):
    sheets = []
    for name, workers in {"here": {}, "there": {"scheduler": dask.address}}.items():
        job = {"record_folder": str(tmp_path / name), "out": str(tmp_path / f"{name}.csv")}
        rows = {"partition_rows": 8000} if workers else {}
        select(table=pooled.file, model=pooled.model, **job, **workers, **rows)
        sheets.append((tmp_path / f"{name}.csv").read_text())
    assert sheets[0] == sheets[1]
    assert sheets[0].count("\n") == 101


def test_workers_score_text_as_this_machine_does(dask, model, tmp_path):
    labeled, pool = (
        save(messages(200), tmp_path / "a.csv"),
        save(messages(300, 1), tmp_path / "b.csv"),
    )
    job = {"model": model, "scheduler": dask.address, "partition_rows": 100}
    recipe = {"target": "abuse", "id": "id", "text_encoder": "Xenova/all-MiniLM-L6-v2"}
    trained = train(labeled=labeled, pool=pool, **recipe, **job)
    here = score(file=pool, out=str(tmp_path / "out.csv"), model=model)
    assert here.flagged == trained.metrics["pool_flagged"] > 0
