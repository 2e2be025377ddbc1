"""The train flow on labels as people really have them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from fbetacut.errors import InputError
from fbetacut.flows.audit import audit
from fbetacut.flows.rethreshold import rethreshold
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.registry.versions import Registry
from tests.labels import visits
from tests.reading import validate
from tests.tables import customers, save

CLEAN = customers(500, signal=0.7)
POOL = customers(3000, 1, first_id=10_000, signal=0.7)


@pytest.fixture
def run(prefect_server, model, tmp_path):
    def trained(labeled, pool=POOL, **settings):
        files = {"labeled": save(labeled, tmp_path / "labeled.csv")}
        if pool is not None:
            files["pool"] = save(pool.drop(columns="churn"), tmp_path / "pool.csv")
        return train(**files, target="churn", model=model, **settings)

    return trained


def decide(result, rows):
    return Registry(result.model).version(result.version).load().rule.decide(rows)


def real(result, rows=POOL, weights=None):
    return f1_score(rows["churn"], decide(result, rows)["flag"], sample_weight=weights)


def width(result):
    return result.metrics["expected_fscore_high"] - result.metrics["expected_fscore_low"]


def test_copies_and_repeated_customers_get_the_figures_of_the_clean_table(run):
    pool = POOL.assign(customer=POOL["id"])
    clean = run(CLEAN, drop=["id"])
    copied = run(pd.concat([CLEAN] * 3), drop=["id"])
    assert (copied.expected_fscore, copied.fscore) == (clean.expected_fscore, clean.fscore)
    assert copied.promoted
    repeated = run(visits(CLEAN), pool, drop=["id"])
    assert repeated.fscore == pytest.approx(clean.fscore, abs=0.04)
    assert real(repeated, pool) == pytest.approx(real(clean), abs=0.015)
    assert not any("never saw" in warning for warning in repeated.warnings)


def test_a_leak_goes_live_only_when_overruled_and_then_gives_way(run):
    table, pool = CLEAN.assign(refund=CLEAN["churn"] * CLEAN["amount"]), POOL.assign(refund=0.0)
    refused = run(table, pool, id="id")
    assert (refused.promoted, refused.verdict, refused.fscore) == (False, "leak", None)
    assert all(words in refused.reason for words in ("'refund'", "trusted_columns", "promote"))
    assert "'refund'" in refused.not_measured
    assert run(table, None, id="id", learning={"trusted_columns": ["refund"]}).promoted
    assert run(table, pool, id="id", drop=["refund"]).promoted


def test_verdicts_on_the_champions_flags(run, tmp_path):
    first, week = run(CLEAN[:300], id="id"), customers(4000, 2, first_id=20_000, signal=0.7)
    verdicts = week.loc[decide(first, week)["score"].nlargest(300).index]
    table = pd.concat([CLEAN[:300], verdicts]).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"300 new labels are nearly all on rows that.*--pool"):
        run(table, None, id="id")
    with pytest.raises(InputError, match="300 new labels are nearly all on rows that"):
        validate(save(table, tmp_path / "verdicts.csv"), id="id", model=first.model)

    second = run(table, id="id")
    assert second.metrics["fscore_low"] < real(second) < second.metrics["fscore_high"] < 0.68
    assert second.expected_fscore == pytest.approx(real(second), abs=0.06)
    assert second.verdict != "worse"
    assert 0 < second.metrics["effective_rows"] < second.metrics["evaluated_rows"]
    assert not any("Pool check" in warning for warning in second.warnings)
    batch = save(week.drop(columns="churn"), tmp_path / "week.csv")
    out = str(tmp_path / "out.csv")
    assert score(file=batch, out=out, model=second.model, version=2).warnings[1:] == []

    test = customers(800, 3, first_id=30_000, signal=0.7)
    tested = run(table, id="id", test=save(test, tmp_path / "test.csv"))
    assert tested.fscore == pytest.approx(real(tested, test))


def test_weights_give_one_figure_that_says_so_and_no_drift(run, tmp_path):
    table, pool = (t.assign(value=np.exp(t["usage"])) for t in (CLEAN, POOL))
    result = run(table, pool, id="id", weight="value")
    assert {"expected_weighted", "measured_weighted"} <= result.metrics.keys()
    assert result.expected_fscore == pytest.approx(real(result, pool, pool["value"]), abs=0.08)
    assert f"F1 {result.fscore:.3f}" in result.reason
    scored = score(file=str(tmp_path / "pool.csv"), out=str(tmp_path / "o.csv"), model=result.model)
    assert result.warnings == scored.warnings == []

    by_rows = run(table, id="id", weight="value")
    assert not {"expected_weighted", "measured_weighted"} & by_rows.metrics.keys()
    assert by_rows.fscore == pytest.approx(real(by_rows), abs=0.09)
    assert real(by_rows, pool, pool["value"]) > real(by_rows) + 0.12


def test_an_audits_misses_widen_the_next_forecast(run, model, tmp_path):
    first = run(CLEAN, id="id")
    score(file=str(tmp_path / "pool.csv"), out=str(tmp_path / "o.csv"), model=model)
    changed = POOL["churn"].where(POOL.index % 2 == 0, POOL["churn"][::-1].to_numpy())
    labels = save(POOL[["id"]].assign(churn=changed), tmp_path / "late.csv")
    overall = audit(labels=labels, model=model).overall
    miss = overall["expected_fscore"] - overall["fscore"]
    for later in (
        rethreshold(pool=str(tmp_path / "pool.csv"), model=model),
        run(CLEAN, id="id", force=True),
    ):
        assert width(later) > 2 * miss > width(first)
