"""A new flow is its settings, its module and one entry in the table."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Annotated

import pytest
from prefect.client.orchestration import get_client
from prefect.runtime import flow_run
from pydantic import AfterValidator, BaseModel, Field
from typer.testing import CliRunner

from fbetacut.cli import session
from fbetacut.cli.main import build_app
from fbetacut.core.base.section import parse_settings
from fbetacut.errors import InputError
from fbetacut.flows.audit import audit
from fbetacut.flows.backtest import backtest
from fbetacut.io.job_file import read_job
from fbetacut.runtime.confinement import confine
from fbetacut.runtime.declare import settings_flow
from fbetacut.runtime.deployments import deployments
from fbetacut.schemas.settings.confinement import Confinement
from fbetacut.schemas.settings.flow_table import FLOWS, FlowEntry, module_of
from fbetacut.schemas.settings.flows import DataSettings
from fbetacut.schemas.settings.job import COMMANDS_JOB, JobPaths, running_for
from fbetacut.schemas.settings.markers import Argument, Flag, InputPath, OutputPath

JOB = "model: shop\ntimezone: Asia/Tokyo\ntoy: {source: in.csv, copy_to: out.csv, times: 2"
validated = []


def note_validation(times):
    validated.append(times)
    return times


class ToySettings(DataSettings):
    """Repeat a file."""

    source: Annotated[InputPath, Argument()] = Field(description="What to repeat.")
    copy_to: Annotated[OutputPath | None, Flag("PATH")] = Field(None, description="Where to.")
    times: Annotated[int, AfterValidator(note_validation), Flag("N")] = Field(
        1, ge=1, description="How often."
    )


class ToyResult(BaseModel):
    text: str
    run: str


def toy(settings: ToySettings) -> ToyResult:
    return ToyResult(text=Path(settings.source).read_text() * settings.times, run=flow_run.id)


@pytest.fixture
def job(monkeypatch, tmp_path):
    monkeypatch.setitem(FLOWS, "toy", FlowEntry(ToySettings))
    monkeypatch.setattr(toy, "__module__", module_of("toy"))
    module = ModuleType(module_of("toy"))
    module.toy = settings_flow(toy)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    (tmp_path / "job.yaml").write_text(JOB + ", schedule: 0 6 * * *}")
    return read_job(tmp_path / "job.yaml")


def test_a_new_flow_gets_a_section_a_deployment_a_schedule_and_a_form(job, tmp_path):
    [made] = [each for each in deployments(job) if each.full_name == "toy/shop"]
    assert (made.parameters["source"], made.parameters["times"]) == (str(tmp_path / "in.csv"), 2)
    [schedule] = [each.schedule for each in made.schedules]
    assert (schedule.cron, schedule.timezone) == ("0 6 * * *", "Asia/Tokyo")
    form = sys.modules[module_of("toy")].toy.parameters.properties
    assert (form["times"]["description"], form["times"]["minimum"]) == ("How often.", 1)
    (tmp_path / "job.yaml").write_text(JOB + ", tines: 3}")
    with pytest.raises(InputError, match=r"'toy\.tines'\. Did you mean 'times'"):
        read_job(tmp_path / "job.yaml")


def test_a_new_flows_paths_are_guarded(job, tmp_path):
    def start(**changes):
        settings = parse_settings(ToySettings, job.form("toy") | changes)
        return confine(Confinement.of(job), "toy", settings)

    assert start(copy_to="other.csv").copy_to == str(tmp_path / "other.csv")
    for changes, cause in [
        ({"source": "../a.csv"}, "confines its runs"),
        ({"copy_to": "in.csv"}, "which the job reads"),
        ({"copy_to": "s3://key:secret@bucket/a.csv"}, "holds a password"),
        ({"model": "other"}, "cannot change model"),
    ]:
        with pytest.raises(InputError, match=cause):
            start(**changes)
    with running_for(job):
        assert COMMANDS_JOB.get() == JobPaths((("source", str(tmp_path / "in.csv")),))


def test_a_new_flow_gets_a_command_that_validates_once(job, prefect_server, monkeypatch, tmp_path):
    # A command sets up its own process, which this one is not.
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(session, "import_quickly", sys.modules.get)
    monkeypatch.setattr(session, "show_run_log", lambda: None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "given.csv").write_text("ab")
    app, runner = build_app(), CliRunner()
    assert "How often. Default: 1." in runner.invoke(app, ["toy", "--help"]).stdout

    validated.clear()
    words = ["toy", "given.csv", "--times", "3", "--config", "job.yaml", "--json"]
    result = json.loads(runner.invoke(app, words, catch_exceptions=False).stdout)
    assert (result["text"], validated) == ("ababab", [3])
    with get_client(sync_client=True) as client:
        recorded = client.read_flow_run(result["run"]).parameters
    assert (recorded["source"], recorded["times"]) == (str(tmp_path / "given.csv"), 3)


@pytest.mark.parametrize("flow", [audit, backtest], ids=lambda flow: flow.name)
def test_a_dropped_setting_opens_in_a_job_file_and_is_in_no_form(flow, tmp_path):
    dropped = {"scheduler": "tcp://127.0.0.1:1", "work_folder": "work", "partition_rows": 5}
    (tmp_path / "job.yaml").write_text(json.dumps({flow.name: dropped | {"periods": 4}}))
    form = read_job(tmp_path / "job.yaml").form(flow.name)
    assert form["periods"] == 4
    assert not dropped.keys() & {*form, *flow.parameters.properties}


def test_a_dropped_setting_of_train_opens_at_the_top_level(monkeypatch, tmp_path):
    monkeypatch.setitem(FLOWS, "train", replace(FLOWS["train"], dropped=("gone",)))
    (tmp_path / "job.yaml").write_text("gone: 1\nbeta: 2")
    form = read_job(tmp_path / "job.yaml").form("train")
    assert (form["beta"], "gone" in form) == (2, False)


def test_a_stored_confinement_may_hold_a_dropped_setting(tmp_path):
    (tmp_path / "job.yaml").write_text("audit: {labels: late.csv}")
    job = read_job(tmp_path / "job.yaml")
    stored = Confinement.of(job)
    stored.forms["audit"] |= {"scheduler": "tcp://127.0.0.1:1", "work_folder": "/work"}
    settings = job.settings(FLOWS["audit"].settings)
    assert confine(stored, "audit", settings) == settings
