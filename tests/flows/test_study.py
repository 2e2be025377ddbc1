import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from fbetacut import optimal_threshold
from fbetacut.errors import InputError
from fbetacut.flows.score import score
from fbetacut.flows.study import study
from fbetacut.flows.train import train
from fbetacut.io.report_folder import STUDY_FILES, check_study_folder
from fbetacut.registry.connection import connect
from fbetacut.registry.runs import Run
from fbetacut.schemas.settings.job import NO_JOB
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("prefect_server")

JOB = """
seed: 3
study:
  cells: ["2,1,2", "inf,1,1"]
  sizes: [128, 1024, 16384]
  gap_sizes: [128, 512]
  repeats: 99
  out: copy
  pool_question: {sizes: [128], repeats: 2}
  lightgbm_question: {sizes: [128], repeats: 2}
"""


def test_the_command_reports_and_records_what_its_trials_measured(fbetacut, tmp_path, model):
    (tmp_path / "job.yaml").write_text(JOB)
    done = fbetacut("study", "--config", "job.yaml", "--repeats", 4, "--model", model, "--json")
    result = json.loads(done.stdout, parse_constant=pytest.fail)
    cone, gap = result["cells"]
    assert (cone["margin"], cone["smoothness"], cone["dimension"]) == (2, 1, 2)
    assert (cone["theory"], cone["earlier_bound"]) == (-0.75, -0.5)
    assert (gap["margin"], gap["theory"]) == ("inf", None)

    written = [path for path in (tmp_path / "copy").rglob("*") if path.is_file()]
    assert {str(path.relative_to(tmp_path / "copy")) for path in written} == {*STUDY_FILES}
    check_study_folder(str(tmp_path / "copy"), NO_JOB, overwrite=False)

    trials = pd.read_csv(tmp_path / "copy" / "trials.csv")
    exact = trials.query("cell == 'margin2_s1_d2' and method == 'exact'").groupby("labels")[
        "excess"
    ]
    assert exact.size().tolist() == [4, 4, 4]
    slope = np.polyfit(np.log(exact.mean().index), np.log(exact.mean()), 1)[0]
    assert cone["slope"] == pytest.approx(slope)

    recorded = connect().get_run(result["run_id"])
    assert recorded.data.metrics["slope/margin2_s1_d2"] == cone["slope"]
    assert (recorded.data.params["seed"], recorded.info.status) == ("3", "FINISHED")
    page = Path(result["report"]).read_text()
    assert f"{slope:.2f}".replace("-", "−") in page
    assert page.count("data:image/png") == len(list((tmp_path / "copy" / "plots").iterdir())) == 5


def test_a_study_without_a_single_mistake_or_a_slope_still_reports(model):
    small = {"gap_sizes": [20_000, 30_000], "repeats": 2, "skip": ["pool", "lightgbm"]}
    result = study(cells=["inf,1,1"], model=model, **small)
    assert (result.cells[0].slope, result.cells[0].excess) == (None, [0, 0])
    assert Path(result.report).read_text().count("This question was skipped") == 2


def test_a_folder_that_cannot_be_made_is_refused(tmp_path, model):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Choose another --out"):
        study(out=str(tmp_path / "file"), model=model)


def test_a_job_trains_stores_and_serves_a_local_polynomial(tmp_path, model):
    columns = ["usage", "tenure", "plan"]
    pool = customers(700, 1)[columns]
    result = train(
        labeled=save(customers(600)[[*columns, "churn"]], tmp_path / "labeled.csv"),
        pool=(pool_file := save(pool, tmp_path / "pool.parquet")),
        target="churn",
        learning={"estimator": "local_polynomial", "calibrate": False},
        model=model,
    )
    run = Run.open(result.run_id)
    stored = json.loads(run.read_file("model/data/model.json"))
    assert stored["scorer"]["kind"] == "local_polynomial"
    assert stored["calibrator"]["slope"] == 1
    assert result.fscore > 0.5

    scored = pd.read_parquet(
        score(file=pool_file, out=str(tmp_path / "o.parquet"), model=model).out
    )
    assert result.threshold == pytest.approx(optimal_threshold(scored["score"]))
    served = mlflow.pyfunc.load_model(run.locate("model")).predict(pool)
    assert served["score"].tolist() == scored["score"].tolist()
