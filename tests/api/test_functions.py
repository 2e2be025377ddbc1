"""The functions run the real flows, on frames."""

import pickle

import mlflow.pyfunc
import numpy as np
import pandas as pd
import polars as pl
import pytest

import fbetacut
from fbetacut.errors import InputError
from fbetacut.registry.versions import Registry
from fbetacut.schemas.results.commands import RunResult
from tests.tables import customers


def test_train_score_and_audit(forked, model, tmp_path):
    labeled = customers(400).astype({"plan": "category", "churn": bool}).set_index("id")
    truth = customers(600, 1, first_id=400).sample(frac=1, random_state=0).set_index("id")
    pool, job = truth.drop(columns="churn"), {"target": "churn", "id": "id", "model": model}

    with pytest.raises(InputError, match=r"^labeled frame: .*'usge'.* drop=") as refusal:
        fbetacut.train(labeled, pool=pool, drop="usge", **job)
    assert type(refusal.value) is InputError
    assert Registry(model).read() is None

    trained = fbetacut.train(labeled, pool=pool, positive=1, **job)
    assert (trained.version, trained.promoted, trained.labels) == (1, True, 400)
    assert all(
        hasattr(trained, key) != bool(f.exclude) for key, f in RunResult.model_fields.items()
    )
    assert f"fbetacut.score(frame, model='{model}')" in repr(pickle.loads(pickle.dumps(trained)))
    assert trained.report in trained._repr_html_()
    assert "Reading the pool frame" in forked
    again = fbetacut.train(labeled.copy(), pool=pool.copy(), positive=1, **job)
    assert (again.version, again.verdict) == (1, "unchanged")
    assert "force=True" in again.reason

    spoilt = pool.astype({"amount": object})
    spoilt.iloc[[2, 7], spoilt.columns.get_loc("amount")] = "much"
    scored = fbetacut.score(spoilt, model=model, max_rejected=0.1)
    assert (scored.rows, scored.rejected, scored.out, scored.rejects) == (600, 2, None, None)
    assert [*scored.rejected_frame.index] == [*pool.index[[2, 7]]]
    assert "result.rejected_frame" in repr(scored)

    with pytest.raises(InputError, match=r"that is pool_check=\{'ignore': \['amount'\]\}\.$"):
        fbetacut.score(pool.assign(amount=pool["amount"] * 1000), model=model)

    loaded = fbetacut.load_model(model)
    assert (loaded.name, loaded.version, loaded.threshold) == (model, 1, trained.threshold)
    predicted = loaded.predict(pool)
    served = mlflow.pyfunc.load_model(str(Registry(model).version(1).run().locate("model")))
    pd.testing.assert_frame_equal(predicted, served.predict(pool))
    kept = predicted.drop(pool.index[[2, 7]])
    pd.testing.assert_frame_equal(scored.frame[["score", "flag"]], kept)
    lazily = loaded.predict(pl.from_pandas(pool).lazy())
    assert lazily["score"].to_list() == predicted["score"].tolist()
    with pytest.raises(InputError, match="'amount'"):
        loaded.predict(spoilt)
    with pytest.raises(InputError, match="pass name= with one of"):
        fbetacut.load_model(model + "x")

    audited = fbetacut.audit(truth[["churn"]].rename_axis("id"), model=model)
    hits, outcomes = kept["flag"] & truth["churn"][kept.index], truth["churn"][kept.index]
    fscore = 2 * hits.sum() / (kept["flag"].sum() + outcomes.sum())
    assert audited.overall["fscore"] == pytest.approx(fscore)
    assert not [message for message in forked if "memory:" in message]
    assert [*tmp_path.iterdir()] == []


def test_the_label_loop_on_frames_without_ids_or_names(forked, model):
    rows = customers(900, intercept=-1).drop(columns="id").sample(frac=1, random_state=0)
    outcomes, pool = rows.pop("churn"), rows.set_axis(range(7), axis=1).astype({4: "category"})
    target = "<b>churn</b>"

    chosen = fbetacut.select(pool, count=150, target=target, model=model)
    sheet = chosen.frame
    assert (chosen.out, len(sheet)) == (None, 150)
    np.testing.assert_array_equal(sheet["0"], pool[0][sheet.index])
    assert "&lt;b&gt;churn" in chosen._repr_html_()
    assert target not in chosen._repr_html_()

    sheet[target] = outcomes
    trained = fbetacut.train(verdicts=sheet, pool=pool, target=target, positive=True, model=model)
    assert trained.labels == 150

    scored = fbetacut.score(pl.from_pandas(pool.rename(columns=str)), model=model)
    assert isinstance(scored.frame, pl.DataFrame)
    assert scored.frame["flag"].sum() == scored.flagged > 0
    assert scored.rejected_frame is None

    listed = fbetacut.score(pool, model=model, flagged_only=True, rank=True, copy_columns=[0]).frame
    assert sorted(listed.index) == sorted(pool.index[scored.frame["flag"].to_numpy() == 1])
    np.testing.assert_array_equal(listed["0"], pool[0][listed.index])
