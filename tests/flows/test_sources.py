"""The flows against a real database and a real object store."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest
from prefect.blocks.system import Secret
from prefect.client.orchestration import get_client
from prefect.logging.handlers import APILogHandler

from fbetacut.errors import InputError
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from tests.reading import read, write
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("prefect_server", "blank_plots")

LABELED, BATCH = customers(400), customers(300, seed=1, first_id=1000).drop(columns="churn")


def everything_recorded():
    """Every byte that Prefect and MLflow have stored: databases, artifacts and reports."""
    APILogHandler().flush()
    files = filter(Path.is_file, Path(os.environ["FBETACUT_HOME"]).rglob("*"))
    return b"".join(file.read_bytes() for file in files)


def test_sources_give_the_scores_of_files_and_no_secret_is_recorded(
    shop, s3, bucket, model, fbetacut, monkeypatch, tmp_path, capfd
):
    LABELED.to_sql("customers", shop.engine, index=False)
    s3.client.pipe(f"{bucket}/2025-03-04.csv", BATCH.to_csv(index=False).encode())
    job = {
        "model": model,
        "date": "2025-03-04",
        "labeled": "labeled.sql",
        "pool": f"{bucket}/{{date}}.csv",
        "target": "churn",
        "id": "id",
        "database": {"url": shop.url},
    }
    write(
        tmp_path / "labeled.sql", "SELECT * FROM customers WHERE :date > '2025-01-01' ORDER BY id"
    )
    config = write(tmp_path / "job.yaml", json.dumps(job))
    done = fbetacut("train", "--config", config, "--json")

    # From here on the passwords are in Prefect's secrets only.
    Secret(value=shop.password).save(f"{model}-db")
    Secret(value={"key": s3.key, "secret": s3.secret}).save(f"{model}-s3")
    monkeypatch.delenv("FBETACUT_DATABASE_PASSWORD")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-this-one")
    sources = {
        "model": model,
        "date": job["date"],
        "database": {"url": shop.url, "password_secret": f"{model}-db"},
        "storage": {"secret": f"{model}-s3"},
    }
    results = [
        score(file=job["pool"], out="sql:scores", **sources),
        score(file="sql:SELECT * FROM customers", out=f"{bucket}/out.csv", **sources),
    ]
    with pytest.raises(InputError, match="refused it"):
        score(file="sql:SELECT nothing", out="sql:scores", **sources)

    files = {"labeled": save(LABELED, tmp_path / "l.csv"), "pool": save(BATCH, tmp_path / "p.csv")}
    twin = train(**files, target="churn", id="id", model=f"{model}-twin")
    assert json.loads(done.stdout)["threshold"] == twin.threshold
    expected = pd.read_parquet(
        score(file=files["pool"], out=str(tmp_path / "o.parquet"), model=twin.model).out
    )
    stored = shop.run('SELECT id, score, flag, version FROM scores ORDER BY "row"')
    assert stored == list(expected.itertuples(index=False, name=None))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret)
    assert read(f"{bucket}/out.csv").frame["id"].tolist() == LABELED["id"].tolist()

    shown = "".join([done.stdout, done.stderr, *capfd.readouterr(), *map(repr, results)])
    recorded = everything_recorded() + shown.encode()
    assert b"Reading sql:SELECT nothing" in recorded
    assert shop.url.encode() in recorded
    for secret in (shop.password[5:-2], s3.secret):
        assert secret.encode() not in recorded


def test_a_lost_connection_is_retried_and_a_wrong_password_is_named(shop, model, monkeypatch):
    LABELED.to_sql("customers", shop.engine, index=False)
    shop.run("CREATE SEQUENCE tries")
    query = """sql:SELECT * FROM customers WHERE (SELECT
        CASE nextval('tries') WHEN 1 THEN pg_terminate_backend(pg_backend_pid()) ELSE true END)"""
    job = {"labeled": query, "target": "churn", "id": "id", "database": {"url": shop.url}}
    assert train(**job, model=model).metrics["labeled_rows"] == len(LABELED)
    assert shop.run("SELECT last_value FROM tries") == [(2,)]

    monkeypatch.setenv("FBETACUT_DATABASE_PASSWORD", "wrong-password")
    state = train(**job, model=model, return_state=True)
    assert "refused the login" in state.message
    with get_client(sync_client=True) as client:
        assert "wrong-password" not in repr(client.read_flow_run(state.state_details.flow_run_id))
