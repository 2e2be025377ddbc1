import datetime as dt
import re

import pytest

from fbetacut.conf import DEMO_JOB
from fbetacut.errors import InputError
from fbetacut.io.job_file import read_job
from fbetacut.schemas.settings.flow_table import deployed_flows
from fbetacut.schemas.settings.flows import ScoreSettings, TrainSettings
from fbetacut.schemas.settings.locations import fill_date

BASE = "labeled: data/l.csv\ntarget: y\n"


@pytest.fixture
def job(tmp_path):
    def write(text):
        (tmp_path / "job.yaml").write_text(text)
        return read_job(tmp_path / "job.yaml")

    return write


def test_flags_win_paths_are_relative_to_the_file_and_values_stay_text(job, tmp_path):
    read = job(BASE + "positive: no\nid: 010\nbeta: 2\nseed: 3\nscore:\n  out: o.csv\n")
    settings = read.settings(TrainSettings, beta=0.5, seed=None)
    assert (settings.positive, settings.id, settings.beta, settings.seed) == ("no", "010", 0.5, 3)
    assert settings.labeled == str(tmp_path / "data/l.csv")
    assert read.settings(ScoreSettings, file="f").out == str(tmp_path / "o.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "betta: 2", "no setting 'betta'. Did you mean 'beta'"),
        (BASE + "beta: -1", "beta: Input should be greater than 0"),
        (BASE + "target: z", "'target' is set twice"),
        (BASE + "format: 2", "Upgrade fbetacut"),
        (BASE + "timezone: Mars/Olympus", "no time zone"),
        (BASE + "gate:\n  when_unsure: maybe", "gate.when_unsure"),
        (BASE + "schedule: * * * * *", "Put quotes around"),
        ("target: y\nschedule: 0 3 * * *", "labeled: it is missing"),
        ("study: {schedule: '0 3 * * *'}", "no setting 'study.schedule'"),
        ("- a", "must hold settings"),
    ],
)
def test_a_fault_names_the_file_and_the_setting(job, text, message):
    with pytest.raises(InputError, match=r"(?s)job\.yaml.*" + re.escape(message)):
        job(text).form("train")


def test_only_a_scheduled_flow_needs_a_complete_form(job):
    assert job(BASE + "beta: 2").form("rethreshold")["beta"] == 2
    assert "version" not in job(BASE).form("promote")
    with pytest.raises(InputError, match="pool: it is missing"):
        job(BASE + "rethreshold:\n  schedule: 0 3 * * *").form("rethreshold")


def test_a_runs_date_is_that_of_its_due_time_in_the_jobs_zone(job):
    settings = job(BASE + "timezone: Asia/Tokyo").settings(TrainSettings)
    date = settings.run_time(dt.datetime(2026, 2, 28, 18, tzinfo=dt.UTC)).date()
    assert fill_date("{date}/{date-1:%d.%m}.csv", date) == "2026-03-01/28.02.csv"


@pytest.mark.parametrize("path", sorted(DEMO_JOB.parent.glob("*.yaml")), ids=lambda p: p.name)
def test_the_shipped_job_files_are_valid(path):
    assert {read_job(path).form(flow)["model"] for flow in deployed_flows()} == {
        read_job(path).model
    }


def test_a_flows_group_changes_only_the_settings_that_it_names(job):
    general = "record: {inputs: false}\nread: {missing: -9, header: 3, encoding: }\n"
    general += "database: {password_secret: ours}\n"
    own = "score:\n record: {keep_days: 3}\n read: {decimal: ',', header: null}\n"
    own += " database: {url: 'sqlite://'}"
    settings = job(BASE + general + own).settings(ScoreSettings, file="f", out="o.csv")
    assert (settings.record.inputs, settings.record.keep_days) == (False, 3)
    assert (settings.read.missing, settings.read.decimal) == (["-9"], ",")
    assert settings.read.header == ScoreSettings(file="f", out="o.csv").read.header
    assert settings.database.password_secret is None


@pytest.mark.parametrize("file", ["data/shop.db", "/srv/shop.db"])
def test_a_sqlite_file_is_relative_to_the_job_too(job, tmp_path, file):
    form = job(BASE + f"database: {{url: 'sqlite:///{file}'}}").form("train")
    assert form["database"]["url"] == f"sqlite:///{tmp_path / file}"
