"""Dask on separate hosts, which share nothing but S3, Prefect and MLflow."""

import json
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
import pytest
from huggingface_hub import hf_hub_download

from tests.commands import eventually
from tests.faults.cluster import open_cluster
from tests.faults.hosts import FOLDER, why_no_hosts
from tests.faults.worker_writes import hold, release, written_by
from tests.tables import customers, save
from tests.texts import messages

pytestmark = pytest.mark.faults

PARTITIONS, PARTITION_ROWS, BUDGET = 10, 2000, 1500
POOL = customers(PARTITIONS * PARTITION_ROWS, seed=1, first_id=1000).drop(columns="churn")
IN_S3 = "s3://tests/pool.parquet"
JOB = {
    "model": "churn",
    "labeled": "labeled.csv",
    "pool": IN_S3,
    "target": "churn",
    "id": "id",
    "learning": {"curve": False},
    "partition_rows": PARTITION_ROWS,
    "work_folder": "s3://tests/work",
    "score": {"limits": {"alerts_per_day": BUDGET}},
}
# A partition's last write, which marks it as finished.
FINISHED = r"/\d+\.npz$"


@dataclass(frozen=True)
class Alone:
    """What one machine makes of the job."""

    trained: dict
    scores: pd.DataFrame
    record: pd.DataFrame


@pytest.fixture(scope="module")
def cluster():
    if reason := why_no_hosts():
        pytest.skip(reason)
    with open_cluster() as cluster:
        save(customers(300), cluster.user.file("labeled.csv"))
        POOL.to_parquet(pool := cluster.user.file("pool.parquet"), row_group_size=PARTITION_ROWS)
        cluster.upload(pool.read_bytes(), IN_S3)
        yield cluster


@pytest.fixture(scope="module")
def alone(cluster):
    here = {"scheduler": None, "work_folder": None}
    trained = start(cluster, "train", **here).finish().json
    start(cluster, "score", "pool.parquet", "--out", "alone.parquet", **here).finish()
    scores = pd.read_parquet(cluster.user.file("alone.parquet"))
    assert scores["id"].tolist() == POOL["id"].tolist()
    assert scores["flag"].sum() == BUDGET < trained["metrics"]["pool_flagged"]
    return Alone(trained, scores, pd.read_parquet(cluster.user.file(".fbetacut/records/churn")))


@pytest.fixture
def dask(cluster, alone):
    yield cluster.with_workers(2)
    for worker in cluster.workers:
        release(worker)


def start(cluster, *arguments, env=None, **settings):
    job = JOB | {"scheduler": cluster.address} | settings
    given = {name: value for name, value in job.items() if value is not None}
    cluster.user.file("job.yaml").write_text(json.dumps(given))
    return cluster.start(*arguments, "--config", "job.yaml", env=env)


def start_scoring(cluster, name, day):
    """Each day has a budget of its own."""
    arguments = [IN_S3, "--out", f"s3://tests/{name}/scores/", "--date", f"2030-01-{day:02}"]
    return start(cluster, "score", *arguments, record_folder=f"s3://tests/{name}/record")


def check_scored(cluster, command, name, alone):
    assert (command.json["rows"], command.json["recorded"]) == (len(POOL), len(POOL))
    assert f"tests/{name}/scores/_SUCCESS" in cluster.files(f"s3://tests/{name}")
    scores = cluster.read(f"s3://tests/{name}/scores")
    pd.testing.assert_frame_equal(scores, alone.scores, check_exact=True)
    record = cluster.read(f"s3://tests/{name}/record/churn").drop(columns="time")
    pd.testing.assert_frame_equal(record, alone.record.drop(columns="time"), check_exact=True)


def check_taken_over(cluster, command, lost, other, partitions):
    """Both worked, the user was told, and neither Prefect nor the work folder shows a trace."""
    finished = [{*written_by(worker, FINISHED)} for worker in (lost, other)]
    assert all(finished)
    assert len(set.union(*finished)) == partitions
    assert f"worker tcp://{lost.address}:" in command.errors
    assert [file for file in cluster.files(JOB["work_folder"]) if "/fbetacut-" in file] == []

    def states():
        return Counter(
            (run["name"].startswith("partition-"), run["state_type"]) for run in cluster.task_runs()
        )

    def is_settled():
        found = states()
        return found[True, "COMPLETED"] == partitions and {s for _, s in found} == {"COMPLETED"}

    with suppress(AssertionError):
        eventually(is_settled, 30)
    assert is_settled(), states()


def test_a_host_dies_while_it_scores_the_pool(dask, alone):
    lost, other = dask.workers
    is_held = hold(lost, 1, r"\.scores\.arrow$")
    command = start(dask, "train", model="apart")
    command.wait_for(is_held)
    dask.kill(lost)
    trained = command.finish().json
    assert trained["threshold"] == alone.trained["threshold"]
    assert trained["metrics"] == alone.trained["metrics"]
    check_taken_over(dask, command, lost, other, 2 * PARTITIONS)  # checked, and then scored


