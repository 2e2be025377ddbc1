"""What `score` refuses and keeps apart, and how it sizes a day, from the flows' own settings."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from fbetacut.errors import InputError
from fbetacut.flows.audit import audit
from fbetacut.flows.rethreshold import rethreshold
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.registry import promotion
from fbetacut.registry.audited_misses import audited_misses
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry
from fbetacut.schemas.settings.job import Job, running_for
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("blank_plots")

MODEL = "safely"
ROWS = customers(1000, 1, first_id=10_000).assign(size=np.tile([1.5, 20.25], 500))


@pytest.fixture(scope="module")
def folder(prefect_server, tmp_path_factory):
    """Version 1 is live, and version 2 flags more."""
    (folder := tmp_path_factory.mktemp(MODEL) / "labeled").mkdir()
    save(customers(600).assign(size=np.tile([1.5, 20.25], 300)), folder / "a.csv")
    roles = {"target": "churn", "id": "id", "weight": "size"}
    train(labeled=str(folder), **roles, model=MODEL, learning={"curve": False})
    rethreshold(pool=save(ROWS, folder.parent / "pool.csv"), beta=3, model=MODEL)
    promotion.promote(Registry(MODEL), 1)
    return folder


@pytest.fixture
def where(folder, tmp_path):
    return {"model": MODEL, "record_folder": str(tmp_path / "record")}


@pytest.fixture
def scored(where, tmp_path):
    def run(rows=ROWS, **given):
        file = save(rows.drop(columns="churn"), tmp_path / "rows.csv")
        return score(**{"file": file, "out": str(tmp_path / "out.csv")} | where | given)

    return run


def spent(date):
    runs = Run.tags_of(MODEL, f"tags.alerts_date = '{date}'")
    return max((int(tags["alerts_so_far"]) for tags in runs), default=0)


def test_a_broken_feed_is_refused_before_any_flag_record_or_budget(scored, tmp_path, webhook):
    cents = ROWS.assign(amount=ROWS["amount"] * 100)
    with pytest.raises(InputError, match=r"'amount' seems to be in another unit.*--allow-change"):
        scored(cents, limits={"alerts_per_day": 50}, date="2026-01-01")
    assert ([path.name for path in tmp_path.iterdir()], spent("2026-01-01")) == (["rows.csv"], 0)
    [notice] = webhook.texts
    assert "look broken" in notice


def test_the_command_knows_its_jobs_inputs_and_can_overrule_the_check(folder, fbetacut, tmp_path):
    save(ROWS.assign(amount=0, id="@" + ROWS["id"]), tmp_path / "rows.csv")
    job = f"model: {MODEL}\nrecord_folder: record\naudit: {{labels: 'late/*.csv'}}"
    (tmp_path / "job.yaml").write_text(job)
    command = "score", "rows.csv", "--config", "job.yaml", "--allow-change", "amount", "--json"
    assert "(the setting labels)" in fbetacut(*command, "--out", "late/x.csv", status=2).stderr
    result = fbetacut(*command, "--out", "out.csv").json
    assert result["recorded"] == 1000
    assert "a ' was put before 1,000 values such as '@c0010000'" in result["warnings"][-1]


def test_without_a_job_file_the_tables_of_training_are_spared(folder, scored):
    with pytest.raises(InputError, match=r"\(the setting labeled\)"):
        scored(out=str(folder / "scores.csv"))


def test_the_audit_sees_the_last_live_decisions_and_no_trial(scored, where, tmp_path):
    day, registry = {"date": "2026-01-02"}, Registry(MODEL)
    trial = scored(version=2, limits={"alerts_per_day": 50}, **day)
    assert (trial.trial, trial.flagged, trial.recorded, spent("2026-01-02")) == (True, 50, 0, 0)
    assert f"`fbetacut promote 2 --model {MODEL}`" in str(trial.warnings)
    runs = []
    for version in (1, 2, 1):
        promotion.promote(registry, version)
        runs.append(scored(version=version, **day))
    assert [run.recorded for run in (*runs, scored(**day))] == [1000, 1000, 1000, 0]
    flags = pd.read_csv(tmp_path / "out.csv")["flag"]
    assert scored(version=2, **day).flagged > flags.sum()

    result = audit(labels=save(ROWS[["id", "churn"]], tmp_path / "labels.csv"), **where)
    [period] = result.periods
    assert period["flagged"] == result.overall["flagged"] == flags.sum()
    fscore = f1_score(ROWS["churn"], flags, sample_weight=ROWS["size"])
    assert period["fscore"] == result.overall["fscore"] == pytest.approx(fscore)
    assert result.weighted
    assert "Weighted F1" in Path(result.report).read_text()
    miss = fscore - period["expected_fscore"], period["fscore_sd"]
    assert audited_misses(MODEL, 1) == [pytest.approx(miss, abs=1e-6)]


def test_a_job_that_holds_on_to_a_former_champion_is_live(scored, tmp_path):
    day = {"date": "2026-01-05", "limits": {"alerts_per_day": 50}}
    promotion.promote(registry := Registry(MODEL), 2)
    promotion.rollback(registry)  # whose pin keeps the next version from going live
    never_live = rethreshold(pool=save(ROWS, tmp_path / "pool.csv"), beta=2, model=MODEL)
    promotion.unpin(registry)
    with running_for(Job({"score": {"version": str(never_live.version)}})):
        assert [scored(version=n, **day).trial for n in (never_live.version, 2)] == [True, True]
    with running_for(Job({"score": {"version": "2"}})):
        held = scored(version=2, **day)
    assert (held.trial, held.recorded, spent("2026-01-05")) == (False, 1000, 50)


def test_an_audit_says_what_it_could_not_judge_or_weigh(scored, where, tmp_path):
    scored(ROWS[:500].rename(columns={"size": "SIZE"}), date="2026-01-03")
    assert pd.read_parquet(tmp_path / "record" / MODEL)["weight"].max() == 20.25
    scored(ROWS[500:].drop(columns="size"), date="2026-01-04")
    decided = pd.concat(map(pd.read_parquet, sorted((tmp_path / "record" / MODEL).iterdir())))
    is_flagged = decided["flag"].to_numpy() == 1
    chosen = ROWS[is_flagged | (ROWS["churn"] == 1)]
    result = audit(labels=save(chosen, tmp_path / "labels.csv"), **where)
    assert (result.alarm, [*result.not_judged]) == (False, ["fscore", "recall"])
    assert result.overall["precision"] == pytest.approx(ROWS["churn"][is_flagged].mean())
    assert not result.weighted
    assert "every row counts once" in str(result.warnings)
    assert "F1 and recall could not be judged" in Path(result.report).read_text()


def test_a_days_size_comes_from_dates_or_the_record_or_is_asked_for(
    prefect_server, model, tmp_path
):
    def dated(rows, month):
        return rows.assign(day=[f"2026-{month:02}-{1 + n % 30:02}" for n in range(len(rows))])

    month = customers(2100, 3, first_id=10_000)
    job = {"labeled": save(dated(customers(600), 4), tmp_path / "l.csv"), "target": "churn"}
    job |= {"id": "id", "time": "day", "limits": {"alerts_per_day": 7}, "model": model}
    undated = save(month, tmp_path / "undated.csv")
    with pytest.raises(InputError, match=r"Set limits\.rows_per_day"):
        train(**job, pool=undated)
    pool = save(dated(month, 5), tmp_path / "pool.csv")
    assert train(**job, pool=pool, learning={"curve": False}).metrics["pool_flagged"] == 210

    for rows in (month[:100], month[50:140]):
        paths = {"file": save(rows, tmp_path / "rows.csv"), "out": str(tmp_path / "out.csv")}
        assert score(**paths, model=model).flagged > 0
    assert rethreshold(pool=undated, model=model).metrics["pool_flagged"] == 105
    save(month[:2000], tmp_path / "2026-06-01.csv")
    daily = rethreshold(pool=str(tmp_path / "{date}.csv"), date="2026-06-01", model=model)
    assert daily.metrics["pool_flagged"] == 7


def test_a_table_that_refuses_the_scores_costs_no_alert_and_a_rerun_delivers(
    scored, shop, tmp_path, monkeypatch
):
    day = {"date": "2031-05-06", "limits": {"alerts_per_day": 5}}
    run = partial(scored, out="sql:scores", database={"url": shop.url}, **day)
    ours = 'score float, flag boolean, version int, "row" int, model text, run_date date'
    shop.run(f"CREATE TABLE scores ({ours}, source text)")
    with monkeypatch.context() as patch:
        patch.setattr("fbetacut.flows.score.score_rows", None)
        with pytest.raises(InputError, match="lacks the columns 'id'"):
            run()
    shop.run("ALTER TABLE scores ADD id text CONSTRAINT few CHECK (id <> 'c0010999')")
    with pytest.raises(InputError, match="check constraint"):
        run()
    assert not (tmp_path / "record").exists()
    assert not Run.tags_of(MODEL, "tags.alerts_date = '2031-05-06'")

    with monkeypatch.context() as patch:  # as if the table had changed since the trial
        patch.setattr("fbetacut.flows.score.try_writing", lambda *_: None)
        with pytest.raises(InputError, match="run this again with --date 2031-05-06"):
            run()
    shop.run("ALTER TABLE scores DROP CONSTRAINT few")
    assert run().recorded == 0
    record = pd.read_parquet(tmp_path / "record" / MODEL).query("flag == 1")
    delivered = shop.run("SELECT id FROM scores WHERE flag ORDER BY id")
    assert (len(delivered), delivered) == (5, [(name,) for name in record["id"]])
