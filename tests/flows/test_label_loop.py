"""select, verdicts, train, score and audit together."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.flows.audit import audit
from fbetacut.flows.promote import promote
from fbetacut.flows.score import score
from fbetacut.flows.select import select
from fbetacut.flows.train import train
from fbetacut.labeling.selections import Selections
from fbetacut.schemas.settings.flows import RecordSettings
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("prefect_server")

ROWS = customers(4000, intercept=-2)
ROWS.loc[::2, "plan"] = ROWS["plan"].replace("pro", "=1+1")
TRUTH = ROWS.set_index("id")["churn"]
POOL = ROWS.drop(columns="churn")


def read(path):
    readers = {".csv": pd.read_csv, ".xlsx": pd.read_excel, ".parquet": pd.read_parquet}
    return readers[Path(path).suffix](path)


def fill(path, rows=None):
    sheet = read(path)
    sheet["churn"] = sheet["id"].map(TRUTH)[:rows]
    writer = getattr(sheet[::-1], "to_" + Path(path).suffix[1:].replace("xlsx", "excel"))
    writer(path, index=False)
    return set(sheet["id"])


@pytest.fixture
def job(model, tmp_path):
    return {"model": model, "id": "id", "target": "churn", "verdicts": str(tmp_path / "sheets")}


def test_from_an_unlabeled_file_to_a_measured_model(job, model, tmp_path):
    pool, sheets = save(POOL, tmp_path / "pool.csv"), Path(job["verdicts"])
    first = select(table=pool, out=str(sheets / "1.xlsx"), **job)
    assert (first.selected, first.version, first.round) == (100, None, 1)
    assert [*read(first.out)] == [*ROWS]
    cells = [cell for row in openpyxl.load_workbook(first.out).active for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "01234")} == {"s"}
    offered = fill(first.out)
    assert train(pool=pool, **job).labels == 100

    second = select(table=pool, out=str(sheets / "2.parquet"), count=200, partition_rows=700, **job)
    offered |= fill(second.out, 150)
    third = select(table=pool, out=str(sheets / "3.csv"), **job)
    offered |= fill(third.out)
    assert (second.version, len(offered)) == (1, 400)
    trained = train(pool=pool, partition_rows=700, **job)
    assert (trained.labels, trained.metrics["pool_rows"], trained.promoted) == (350, 3650, True)
    assert [point.labels for point in trained.figures.rounds.points] == [100, 250, 350]
    assert "the next 100 are likely to add" in Path(trained.report).read_text()

    measure = {"table": pool, "out": str(sheets / "4.csv"), "purpose": "measure", "count": 200}
    with pytest.raises(InputError, match="There are no decisions"):
        select(**measure, **job)
    flags = read(score(file=pool, out=str(tmp_path / "flags.csv"), model=model).out)["flag"]
    assert len(offered | fill(select(**measure, **job).out)) == 600
    audited, real = audit(labels=job["verdicts"], model=model), f1_score(ROWS["churn"], flags)
    low, high = audited.overall["fscore_interval"]
    assert low - 0.02 < real < high + 0.02 < low + 0.2
    assert abs(trained.expected_fscore - real) < 0.1
    assert (audited.overall["drawn"], audited.alarm, audited.not_judged) == (200, False, {})
    assert "From 200 drawn labels" in Path(audited.report).read_text()
    learned = train(pool=pool, **job)
    assert learned.labels == 550
    promote(version=learned.version, model=model)
    score(file=pool, out=str(tmp_path / "flags.csv"), model=model)
    audited = audit(labels=job["verdicts"], model=model)
    assert (audited.overall["fscore"], audited.versions[0]["drawn"]) == (None, 200)
    with pytest.raises(InputError, match="chosen from as --pool"):
        train(**job)


def test_a_retry_repeats_and_no_work_is_overwritten(model, tmp_path):
    rows = pd.concat([POOL[:150], POOL[:150].assign(id=lambda rows: "x" + rows["id"])])
    job = {"table": save(rows, tmp_path / "pool.csv"), "model": model, "target": "churn"}
    first = select(**job, out=(out := str(tmp_path / "1.csv")))
    written = Path(out).read_bytes()
    Path(out).unlink()
    assert select(**job, out=out).repeated
    assert (select(**job, out=out).round, Path(out).read_bytes()) == (first.round, written)
    for begun in (read(out).assign(churn=[1] + [None] * 99), read(out).assign(note="ask")):
        kept = Path(save(begun, Path(out))).read_bytes()
        with pytest.raises(InputError, match="somebody may have begun"):
            select(**job, out=out)
        assert Path(out).read_bytes() == kept
    with pytest.raises(InputError, match="is also the input"):
        select(**job, out=job["table"])

    rest = select(**job, out=str(tmp_path / "2.csv"))
    assert "Only 50 of the 100 rows" in str(rest.warnings)
    assert pd.concat(map(read, (out, rest.out)))["usage"].is_unique
    with pytest.raises(InputError, match="each row has a label, waits for one"):
        select(**job, out=str(tmp_path / "3.csv"))


def test_rows_with_a_label_elsewhere_are_not_offered(model, tmp_path):
    rows = ROWS[:150].assign(churn=ROWS["churn"][:50])
    job = {"table": save(rows, tmp_path / "pool.csv"), "model": model, "target": "churn"}
    job["verdicts"] = save(ROWS.loc[[0, 60, 200], ["id", "churn"]], tmp_path / "verdicts.csv")
    result = select(**job, test=save(ROWS[50:100], tmp_path / "test.csv"), out=f"{tmp_path}/1.csv")
    assert sorted(read(result.out)["id"]) == ROWS["id"][100:150].tolist()
    assert "name this table as the labeled one" in str(result.warnings)
    assert "1 of 3 verdicts are on ids that no selection" in str(result.warnings)


def test_a_rare_class_and_a_table_without_ids(model, tmp_path):
    """Too few positives for `train` are enough to look for more."""
    rows = customers(5000, intercept=-7.5, signal=2)
    truth = rows.set_index("usage")["churn"]
    job = {"model": model, "verdicts": str(tmp_path / "sheets")}
    pool, found = save(rows.drop(columns=["id", "churn"]), tmp_path / "pool.parquet"), []
    for number in range(3):
        result = select(table=pool, out=str(tmp_path / f"sheets/{number}.parquet"), **job)
        sheet = read(result.out)
        save(sheet.assign(label=(labels := sheet["usage"].map(truth))), Path(result.out))
        found.append(labels.sum())
    assert (result.id, result.version) == ("row_id", None)
    assert found[0] < 10 < found[1]
    trained = train(pool=pool, target="label", **job)
    assert (trained.labels, trained.metrics["pool_rows"]) == (300, 4700)


def test_reviewed_alerts_are_learned_from_and_not_raised_again(job, model, tmp_path):
    def dated(rows):
        return rows.assign(shop=[f"s{at % 97}" for at in range(len(rows))])

    labeled = save(dated(customers(800, 1, -2, first_id=10_000)), tmp_path / "labeled.csv")
    recipe = {"labeled": labeled, "model": model, "id": "id", "target": "churn", "group": "shop"}
    train(**recipe)
    week = {"file": save(dated(POOL), tmp_path / "week.csv"), "out": str(tmp_path / "flags.csv")}
    week |= {"model": model, "verdicts": job["verdicts"], "unreviewed_only": True}
    alerts = []
    for date in ("2026-02-02", "2026-02-09"):
        result = score(**week, date=date, limits={"alerts_per_day": 100})
        alerts.append(set(read(result.out).query("flag == 1")["id"]))
        Path(job["verdicts"]).mkdir(exist_ok=True)
        TRUTH[sorted(alerts[-1])].rename("label").to_csv(Path(job["verdicts"], f"{date}.csv"))
    assert (len(alerts[0] | alerts[1]), result.reviewed, result.recorded) == (200, 100, 3900)
    recorded = pd.read_parquet(Record.of(RecordSettings(model=model)).folder)
    assert set(recorded.query("flag == 1")["id"]) == alerts[0] | alerts[1]

    pool = save(customers(2000, 2, -2, 20_000).drop(columns="churn"), tmp_path / "pool.csv")
    assert train(**recipe, verdicts=job["verdicts"], pool=pool).labels == 1000
    waiting = train(**recipe, verdicts=job["verdicts"], pool=pool, label_wait=9, date="2026-02-10")
    assert waiting.labels == 800


def test_a_database_table_gains_rounds_and_keeps_verdicts(shop, model, tmp_path):
    job = {"model": model, "id": "id", "target": "churn", "database": {"url": shop.url}}
    job["verdicts"] = "sql:select id, churn from to_label"
    choose = {"table": save(POOL, tmp_path / "pool.csv"), "out": "sql:to_label", **job}
    select(**choose)
    shop.run("update to_label set churn = case when usage::float > 0.5 then 'yes' else 'no' end")
    assert select(**choose).round == select(**choose).round == 2
    assert shop.run("select count(distinct id), count(churn) from to_label") == [(200, 100)]
    assert train(pool=choose["table"], **job).labels == 100


def test_two_runs_at_once_in_an_object_store_share_no_row(bucket, model, tmp_path):
    job = {"table": save(POOL[:250], tmp_path / "pool.csv"), "model": model}
    job["record_folder"] = f"{bucket}/record"
    with ThreadPoolExecutor(2) as runs:
        started = [
            runs.submit(copy_context().run, select, **job, out=f"{bucket}/{n}.csv") for n in "ab"
        ]
    assert {each.result().round for each in started} == {1, 2}
    chosen = Selections.of(RecordSettings(model=model, record_folder=job["record_folder"])).read()
    assert pd.concat(each.draws["id"] for each in chosen).nunique() == 200
    assert select(**job, out=f"{bucket}/a.csv").repeated
