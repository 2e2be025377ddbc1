import pytest

from fbetacut.errors import InputError
from fbetacut.schemas.confinement import Confinement
from fbetacut.schemas.job import DEPLOYED, parse_settings
from fbetacut.stores.job_file import read_job
from fbetacut.stores.paths import real_paths

JOB = """
model: churn
labeled: "sql:select * from labeled"
target: left
database: {url: "sqlite:///shop.db"}
score: {file: new.csv, out: "flags/{date}.csv"}
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/link").symlink_to(tmp_path)

    def run(confine="", flow="score", **changes):
        (tmp_path / "job.yaml").write_text(JOB + confine)
        job = read_job(tmp_path / "job.yaml")
        changes = {
            k: v.replace("HERE", str(tmp_path)) if isinstance(v, str) else v
            for k, v in changes.items()
        }
        settings = parse_settings(DEPLOYED[flow], job.form(flow) | changes)
        Confinement.of(job).check(flow, settings, real_paths)
        return settings

    return run


@pytest.mark.parametrize(
    "change",
    [
        {"scheduler": "tcp://127.0.0.1:1"},
        {"database": {"url": "sqlite:///other.db"}},
        {"storage": {"options": {"endpoint_url": "http://127.0.0.1:1"}}},
        {"file": "sql:select * from salaries"},
        {"out": "sql:labeled"},
        {"out": "{date:sql:}labeled"},
        {"file": "reference://rows.csv"},
    ],
)
def test_no_run_brings_a_connection_or_a_query_of_its_own(start, change):
    with pytest.raises(InputError, match="A run cannot"):
        start(**change)


def test_without_confine_paths_and_the_jobs_own_query_are_free(start):
    assert start(file="sql:select * from labeled", out="HERE/any.csv", model="b").model == "b"


@pytest.mark.parametrize(
    "change",
    [
        {"out": "HERE/job.csv"},
        {"out": "HERE/data2/a.csv"},
        {"out": "HERE/data/../a.csv"},
        {"file": "HERE/data/**/x/../../a.csv"},
        {"out": "HERE/data/{date:..}/a.csv"},
        {"out": "HERE/data/link/a.csv"},
        {"file": "HERE/data/l*/job.yaml"},
        {"file": "HERE/data"},
        {"out": "HERE/{date:data}/a.csv"},
        {"work_folder": "HERE/{date:data}"},
        {"rejects": "data/a.csv"},
        {"record_folder": "s3://bucket/input"},
        {"model": "other"},
        {"record": {"keep_days": 1}},
    ],
)
def test_a_confined_run_stays_inside(start, change):
    confine = "confine: [data, s3://bucket/in]"
    assert start(confine, file="s3://bucket/in/a.csv", rejects="HERE/data/{date}/r.csv").rejects
    assert start("confine: []", "train", beta=2).beta == 2
    with pytest.raises(InputError, match=r"confines its runs|cannot change"):
        start(confine, **change)


@pytest.mark.parametrize("folder", [None, "HERE/data/elsewhere"])
def test_a_confined_run_cannot_move_the_record(start, folder):
    with pytest.raises(InputError, match="cannot change record_folder"):
        start("confine: [data]\nrecord_folder: record", record_folder=folder)


@pytest.mark.parametrize(
    "pool", ["data/in/a.csv", "data/in", "data/in/*.csv", "data/in/{date}.csv"]
)
def test_a_confined_run_cannot_write_into_the_jobs_inputs(start, pool):
    job = f"confine: [data]\npool: '{pool}'"
    assert start(job, out="HERE/data/a.csv").out.endswith("data/a.csv")
    with pytest.raises(InputError, match="which the job reads"):
        start(job, out="HERE/data/in/a.csv")
