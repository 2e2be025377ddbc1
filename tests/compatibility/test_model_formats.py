"""A run, a job file and a record of each released model format still open."""

import tarfile
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from fbetacut.api.messages import ModelReply
from fbetacut.api.model import Model
from fbetacut.core.features.encoded import Features
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.decisions.audit_trail import read_trail
from fbetacut.decisions.explanation import explain
from fbetacut.io.job_file import read_job
from fbetacut.registry import promotion
from fbetacut.registry.runs import Run
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.version_data import VersionData
from fbetacut.registry.versions import Registry
from fbetacut.schemas.settings.flow_table import deployed_flows
from fbetacut.schemas.settings.flows import ExplainSettings
from fbetacut.schemas.settings.labels import AuditSettings

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("format-*.tar.xz")), ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def read(path):
    return pd.read_csv(path, dtype={"postcode": str})


def test_a_stored_model_gives_the_scores_that_it_gave(stored):
    answers = mlflow.pyfunc.load_model(str(stored / "run/model")).predict(read(stored / "rows.csv"))
    then = read(stored / "scored.csv")
    np.testing.assert_allclose(answers["score"], then["score"], rtol=0, atol=1e-9)
    assert answers["flag"].tolist() == then["flag"].tolist()

    # `load_model` hands it from one process to another in today's format.
    saved = SavedModel.from_files(lambda name: (stored / "run/model/data" / name).read_bytes(), "")
    loaded = Model(ModelReply("stored", 1, saved.to_files()))
    pd.testing.assert_frame_equal(loaded.predict(read(stored / "rows.csv")), answers)


def test_a_stored_job_fills_every_form(stored):
    job = read_job(stored / "job.yaml")
    forms = {flow: job.form(flow) for flow in deployed_flows()}
    assert (forms["train"]["beta"], forms["train"]["limits"]) == (2, {"max_share": 0.3})
    assert forms["audit"]["record_folder"] == str(stored / "record")
    assert (job.schedule("score"), job.timezone("score")) == ("0 6 * * *", "Europe/Berlin")


def test_a_stored_history_and_dossier_still_serve_the_gate(stored, model):
    run, registry = Run.start(model, "restored", {}, {}), Registry(model)
    run.client.log_artifacts(run.id, str(stored / "run"))
    version = registry.register(run, {"change.1": (stored / "change.json").read_text()})
    registry.set_champion(version.number)
    assert [change.action for change in promotion.status(registry).history] == ["promote"]

    saved, rows = version.load(), read(stored / "labeled.csv")
    features = Features(rows, saved.rule.eta.contract)
    sample = Sample(Rows(features), Labels.of(rows["churn"] == 1))
    assert (
        VersionData.of(version).training_rows.recall(saved.rule.eta, sample, saved.roles).seen.all()
    )


def test_a_stored_record_still_serves_explain_and_audit(stored):
    job, then = read_job(stored / "job.yaml"), read(stored / "scored.csv")
    settings = job.settings(AuditSettings)
    trail = read_trail(settings, settings.run_time().date())
    assert trail.decisions["score"].tolist() == pytest.approx(then["score"].tolist(), abs=1e-12)

    [decision] = explain(then["id"][3], job.settings(ExplainSettings)).decisions
    assert (decision.score, decision.flag) == pytest.approx((then["score"][3], then["flag"][3]))
    rule = mlflow.pyfunc.load_model(str(stored / "run/model"))
    replayed = rule.predict(pd.DataFrame([decision.inputs]))
    assert replayed["score"][0] == pytest.approx(decision.score, abs=1e-9)
