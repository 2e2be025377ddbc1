"""No output replaces a user's data, or lands where a run would read it."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest

from fbetacut.decisions.output import Destination
from fbetacut.errors import InputError
from fbetacut.io.report_folder import check_study_folder
from fbetacut.io.storage.overwriting import lands_in
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.job import NO_JOB, JobPaths
from tests.reading import DAY, write
from tests.tables import save

SCORES = pd.DataFrame({"id": ["a"], "score": 0.5, "flag": 1, "version": 1, "row": 1})
REJECTS = pd.DataFrame({"row": [2], "place": "line 3", "reason": "why", "text": "a,b"})


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def destination(out="out.csv", **settings):
    return Destination(ScoreSettings(file="in.csv", out=out, **settings), DAY)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("mine.csv", {"out": "mine.csv"}),
        ("mine.parquet", {"out": "mine.parquet"}),
        ("mine.csv", {"rejects": "mine.csv"}),
        ("out.rejects.csv", {"max_rejected": 0.1}),
    ],
)
@pytest.mark.parametrize("rows", [SCORES[["id", "score"]], SCORES.assign(verdict="fraud")])
def test_a_users_file_is_replaced_only_when_told_to(name, given, rows, tmp_path):
    save(rows, tmp_path / name)
    with pytest.raises(InputError, match=f"{name} exists.*--overwrite"):
        destination(**given).check()
    destination(**given, overwrite=True).check()


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("rows", [SCORES.iloc[:, 1:4], SCORES.assign(reason_1="a", reason_2="b")])
def test_earlier_output_and_an_empty_file_are_replaced(out, rows, tmp_path):
    (tmp_path / out).touch()
    for _ in range(2):
        (again := destination(out, max_rejected=0.1)).check()
        again.write([rows], [REJECTS.assign(amount="viel")])
        written = (pd.read_csv if out == "out.csv" else pd.read_parquet)(out)
        assert written["score"].tolist() == [0.5]


@pytest.mark.parametrize(
    ("table", "inside", "outside"),
    [
        ("data/labeled.csv", "data/labeled.csv", "data/labeled.csv.csv"),
        ("data", "data/new/x.csv", "data2/x.csv"),
        ("data", "data/_day=1/x.csv", "data/_scores/x.csv"),
        ("data/{date:%A}.csv", "data/Monday.csv", "data/flags.csv"),
        ("later/", "later/x.csv", "later.csv"),
        ("data/*.csv", "data/x.csv", "data/flags/x.csv"),
        ("data/**/p[0-4].csv", "data/a/b/p3.csv", "data/p7.csv"),
        ("data/{date}.csv", "data/2031-01-01.csv", "data/2031-01-01.flags.csv"),
        ("data/{date-1:%Y/%b}", "data/2031/Mar/x.csv", "data/flags/Mar/x.csv"),
        ("data/book.csv#sheet", "data/book.csv", "data/sheet.csv"),
        ("data/*.csv", "link/x.csv", "link/x.parquet"),
        ("link/*.csv", "data/x.csv", "x.csv"),
        ("data", "far/x.csv", "x.csv"),
        ("data/*/x*.csv", "far/x1.csv", "far/y.csv"),
        ("s3://b/in/{date}/", "s3://b/in/2031-01-01/x.csv", "s3://b/in/x.csv"),
    ],
)
def test_what_a_table_takes_in(table, inside, outside, tmp_path):
    for folder in ("data", "data/_scores", "far"):
        (tmp_path / folder).mkdir()
    (tmp_path / "data/_scores/x.csv").touch()
    (tmp_path / "link").symlink_to("data")
    (tmp_path / "data/near").symlink_to("../far")
    assert [lands_in([file], table, DAY) for file in (inside, outside)] == [True, False]


def test_nothing_lands_among_a_jobs_inputs_even_when_told_to_overwrite():
    job = JobPaths.of({"train": {"labeled": "labeled/*.csv"}, "audit": {"labels": "late"}})
    for given in ({"out": "labeled/x.csv"}, {"rejects": "late/x.csv"}, {"out": "in.csv"}):
        with pytest.raises(InputError, match="is also the input"):
            destination(**given, overwrite=True).check(job)


@pytest.mark.parametrize("rejects", ["here/out.csv", "link.csv", "sub/../out.csv"])
def test_rejects_may_not_reach_the_scores_through_a_link(rejects, tmp_path):
    (tmp_path / "here").symlink_to(".")
    (tmp_path / "link.csv").symlink_to("out.csv")
    with pytest.raises(InputError, match="the scores and the rejects"):
        destination(rejects=rejects).check()


@pytest.mark.parametrize("is_there", [False, True])
def test_a_trial_stays_away_from_the_jobs_flags_unless_it_is_the_jobs_own(is_there):
    if is_there:
        destination().write([SCORES], [])
    trial = replace(destination(version=2), is_trial=True)
    trial.check(NO_JOB)
    trial.check(JobPaths.of({"score": {"out": "out.csv", "version": 2}}))
    with pytest.raises(InputError, match="only a trial of version 2"):
        trial.check(JobPaths(out="out.csv"))


def test_in_a_database(tmp_path):
    def run(statement):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as connection, connection:
            return connection.execute(statement).fetchall()

    def table(name="scores", **given):
        return destination(f"sql:{name}", database={"url": "sqlite:///shop.db"}, **given)

    run("CREATE TABLE customers (id, churn)")
    with pytest.raises(InputError, match="lacks the columns"):
        table("customers").check()
    with pytest.raises(InputError, match="the scores and the rejects"):
        table(rejects="sql:main.Scores").check()

    table().write([SCORES], [])
    replace(table(), is_trial=True).write([SCORES.assign(version=2)], [])
    assert run("SELECT model, version FROM scores") == [("default", 1), ("default trial", 2)]
    run("ALTER TABLE scores ADD verdict TEXT")
    run("ALTER TABLE scores ADD state TEXT DEFAULT 'open'")
    table().check(NO_JOB, "id")
    run("UPDATE scores SET verdict = 'fraud', state = 'done'")
    with pytest.raises(InputError, match="hold values in 'verdict', 'state'"):
        table().check(NO_JOB, "id")
    table(overwrite=True).check(NO_JOB, "id")


def test_what_postgresql_fills_in_by_itself_is_not_a_users_work(shop):
    (table := destination("sql:scores", database={"url": shop.url})).write([SCORES], [])
    added = ["n serial", "at timestamp DEFAULT now()", "more json DEFAULT '{}'", "note json"]
    added += ["state varchar(9) DEFAULT 'open'", "done boolean DEFAULT false"]
    shop.run(f"ALTER TABLE scores ADD {', ADD '.join(added)}")
    table.check(NO_JOB, "id")
    shop.run("UPDATE scores SET done = true")
    with pytest.raises(InputError, match="hold values in 'done',"):
        table.check(NO_JOB, "id")


def test_in_an_object_store(s3, bucket):
    for name in ("out.csv", "out.parquet"):
        (out := destination(f"{bucket}/{name}")).write([SCORES], [])
        out.check()
        s3.client.pipe(f"{bucket}/{name}", b"id,churn\na,1\n")
        with pytest.raises(InputError, match="--overwrite"):
            out.check()


@pytest.mark.parametrize("name", ["report.html", "trials.csv", "plots/rates.png"])
def test_a_study_spares_a_users_files(name, tmp_path):
    (tmp_path / "plots").mkdir()
    write(tmp_path / name, "mine")
    with pytest.raises(InputError, match="no study wrote it"):
        check_study_folder(".", NO_JOB, overwrite=False)
    check_study_folder(".", NO_JOB, overwrite=True)
    with pytest.raises(InputError, match="is also the input"):
        check_study_folder(".", JobPaths((("labeled", "*.csv"),)), overwrite=True)
