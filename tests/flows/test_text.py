"""Text through the flows, on words alone and with an encoder from the hub."""

import json
import os
import shutil
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from huggingface_hub import hf_hub_download
from sklearn.metrics import f1_score, roc_auc_score

from fbetacut import FScoreClassifier
from fbetacut.core.text.encoder import Encoder
from fbetacut.decisions.explanation import explain
from fbetacut.errors import InputError
from fbetacut.flows.backtest import backtest
from fbetacut.flows.score import score
from fbetacut.flows.select import select
from fbetacut.flows.train import train
from fbetacut.schemas.settings.flows import ExplainSettings
from tests.tables import save
from tests.texts import RUDE, messages

pytestmark = pytest.mark.usefixtures("prefect_server")

ENCODER = "Xenova/all-MiniLM-L6-v2"
LABELED, POOL = messages(500), messages(1200, 1, 1000)
POOL.loc[0, "message"] = '=HYPERLINK("x") <script>moron</script> idiot\x1b[2J\nidiot'


def test_words_in_every_flow(model, tmp_path, monkeypatch):
    pool = save(POOL.drop(columns="abuse"), tmp_path / "pool.csv")
    job = {"model": model, "id": "id", "target": "abuse", "verdicts": str(tmp_path / "sheets")}
    labeled = save(LABELED, tmp_path / "labeled.csv")
    first = train(**job | {"verdicts": None}, labeled=labeled, pool=pool, partition_rows=500)
    out = score(file=pool, out=str(tmp_path / "out.parquet"), model=model, reasons=1).out
    scored = pd.read_parquet(out)
    assert f1_score(POOL["abuse"], scored["flag"]) == pytest.approx(first.expected_fscore, abs=0.08)
    named = scored["reason_1"].dropna().str.extract(r"^message: (\w+)")[0]
    assert named.isin(RUDE).mean() > 0.9
    monkeypatch.setenv("MLFLOW_TRACKING_URI", first.tracking_uri)
    served = mlflow.pyfunc.load_model(first.model_uri).predict(POOL[["message"]])
    assert served["score"].tolist() == scored["score"].tolist()
    [decision] = explain(POOL["id"][0], ExplainSettings(model=model)).decisions
    assert decision.replayed
    assert "idiot" in str(decision.reasons[0].words)
    stored = b"".join(f.read_bytes() for f in Path(first.report).parent.rglob("*") if f.is_file())
    assert not any(word.encode() in stored for word in RUDE)

    sheet = select(table=pool, out=str(tmp_path / "sheets/1.csv"), **job).out
    rows = pd.read_csv(sheet)
    save(rows.assign(abuse=rows["id"].map(POOL.set_index("id")["abuse"])), Path(sheet))
    second = train(**job, labeled=labeled, pool=pool)
    assert (second.labels, second.metrics["gate_rows"]) == (600, 600)
    assert second.figures.rounds is not None
    with pytest.raises(InputError, match="'message' has been emptied"):
        score(file=save(POOL.assign(message=None), tmp_path / "blank.csv"), out=out, model=model)


def test_a_backtest_learns_the_words(model, tmp_path):
    history = save(messages(900).assign(day=np.arange(900) // 100), tmp_path / "history.csv")
    result = backtest(labeled=history, target="abuse", id="id", time="day", periods=3, model=model)
    assert result.policies["default"].fscore > 0.8


def test_a_text_is_encoded_once_and_a_version_keeps_its_encoder(model, tmp_path, monkeypatch):
    folder = tmp_path / "encoder"
    folder.mkdir()
    for file in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download(ENCODER, file), folder)
    labeled, later = (  # texts of its own, since the tests share a home and so its vectors
        rows.assign(message=rows["message"] + f" {model}")
        for rows in (LABELED[:300], messages(250, 2, 5000))
    )
    job = {"model": model, "id": "id", "target": "abuse", "text_encoder": str(folder)}
    job |= {"labeled": save(labeled, tmp_path / "labeled.csv")}
    job |= {"pool": save(later.drop(columns="abuse"), tmp_path / "pool.csv")}
    encoded, encode = [], Encoder._vector
    monkeypatch.setattr(Encoder, "_vector", lambda *given: encoded.append(1) or encode(*given))
    first = train(**job)
    assert 550 <= (before := len(encoded)) < 560
    assert train(**job, seed=1).version == 2
    assert len(encoded) < before + 10

    shutil.rmtree(folder)
    scored = pd.read_parquet(
        score(file=job["pool"], out=str(tmp_path / "o.parquet"), model=model, version=1).out
    )
    monkeypatch.setenv("MLFLOW_TRACKING_URI", first.tracking_uri)
    served = mlflow.pyfunc.load_model(first.model_uri).predict(later[["message"]][:20][::-1])
    assert served["score"].tolist() == scored["score"][:20][::-1].tolist()
    with pytest.raises(InputError, match="is no folder, and no name on the Hugging Face hub"):
        train(**job)


def test_an_encoder_from_the_hub_knows_words_that_no_label_has():
    model = FScoreClassifier(text_encoder=ENCODER, random_state=0)
    model.fit(LABELED[["message"]][:150], LABELED["abuse"][:150])
    later = messages(150, 2, rude=["dumb", "jerk", "fool"], noise=0)
    texts = {"message (text)": later["message"].to_numpy(object)}
    assert roc_auc_score(later["abuse"], model.rule_.eta.scorer.members[-1].log_odds(texts)) > 0.8


def test_an_encoder_that_cannot_be_had_stops_the_run_before_the_fit(fbetacut, tmp_path):
    save(LABELED, tmp_path / "labeled.csv")
    (broken := tmp_path / "broken").mkdir()
    (broken / "tokenizer.json").write_text(json.dumps({}))
    (broken / "model.onnx").write_text("version https://git-lfs")
    check = ["validate", "labeled.csv", "--target", "abuse", "--text-encoder"]
    assert "cannot be run" in fbetacut(*check, "broken", status=2).stderr
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    assert (
        "Check its name and the network" in fbetacut(*check, ENCODER, env=offline, status=2).stderr
    )