def test_a_host_dies_with_a_partition_half_written(dask, alone):
    lost, other = dask.workers
    is_held, is_other_held = hold(lost, 1, FINISHED), hold(other, 1, FINISHED)
    command = start_scoring(dask, "killed", day=1)
    command.wait_for(lambda: is_held() and is_other_held())
    dask.kill(lost)
    release(other)
    check_scored(dask, command.finish(), "killed", alone)
    check_taken_over(dask, command, lost, other, PARTITIONS)


def test_a_host_falls_silent_while_it_writes_the_scores(dask, alone):
    lost, other = dask.workers
    is_held = hold(lost, 0, r"/parts/")
    command = start_scoring(dask, "silent", day=2)
    command.wait_for(is_held)
    lost.set_link("down")
    release(lost)
    try:
        assert dask.files("s3://tests/silent/scores") == []
        check_scored(dask, command.finish(), "silent", alone)
        check_taken_over(dask, command, lost, other, PARTITIONS)
    finally:
        dask.kill(lost)


@pytest.mark.parametrize(
    ("file", "changes", "status", "words"),
    [
        ("pool.parquet", {}, 2, f"cannot see {FOLDER}/pool.parquet, which it must read itself"),
        (IN_S3, {"work_folder": None}, 1, f"cannot see the work folder {FOLDER}/.fbetacut/work"),
    ],
    ids=["local input", "default work folder"],
)
def test_what_only_the_users_host_has_is_refused(dask, file, changes, status, words):
    error = start(dask, "score", file, "--out", "no.csv", **changes).finish(status).json["error"]
    assert error.startswith("The Dask worker tcp://")
    assert words in error
    assert "every worker" in error
    assert not dask.user.file("no.csv").exists()
    assert not any(written_by(worker, "arrow|npz") for worker in dask.workers)


def test_the_embedded_servers_will_do(dask, alone):
    """They listen on loopback, where no worker reaches them."""
    embedded = {"PREFECT_API_URL": None, "MLFLOW_TRACKING_URI": None}
    trained = start(dask, "train", env=embedded).finish().json
    assert trained["tracking_uri"].startswith("sqlite:")
    assert trained["threshold"] == alone.trained["threshold"]


def test_a_worker_without_keys_or_files_is_given_both(cluster, alone):
    """It joins in mid-run, after the checks. The tables and the record are on the user's disk."""
    [first] = cluster.with_workers(1).workers
    is_held = hold(first, 0, FINISHED)
    command = start(cluster, "score", IN_S3, "--out", "no.csv", work_folder="s3://tests/left")
    command.wait_for(is_held)
    bare = cluster.add_worker({})
    try:
        cluster.wait_for_workers().kill(first)
        error = command.finish(1).json["error"]
        assert error.startswith(f"The Dask worker tcp://{bare.address}:")
        assert "may not use the work folder s3://tests/left" in error
        assert "storage.secret" in error
        check_text_job(cluster, bare)
    finally:
        cluster.kill(bare)


def check_text_job(cluster, worker):
    cluster.save_secret("lake", {"key": cluster.s3.key, "secret": cluster.s3.secret})
    (encoder := cluster.user.file("encoder")).mkdir()
    for file in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", file), encoder)
    save(messages(200), cluster.user.file("reviewed.csv"))
    save(messages(300, 1, 1000).drop(columns="abuse"), cluster.user.file("comments.csv"))
    job = {"model": "abuse", "labeled": "reviewed.csv", "pool": "comments.csv", "target": "abuse"}
    job |= {"text_encoder": "encoder", "storage": {"secret": "lake"}}
    trained = start(cluster, "train", **job, scheduler=None).finish().json
    shutil.rmtree(encoder)
    scored = start(cluster, "score", "comments.csv", "--out", "flags.csv", **job).finish().json
    record = pd.read_parquet(cluster.user.file(".fbetacut/records/abuse"))
    assert record["flag"].sum() == scored["flagged"] == trained["metrics"]["pool_flagged"] > 0
    assert len(written_by(worker, FINISHED)) == 1


def test_the_scheduler_falls_silent(cluster, alone):
    def states():
        return {run["state_type"] for run in cluster.task_runs() if "partition-" in run["name"]}

    [worker] = cluster.with_workers(1).workers
    is_held = hold(worker, 0, FINISHED)
    command = start(cluster, "score", IN_S3, "--out", "no.csv", work_folder="s3://tests/left")
    command.wait_for(lambda: is_held() and states() == {"RUNNING"})
    cluster.scheduler.set_link("down")
    try:
        assert f"scheduler at {cluster.address} has gone away" in command.finish(1).json["error"]
        eventually(lambda: states() <= {"FAILED", "CRASHED"}, 30)
    finally:
        cluster.scheduler.set_link("up")
        cluster.kill(worker)
