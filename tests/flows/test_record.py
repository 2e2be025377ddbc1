"""The decision record, and what is built on it: explanations, audits and the daily budget."""

from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from fbetacut.decisions.explanation import explain
from fbetacut.decisions.record import Record
from fbetacut.errors import InputError
from fbetacut.flows.audit import audit
from fbetacut.flows.rethreshold import rethreshold
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.registry.promotion import rollback
from fbetacut.registry.versions import Registry
from fbetacut.schemas.settings.flows import ExplainSettings
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("blank_plots")

ROWS = customers(1000, 1, first_id=10_000)
ROWS.loc[0, ["plan", "usage", "tenure"]] = ["<b>new</b>", 3.0, None]
FIRST = ROWS["id"][0]


@pytest.fixture(scope="module")
def trained(prefect_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("decided")
    return train(
        labeled=save(customers(800), folder / "labeled.csv"),
        test=save(ROWS, folder / "test.csv"),
        target="churn",
        id="id",
        model="decided",
    )


@pytest.fixture
def where(trained, tmp_path):
    return {"model": "decided", "record_folder": str(tmp_path / "record")}


@pytest.fixture
def scored(where, tmp_path):
    def run(rows=ROWS, name="rows.csv", **given):
        file = save(rows.drop(columns="churn"), tmp_path / name)
        given = where | {"date": "2026-02-01"} | given
        result = score(file=file, out=str(tmp_path / "out.parquet"), **given)
        Path(file).unlink()
        return result, pd.read_parquet(result.out).set_index("id")

    return run


def test_a_decision_is_recorded_once_and_replayed_after_everything_has_changed(
    scored, where, tmp_path
):
    first, out = scored(reasons=2, partition_rows=300)
    again, _ = scored(ROWS[::-1], "shuffled.parquet")
    assert (first.recorded, again.recorded) == (1000, 0)
    assert out["reason_1"].notna().equals(out["flag"] == 1)

    second = rethreshold(pool=save(ROWS, tmp_path / "pool.csv"), beta=2, model="decided")
    odd = {"read": {"missing": ["pro", "plus", "basic"]}, "record": {"columns": ["regoin"]}}
    later, _ = scored(ROWS.assign(usage=-1.0).iloc[[0, 1, 1]], date="2026-02-02", **odd)
    rollback(Registry("decided"))
    assert "record.columns names 'regoin'" in str(later.warnings)
    assert "repeats an earlier id in at least 1 row" in str(later.warnings)
    assert len(pd.read_parquet(tmp_path / "record/decided")) == 1003

    old, new = explain(FIRST, ExplainSettings(**where)).decisions
    assert (old.version, old.flag, old.threshold) == (1, 1, first.threshold)
    assert (new.version, new.flag, new.threshold) == (second.version, 0, second.threshold)
    assert old.score == out["score"][FIRST] == pytest.approx(old.replayed_score, abs=1e-12)
    assert old.reasons[0].feature == out["reason_1"][FIRST] == "usage"
    assert (old.inputs["plan"], old.inputs["tenure"], new.replayed) == ("<b>new</b>", None, True)
    with pytest.raises(InputError, match="'c1' is in none of the 1,003 decisions"):
        explain("c1", ExplainSettings(**where))


def test_in_an_object_store_with_no_inputs_and_a_retention(scored, where, bucket):
    where["record_folder"] = bucket
    kept = {"inputs": False, "keep_days": 3}
    runs = [scored(record=kept, date=f"2026-02-0{day}")[0] for day in (1, 5, 5)]
    assert [run.recorded for run in runs] == [1000, 1000, 0]
    [decision] = explain(FIRST, ExplainSettings(**where)).decisions
    assert (decision.time.day, decision.inputs, decision.replayed) == (5, {}, False)
    assert "inputs were not kept" in decision.note


def test_the_daily_budget_holds_across_batches_and_retries(scored, where):
    tied = pd.concat([ROWS[:1]] * 800, ignore_index=True).assign(id=[f"t{n}" for n in range(800)])
    budget = {"limits": {"alerts_per_day": 500}, "date": "2026-03-01"}
    budget["pool_check"] = {"ignore": ["tenure"]}  # blank in every tied row
    morning, _ = scored(ROWS, **budget)
    noon, out = scored(tied, partition_rows=300, **budget)
    assert 0 < morning.flagged == 500 - noon.flagged == 500 - out["flag"].sum()
    retried, again = scored(tied[::-1], **budget)
    assert (again["flag"].sort_index() == out["flag"].sort_index()).all()
    assert retried.recorded == 0
    assert scored(ROWS[1:], **budget)[0].flagged == morning.flagged - 1
    assert scored(customers(50, 7).assign(usage=3.0), **budget)[0].flagged == 0

    record = Record.of(ExplainSettings(**where))
    entries = pd.concat(record.read(batch, ["id", "flag"]) for batch in record.batches())
    assert entries["id"][entries["flag"] == 1].nunique() == 500
    assert "budget was spent" in explain("c0000000", ExplainSettings(**where)).decisions[0].note


def test_an_audit_agrees_with_evaluation_and_raises_one_alarm(
    trained, scored, where, tmp_path, webhook
):
    scored()
    labels = save(ROWS[["id", "churn"]], tmp_path / "labels.csv")
    calm = audit(labels=labels, segment="plan", **where)
    [period] = calm.periods
    for name in ("fscore", "precision", "recall"):
        assert period[name] == pytest.approx(trained.metrics[name], abs=1e-12)
    assert (calm.alarm, period["labeled"], len(calm.segments)) == (False, 1000, 4)
    assert "&lt;b&gt;new" in Path(calm.report).read_text()

    none_yet = save(ROWS[["id"]].head(0), tmp_path / "none.csv")
    early = audit(labels=none_yet, positives_only=True, label_wait=30, date="2026-02-20", **where)
    assert (early.alarm, early.overall["waiting"]) == (False, 1000)

    wrong = ROWS.assign(churn=ROWS["churn"].to_numpy()[::-1]).query("churn == 1")
    feed = {"labels": save(wrong[["id"]], tmp_path / "positives.csv"), "positives_only": True}
    assert not audit(**feed, **where, label_wait=30, date="2026-02-20").alarm
    loud, repeated = (audit(**feed, **where, retrain=True) for _ in range(2))
    assert (loud.alarm, repeated.alarm, len(webhook.texts)) == (True, True, 1)
    assert "nothing is serving train/decided" in str(loud.warnings)

    strangers = save(ROWS.assign(id=range(1000)), tmp_path / "strangers.csv")
    with pytest.raises(InputError, match=f"no decision in the record.*look like '{FIRST}'"):
        audit(labels=strangers, **where)


def test_explain_and_audit_print_their_keys_as_json(scored, where, fbetacut, tmp_path):
    result, out = scored()
    flags = "--model", "decided", "--record-folder", where["record_folder"], "--json"
    [decision] = fbetacut("explain", FIRST, *flags).json["decisions"]
    said = [decision[key] for key in ("version", "score", "threshold", "flag")]
    assert said == [1, out["score"][FIRST], result.threshold, 1]
    assert decision["reasons"][0]["feature"] == "usage"

    labels = save(ROWS[["id", "churn"]], tmp_path / "labels.csv")
    [period] = fbetacut("audit", labels, *flags).json["periods"]
    assert period["fscore"] == pytest.approx(f1_score(ROWS["churn"], out["flag"]))
    assert period["expected_fscore"] == pytest.approx(period["fscore"], abs=0.1)
    assert period["labeled"] == 1000


def test_limits_travel_with_the_model(prefect_server, model, tmp_path):
    pool, limits = save(ROWS, tmp_path / "pool.csv"), {"alerts_per_day": 40, "rows_per_day": 1000}
    job = {"labeled": save(customers(600), tmp_path / "l.csv"), "target": "churn", "id": "id"}
    result = train(**job, pool=pool, model=model, limits=limits)
    assert (result.promoted, result.metrics["pool_flagged"]) == (True, 40)
    assert "limits.alerts_per_day binds" in Path(result.report).read_text()
    assert rethreshold(pool=pool, model=model).threshold == pytest.approx(result.threshold)
    more = save(customers(3000, 5), tmp_path / "more.csv")
    assert score(file=more, out=str(tmp_path / "out.csv"), model=model).flagged == 40


def test_no_flag_leaves_unrecorded_for_want_of_an_id_without_a_word(scored, where, tmp_path):
    with pytest.raises(InputError, match=r"no column 'idd'.*Is it 'id'"):
        scored(id="idd")
    assert not (tmp_path / "out.parquet").exists()
    file = save(ROWS.drop(columns="id"), tmp_path / "rows.csv")
    result = score(file=file, out=str(tmp_path / "out.csv"), **where)
    assert "no decision is recorded" in str(result.warnings)


def test_a_quiet_day_of_a_version_that_was_deleted_is_audited(prefect_server, model, tmp_path):
    labeled = save(customers(400), tmp_path / "labeled.csv")
    train(labeled=labeled, target="churn", id="id", model=model)
    rethreshold(pool=labeled, beta=2, model=model)
    for day, rows in enumerate((ROWS[:500], ROWS[500:]), 1):
        paths = {"file": save(rows, tmp_path / "rows.csv"), "out": str(tmp_path / "out.csv")}
        assert score(**paths, model=model, date=f"2026-02-0{day}").version == 2
    rollback(registry := Registry(model))
    registry.client.delete_model_version(model, "2")

    feed = save(ROWS[:500].query("churn == 1")[["id"]], tmp_path / "positives.csv")
    [period] = audit(labels=feed, positives_only=True, periods=1, model=model).periods
    assert (period["labeled"], period["positive_rate"]) == (500, 0)
    strangers = save(pd.DataFrame({"id": ["x", "y"]}), tmp_path / "strangers.csv")
    with pytest.raises(InputError, match="how the ids are written"):
        audit(labels=strangers, positives_only=True, periods=1, model=model)
