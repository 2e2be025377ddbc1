"""The output as a list to work from, and a budget that goes by weight."""

from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from fbetacut.decisions.explanation import explain
from fbetacut.errors import InputError
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.reports.score import summarise
from fbetacut.schemas.settings.flows import ExplainSettings
from tests.tables import customers, save

NOTES = ["=1+1", "007", " NA ", "1,50", 'say "hi"']


def accounts(rows, seed, first_id):
    stakes = np.random.default_rng(seed).lognormal(5, 1.2, rows).round()
    return customers(rows, seed, -1.5, first_id).assign(stake=stakes)


POOL = accounts(1000, 1, 10_000).drop(columns="churn")


@pytest.fixture(scope="module")
def trained(prefect_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("list")
    labeled, pool = save(accounts(800, 0, 0), folder / "l.csv"), save(POOL, folder / "p.csv")
    limits = {"alerts_per_day": 50, "rows_per_day": 1000}
    given = {"target": "churn", "id": "id", "weight": "stake", "model": "weighed"}
    return train(labeled=labeled, pool=pool, limits=limits, **given)


@pytest.fixture
def job(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {"model": "weighed", "record_folder": str(tmp_path / "record")}


def test_scoring_flags_what_was_forecast_and_so_does_the_served_model(trained, job, monkeypatch):
    given = {"out": "all.parquet", "rejects": "bad.csv", "rank": True, "copy_columns": "stake"}
    result = score(file=save(POOL, Path("t.parquet")), date="2026-03-01", **given, **job)
    assert (result.out, result.rejects) == (f"{Path.cwd()}/all.parquet", f"{Path.cwd()}/bad.csv")
    out = pd.read_parquet(result.out)
    assert out[["id", "stake"]].equals(POOL[["id", "stake"]])
    gains = out["stake"] * (out["score"] - trained.metrics["gain_theta"])
    assert out["rank"].tolist() == gains.rank(ascending=False).tolist()
    assert (out["flag"] == (out["rank"] <= 50)).all()
    missed, caught = (out["score"] * out["stake"]).groupby(out["flag"]).sum()
    for each in (trained, result):
        assert each.expected_weight_caught == pytest.approx(caught)
        assert each.expected_weight_missed == pytest.approx(missed)
    assert f"{caught:,.0f} to be caught" in summarise(result).text()

    page = Path(trained.report).read_text()
    assert f"{caught:,.0f} to be caught" in page
    assert "For rows without a weight" in page

    monkeypatch.setenv("MLFLOW_TRACKING_URI", trained.tracking_uri)
    served = mlflow.pyfunc.load_model(trained.model_uri)
    assert served.predict(POOL)["flag"].equals(out["flag"])
    by_score = served.predict(POOL.drop(columns="stake"))["flag"]
    assert (by_score == (out["score"].rank(ascending=False) <= 50)).all()


def test_a_short_list_in_order_with_the_users_cells_and_a_whole_record(job):
    rows = POOL.assign(Note=np.resize(NOTES, len(POOL)))
    Path("verdicts.csv").write_text(f"id,label\n{POOL['id'][0]},0\nnobody,1\n")
    job |= {"file": save(rows, Path("t.csv")), "out": "list.csv", "date": "2026-03-02"}
    wishes = {"flagged_only": True, "rank": True, "reasons": 2, "copy_columns": ["note", "id"]}
    wishes |= {"verdicts": "verdicts.csv", "unreviewed_only": True, "partition_rows": 300}
    result = score(**job, **wishes, limits={"alerts_per_day": 20})
    assert "1 of 2 verdicts are on ids that no selection" in str(result.warnings)
    out = pd.read_csv("list.csv", dtype={"note": str}, keep_default_na=False)
    assert [*out][:7] == ["id", "note", "rank", "score", "flag", "version", "row"]
    assert out["rank"].tolist() == [*range(1, 21)]
    own = rows.iloc[out["row"] - 1]
    assert out["id"].tolist() == own["id"].tolist()
    assert out["note"].tolist() == own["Note"].replace("=1+1", "'=1+1").tolist()
    recorded = pd.read_parquet("record/weighed")
    assert (len(recorded), set(recorded.query("flag == 1")["id"])) == (999, set(out["id"]))
    assert (recorded["score"] > recorded["threshold"]).sum() > 20

    where = {name: job[name] for name in ("model", "record_folder")}
    [decision] = explain(out["id"][0], ExplainSettings(**where)).decisions
    first = decision.reasons[0]
    assert (first.feature, decision.weight) == (out["reason_1"][0], own["stake"].iloc[0])
    assert out["why"][0].startswith(f"{first.feature} {first.shown}, typically {first.typical}; ")

    before = Path("list.csv").read_bytes()
    with pytest.raises(InputError, match=r"no column 'notes' \(--copy\).*Is it 'Note'"):
        score(**job, copy_columns=["note", "notes"])
    assert Path("list.csv").read_bytes() == before
