import pytest

from fbetacut.cli.up import _demo_job
from fbetacut.core.base.section import parse_settings
from fbetacut.errors import InputError
from fbetacut.io.home import Home
from fbetacut.io.job_file import read_job
from fbetacut.runtime import confinement
from fbetacut.schemas.settings.confinement import Confinement
from fbetacut.schemas.settings.flow_table import FLOWS

JOB = """
model: churn
labeled: "sql:select * from labeled"
target: left
database: {url: "sqlite:///shop.db"}
score: {file: new.csv, out: "flags/{date}.csv"}
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("FBETACUT_HOME", str(tmp_path / "home"))
    (tmp_path / "data").mkdir()
    (tmp_path / "data/link").symlink_to(tmp_path)

    def run(confine="", flow="score", stored=dict, **changes):
        (tmp_path / "job.yaml").write_text(JOB + confine)
        job = read_job(tmp_path / "job.yaml")
        changes = {
            k: v.replace("HERE", str(tmp_path)) if isinstance(v, str) else v
            for k, v in changes.items()
        }
        settings = parse_settings(FLOWS[flow].settings, job.form(flow) | changes)
        (tmp_path / "b.yaml").write_text("model: b\npool: of-b/*.csv\nrecord_folder: kept")
        neighbour = Confinement.of(read_job(tmp_path / "b.yaml"))
        own = Confinement.model_validate(stored(Confinement.of(job).model_dump()))
        return confinement.confine(own, flow, settings, [neighbour])

    return run


@pytest.mark.parametrize(
    "change",
    [
        {"scheduler": "tcp://127.0.0.1:1"},
        {"database": {"url": "sqlite:///other.db"}},
        {"storage": {"options": {"endpoint_url": "http://127.0.0.1:1"}}},
        {"file": "sql:select * from salaries"},
        {"out": "sql:labeled"},
        {"out": "sql:select * from labeled"},
        {"file": "reference://rows.csv"},
    ],
)
def test_no_run_brings_a_connection_or_a_query_of_its_own(start, change):
    with pytest.raises(InputError, match="A run cannot"):
        start(**change)


def test_by_default_a_run_has_the_jobs_folder(start, tmp_path):
    assert start(file="sql:select * from labeled", out="HERE/any.csv").out.endswith("any.csv")
    assert start(out="flags/a.csv", rejects="").out == str(tmp_path / "flags/a.csv")
    assert start("pool: '*.csv'", out="flags/a.csv").out.endswith("flags/a.csv")
    assert start(file="of-b/a.csv", work_folder="scratch").file.endswith("of-b/a.csv")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"file": "HERE-beside/a.csv"}, "confines its runs"),
        ({"out": "../a.csv"}, "confines its runs"),
        ({"rejects": "~/a.csv"}, "confines its runs"),
        ({"out": "away/a.csv"}, "confines its runs"),
        ({"work_folder": "HERE-beside"}, "confines its runs"),
        ({"out": "s3://bucket/a.csv"}, "confines its runs"),
        ({"file": ".env"}, "confines its runs"),
        ({"out": "other/.fbetacut/records/a.parquet"}, "confines its runs"),
        ({"out": "home/records/churn/batch/part.parquet"}, "home"),
        ({"file": "h*/records/churn/*/*.parquet"}, "home"),
        ({"out": "data/link/home/a.csv"}, "home"),
        ({"work_folder": "home/artifacts"}, "home"),
        ({"out": "job.yaml"}, "a job file"),
        ({"rejects": "b.yaml"}, "a job file"),
        ({"out": "of-b/a.csv"}, "the job 'b' reads"),
        ({"out": "kept/b/batch/part.parquet"}, "decision record"),
        ({"model": "b"}, "cannot change"),
        ({"record": {"enabled": False}}, "cannot change"),
    ],
)
def test_by_default_a_run_has_nothing_else(start, tmp_path, change, cause):
    (tmp_path / "away").symlink_to(tmp_path.parent)
    (batch := tmp_path / "home/records/churn/batch").mkdir(parents=True)
    (batch / "part.parquet").touch()
    with pytest.raises(InputError, match=cause):
        start(**change)


def test_a_jobs_own_paths_may_lie_elsewhere_and_open_nothing_beside_them(start, tmp_path):
    job = "pool: ../exports/{date}.csv"
    beside = tmp_path.parent / "exports"
    assert start(job, file=f"{beside}/2026-01-31.csv").file.endswith("2026-01-31.csv")
    for change in ({"file": f"{beside}/salaries.csv"}, {"out": f"{beside}/2026-01-31.csv"}):
        with pytest.raises(InputError, match="confines its runs"):
            start(job, **change)


def test_confine_widens_but_not_to_the_homes_stores(start):
    wide = "confine: [/, 's3://']"
    assert start(wide, file="s3://bucket/a.csv", out="HERE-beside/a.csv").out.endswith("a.csv")
    assert start("confine: [home]", out="home/a.csv").out.endswith("home/a.csv")
    for job in (wide, "confine: [home]"):
        with pytest.raises(InputError, match="belongs to fbetacut's home"):
            start(job, out="home/records/a.parquet")


def test_the_demo_writes_neither_into_the_package_nor_into_the_stores(tmp_path, monkeypatch):
    monkeypatch.setenv("FBETACUT_HOME", str(tmp_path))
    job = _demo_job(Home.find())

    def start(**changes):
        settings = parse_settings(FLOWS["score"].settings, job.form("score") | changes)
        return confinement.confine(Confinement.of(job), "score", settings)

    assert start(file=job.values["test"], out=f"{tmp_path}/a.csv").file == job.values["test"]
    for out in ("a.csv", f"{tmp_path}-beside/a.csv", f"{tmp_path}/records/a.csv"):
        with pytest.raises(InputError, match=r"confines its runs|home"):
            start(out=out)


def test_a_stored_deployment_that_names_no_place_has_its_own_paths_alone(start):
    def stored(job):
        del job["forms"]["score"]["record"]["inputs"]  # as if that setting were newer
        return {"forms": job["forms"], "places": None}

    assert start(stored=stored, out="HERE/flags/2026-01-31.csv").out.endswith("31.csv")
    for out in ("HERE/any.csv", "any.csv", "{date:sql:}labeled"):
        with pytest.raises(InputError, match=r"fbetacut deploy|its own query"):
            start(stored=stored, out=out)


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
        {"rejects": "a.csv"},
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
    ("pool", "inside", "outside"),
    [
        ("data/in/a.csv", "data/in/a.csv", "data/a.csv"),
        ("data/in", "data/in/a.csv", "data/a.csv"),
        ("data/in/*.csv", "data/in/a.csv", "data/a.csv"),
        ("data/in/**/*.csv", "data/in/a.csv", "data/a.csv"),
        ("data/{date}.csv", "data/2031-01-01.csv", "data/2031-01-01-flags.csv"),
        ("data/{date:%Y/%m}.csv", "data/2031/01.csv", "data/flags/01.csv"),
    ],
)
def test_a_confined_run_cannot_write_into_the_jobs_inputs(start, pool, inside, outside):
    job = f"confine: [data]\npool: '{pool}'"
    assert start(job, out=outside).out.endswith(outside)
    with pytest.raises(InputError, match="which the job reads"):
        start(job, out=inside)


@pytest.mark.parametrize("file", ["kept/b", "kept/b/x/_batch.json", "w/fbetacut-1/a/rows.parquet"])
def test_a_run_reads_nothing_of_a_record_or_of_other_runs_work(start, file):
    with pytest.raises(InputError, match="decision record or its work"):
        start("work_folder: w", file=file)


def test_a_job_that_is_named_or_names_its_data_through_dots_takes_a_forms_paths(tmp_path):
    for folder in ("here", "jobs", "data"):
        (tmp_path / folder).mkdir()
    (tmp_path / "jobs/job.yaml").write_text("score: {file: '../data/{date}.csv', out: o.csv}")
    job = read_job(tmp_path / "here/../jobs/job.yaml")

    def start(**changes):
        settings = parse_settings(FLOWS["score"].settings, job.form("score") | changes)
        return confinement.confine(Confinement.of(job), "score", settings)

    own = job.form("score")["file"]
    assert (start().file, start(out="a.csv").out) == (own, str(tmp_path / "jobs/a.csv"))
    day = start(file=own.replace("{date}", "2026-01-31"))
    assert day.file == str(tmp_path / "data/2026-01-31.csv")
    with pytest.raises(InputError, match="confines its runs"):
        start(file="../data/salaries.csv")
