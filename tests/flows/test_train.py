import json
import re
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterFlowRunId
from sklearn.metrics import fbeta_score

from fbetacut import optimal_threshold
from fbetacut.errors import InputError
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.registry.connection import connect
from fbetacut.registry.versions import Registry
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("prefect_server")

RARE = {"intercept": -4.4}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    names = {"amount": "amount, [EUR]", "plan": "<script>alert(1)</script>", "usage": "größe $x_$"}
    tables = {
        "labeled": customers(2000, **RARE),
        "pool": customers(3000, 1, first_id=10_000, **RARE).drop(columns="churn"),
        "test": customers(3000, 2, first_id=20_000, **RARE),
    }
    paths = {k: save(v.rename(columns=names), folder / f"{k}.csv") for k, v in tables.items()}
    return paths | {"target": "churn", "id": "id", "read": {"columns": {"amount, [EUR]": "number"}}}


@pytest.fixture(scope="module")
def result(job, prefect_server):
    return train(**job, model="recorded")


def test_the_threshold_is_the_root_on_the_scored_pool_and_counts_agree(job, result, tmp_path):
    scored = score(file=job["pool"], out=str(tmp_path / "pool.parquet"), model="recorded")
    rows = pd.read_parquet(scored.out)
    assert result.threshold == pytest.approx(optimal_threshold(rows["score"]), abs=1e-12)
    assert result.threshold < 0.35
    assert result.expected_fscore == 2 * result.threshold
    assert scored.flagged == rows["flag"].sum() == result.metrics["pool_flagged"]
    assert (
        f"It flags {scored.flagged} of the pool&#39;s 3,000 rows" in Path(result.report).read_text()
    )


def test_the_reported_fscore_is_what_scoring_the_test_set_gives(job, result, tmp_path):
    out = score(file=job["test"], out=str(tmp_path / "test.csv"), model="recorded").out
    scored, labels = pd.read_csv(out), pd.read_csv(job["test"])["churn"]
    assert result.fscore == pytest.approx(fbeta_score(labels, scored["flag"], beta=1))
    at_half = fbeta_score(labels, scored["score"] > 0.5, beta=1)
    assert result.metrics["fscore_cut_at_half"] == pytest.approx(at_half)
    assert result.metrics["precision_flag_everyone"] == pytest.approx(labels.mean())


def test_mlflow_holds_the_whole_run(result):
    client = connect()
    run = client.get_run(result.run_id)
    assert run.info.status == "FINISHED"
    assert run.data.params["target"] == "churn"
    assert run.data.params["read.columns"] == "{'amount, [EUR]': 'number'}"
    assert run.data.metrics["threshold"] == result.threshold
    assert len({run.data.tags[f"fingerprint.{role}"] for role in ("labeled", "pool", "test")}) == 3
    files = [
        a.path for folder in ("", "plots") for a in client.list_artifacts(result.run_id, folder)
    ]
    plots = [
        "fscore_by_threshold",
        "precision_recall",
        "reliability",
        "pool_scores",
        "feature_importance",
    ]
    assert {"report.html", "validation.md", "model", *(f"plots/{p}.png" for p in plots)} <= {*files}
    assert client.get_model_version_by_alias("recorded", "champion").run_id == result.run_id


def test_the_two_runs_link_to_each_other(result):
    tags = connect().get_run(result.run_id).data.tags
    assert tags["prefect_flow_run_id"] in tags["mlflow.note.content"]
    of_run = ArtifactFilter(flow_run_id=ArtifactFilterFlowRunId(any_=[tags["prefect_flow_run_id"]]))
    with get_client(sync_client=True) as client:
        artifacts = {a.key: a.data for a in client.read_artifacts(artifact_filter=of_run)}
    assert result.run_url in artifacts["summary"]
    assert f"{result.fscore:.3f}" in artifacts["summary"]
    assert artifacts["model-page"].count("/artifacts/index.html") == 1


def test_the_report_is_self_contained_and_users_text_stays_text(result):
    page = Path(result.report).read_text()
    assert "<script" not in page
    assert {link[:10] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image"}


def test_the_model_is_stored_without_pickle(result, tmp_path):
    folder = Path(connect().download_artifacts(result.run_id, "model", str(tmp_path)))
    for file in filter(Path.is_file, folder.rglob("*")):
        file.read_text(encoding="utf-8")  # a pickle is not text
    stored = json.loads((folder / "data/model.json").read_text())
    assert (stored["format"], stored["threshold"], stored["beta"]) == (3, result.threshold, 1)
    loaded = mlflow.pyfunc.load_model(str(folder))
    assert list(loaded.predict(loaded.input_example)) == ["score", "flag"]


def test_shuffled_test_labels_leave_the_model_and_threshold_alone(job, result, model, tmp_path):
    test = pd.read_csv(job["test"], dtype=str)
    test["churn"] = np.random.default_rng(0).permutation(test["churn"].tolist())
    again = train(**job | {"test": save(test, tmp_path / "shuffled.csv")}, model=model)
    assert again.threshold == result.threshold
    assert again.fscore < 0.15 < result.fscore
    first, second = (Registry(name).version(1).load() for name in ("recorded", model))
    assert first.to_files() == second.to_files()


def test_new_contents_at_the_same_path_are_used_and_blank_labels_join_the_pool(model, tmp_path):
    path = tmp_path / "labeled.parquet"
    first = train(labeled=save(customers(300), path), target="churn", id="id", model=model)
    more = customers(900, 1).astype({"churn": "boolean"})
    more.loc[400:, "churn"] = pd.NA
    second = train(labeled=save(more, path), target="churn", id="id", model=model)
    counts = [
        [r.metrics[k] for k in ("labeled_rows", "pool_rows", "top_up_rows")]
        for r in (first, second)
    ]
    assert counts == [[300, 0, 300], [400, 500, 0]]
    assert second.metrics["positives"] == more["churn"].sum()


def test_bad_input_is_recorded_as_a_failed_run_and_registers_nothing(model, tmp_path):
    labeled = save(customers(300).assign(churn=1), tmp_path / "labeled.csv")
    pool = save(customers(300).drop(columns="usage"), tmp_path / "pool.csv")
    with pytest.raises(
        InputError, match=r"(?s)only one class.*pool.csv: There is no column 'usage'"
    ):
        train(labeled=labeled, pool=pool, target="churn", model=model)
    client = connect()
    [run] = client.search_runs([client.get_experiment_by_name(model).experiment_id])
    assert run.info.status == "FAILED"
    assert "only one class" in run.data.tags["error"]
    kept = {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    assert kept == {"fbetacut.txt", "validation.md"}
    assert Registry(model).champion() is None
