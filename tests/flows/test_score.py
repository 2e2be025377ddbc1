import json
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from hypothesis import find

from fbetacut.errors import InputError
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from tests.dialects import DIALECTS, accounts, export
from tests.reading import write
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("prefect_server", "blank_plots")

LABELED, BATCH = accounts(600), accounts(200, seed=1).drop(columns="churn")
GERMAN = find(DIALECTS, lambda _: True) | {
    "container": "csv",
    "separator": ";",
    "encoding": "cp1252",
    "title": [["Konten"], []],
    "case": str.upper,
    "marks": (".", ","),
    "gap": "k.A.",
    "dates": "%d/%m/%Y %H:%M",
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, prefect_server):
    path = export(LABELED, GERMAN, tmp_path_factory.mktemp("t") / "labeled.csv")
    read = {"missing": ["k.A."]}
    return train(labeled=str(path), target="churn", id="id", read=read, model="german")


def scored(file, model="german", **settings):
    result = score(file=str(file), out=f"{file}.scored.parquet", model=model, **settings)
    return result, pd.read_parquet(result.out)


@pytest.fixture(scope="module")
def expected(trained, tmp_path_factory):
    return scored(save(BATCH, tmp_path_factory.mktemp("t") / "batch.parquet"))[1]


def test_an_export_trains_the_model_of_its_clean_twin(trained, expected, model, tmp_path):
    clean = train(
        labeled=save(LABELED, tmp_path / "t.parquet"), target="churn", id="id", model=model
    )
    assert clean.threshold == trained.threshold
    found = scored(save(BATCH, tmp_path / "batch.csv"), model)[1]
    assert list(found) == ["id", "score", "flag", "version"]
    pd.testing.assert_frame_equal(found, expected)


def test_without_a_job_file_one_row_is_read_as_training_was(expected, tmp_path):
    dates = BATCH["seen"].dt
    row = BATCH.index[(dates.day < dates.month) & BATCH["tenure"].isna()][0]
    found = scored(export(BATCH.loc[[row]], GERMAN, tmp_path / "one.csv"))[1]
    assert found.iloc[0].tolist() == expected.iloc[row].tolist()


def test_the_mlflow_model_gives_the_same_scores(trained, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", trained.tracking_uri)
    served = mlflow.pyfunc.load_model(trained.model_uri)
    text = pd.read_csv(
        export(BATCH, GERMAN, tmp_path / "t.csv"), sep=";", skiprows=2, dtype=str, encoding="cp1252"
    )
    for rows in (text, text[:1], BATCH.rename(columns=str.upper)):
        assert served.predict(rows)["score"].tolist() == expected["score"][: len(rows)].tolist()
    assert len(served.predict(served.input_example)) == 1


def test_a_model_without_a_header_scores_a_file_without_the_label(model, tmp_path):
    table = customers(400).drop(columns="id").iloc[:, ::-1]
    table.to_csv(labeled := tmp_path / "t.csv", header=False, index=False)
    table.iloc[:1, 1:].to_csv(one := tmp_path / "one.csv", header=False, index=False)
    train(labeled=str(labeled), target="0", model=model)
    assert scored(one, model)[1]["score"][0] == scored(labeled, model)[1]["score"][0]


def test_bad_rows_stop_the_run_unless_they_may_be_set_aside(expected, fbetacut, tmp_path):
    batch = BATCH.astype({"visits": object})
    batch.loc[4, "visits"], batch.loc[0, "plan"] = "=1+1", "gold"
    path = write(tmp_path / "batch.csv", batch.to_csv(index=False) + "cut,off")
    with pytest.raises(InputError, match=r"(?s)line 6 \('=1\+1'\).*line 202 has 2 fields"):
        scored(path, read={"bad_lines": "skip"})
    assert list(tmp_path.iterdir()) == [path]

    arguments = ["batch.csv", "--out", "out.csv", "--model", "german", "--max-rejected", "0.01"]
    result = json.loads(fbetacut("score", *arguments, "--json").stdout)
    out = pd.read_csv(result["out"], float_precision="round_trip")
    assert (result["rows"], len(out), result["rejected"]) == (201, 199, 2)
    assert result["unseen"] == {"PLAN": 1}
    assert out["row"].tolist() == [1, 2, 3, 4, *range(6, 201)]
    assert out["score"][1:].tolist() == expected["score"].drop([0, 4]).tolist()
    rejects = pd.read_csv(Path(result["rejects"]))
    assert rejects["place"].tolist() == ["line 6", "line 202"]
    assert (rejects["VISITS"][0], rejects["text"][1]) == ("'=1+1", "cut,off")
