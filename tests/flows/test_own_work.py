"""A team's own scores and segments, through every flow."""

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.special import expit
from sklearn.metrics import f1_score

from fbetacut import optimal_threshold
from fbetacut.decisions.explanation import explain
from fbetacut.errors import InputError
from fbetacut.flows.audit import audit
from fbetacut.flows.rethreshold import rethreshold
from fbetacut.flows.score import score
from fbetacut.flows.select import select
from fbetacut.flows.train import train
from fbetacut.registry.versions import Registry
from fbetacut.schemas.settings.flows import ExplainSettings
from tests.reading import validate
from tests.tables import customers, save


def rated(rows, *seed, **options):
    """Few points mean churn."""
    frame = customers(rows, *seed, **options)
    points = 600 - 90 * frame["usage"] - 50 * (frame["plan"] == "basic")
    return frame.assign(points=points.round(-1))


def as_served(result):
    run = Registry(result.model).version(result.version).run()
    return mlflow.pyfunc.load_model(run.locate("model"))


LABELED, POOL = rated(800), rated(3000, 1, first_id=10_000)


def test_own_scores_with_a_threshold_for_each_segment(prefect_server, model, tmp_path):
    def file(frame, name):
        return save(frame, tmp_path / name)

    job, narrow = {"model": model}, POOL[["id", "points", "plan"]]
    tables = {"labeled": file(LABELED, "labeled.csv"), "pool": file(narrow, "pool.parquet")}
    recipe = {"target": "churn", "id": "id", "score_column": "points", "segment": "plan"}
    first = train(**tables, **recipe, **job)
    flags = POOL["points"] < first.score_cut
    assert (first.promoted, first.score_side, first.segment_cost) == (True, "below", None)
    assert first.expected_fscore == pytest.approx(f1_score(POOL["churn"], flags), abs=0.05)
    assert first.learner_fscore == pytest.approx(first.fscore, abs=0.06)
    served = as_served(first)
    assert np.array_equal(served.predict(POOL[["points"]])["flag"], flags)
    shares = {each.segment: each.flagged_share for each in first.segments}
    assert shares == pytest.approx(flags.groupby(POOL["plan"]).mean().to_dict())

    everyone = file(pd.concat([LABELED[[*narrow]], narrow]), "everyone.csv")
    sheet = select(table=everyone, count=60, out=str(tmp_path / "sheet.csv"), **job)
    asked = pd.read_csv(sheet.out)
    assert asked["id"].isin(POOL["id"]).sum() == 60
    assert abs(asked["points"].median() - first.score_cut) < 40
    file(asked.assign(churn=asked["id"].map(POOL.set_index("id")["churn"])), "sheet.csv")
    second = train(**tables, **recipe, verdicts=sheet.out, segment_thresholds=True, **job)
    assert (second.promoted, second.labels, second.worse_segments) == (True, 860, [])

    later = rated(3000, 2, first_id=20_000)
    later.loc[:49, "plan"] = "trial"
    fresh = file(later[["id", "points", "plan"]], "later.csv")
    third = rethreshold(pool=fresh, partition_rows=1000, **job)
    former = {each.segment: each.score_cut for each in second.segments}
    assert third.before.flagged == sum(
        later["points"] < later["plan"].map(former).fillna(second.score_cut)
    )
    scored = pd.read_csv(score(file=fresh, out=str(tmp_path / "scored.csv"), **job).out)
    for each in third.segments:
        own = later["plan"] == each.segment.replace("(all others)", "trial")
        theta = optimal_threshold(scored["score"][own]) if own.sum() > 50 else third.threshold
        assert (each.threshold, each.fscore) == (pytest.approx(theta), None)
        assert np.array_equal(scored["flag"][own], later["points"][own] < each.score_cut)
        [decision] = explain(later["id"][own].iloc[0], ExplainSettings(**job)).decisions
        assert (decision.threshold, decision.replayed) == (each.threshold, True)
    served = as_served(third)
    assert np.array_equal(served.predict(later)["flag"], scored["flag"])
    with pytest.raises(InputError, match="lacks: 'plan'"):
        score(file=file(later[["id", "points"]], "bare.csv"), out=str(tmp_path / "no.csv"), **job)
    with pytest.raises(InputError, match="limits move one threshold"):
        rethreshold(pool=fresh, limits={"max_share": 0.1}, **job)

    audited = audit(labels=file(later[["id", "churn"]], "late.csv"), segment="plan", **job)
    assert audited.overall["fscore"] == pytest.approx(f1_score(later["churn"], scored["flag"]))
    assert len(audited.segments) == 4


SEEN = 0.63 * LABELED["churn"] + 0.37 * expit(LABELED["usage"] - 2)
UNSEEN = expit(2 * POOL["usage"] - 2)


@pytest.mark.parametrize(
    ("labeled", "pool", "settings", "message"),
    [
        ({}, {}, {"score_column": "point"}, "no column 'point' .* Is it 'points'"),
        ({}, {}, {"score_column": "plan"}, "must hold scores as numbers, but holds 'b"),
        ({"points": 3}, {}, {"score_column": "points"}, "one score or none"),
        ({}, {}, {"score_column": "churn"}, "is the target"),
        ({"own": UNSEEN}, {}, {"score_column": "own"}, "'own'"),
        ({"own": SEEN}, {"own": UNSEEN}, {"score_column": "own"}, "learned from these labels"),
        ({}, {}, {"segment": "region"}, "no column 'region' .the segment"),
        ({"area": "x"}, {}, {"segment": "area", "drop": "area"}, "pool.csv: .* no column 'area'"),
        ({}, {}, {"segment_thresholds": True}, "needs segment"),
        (
            {},
            {},
            {"segment": "plan", "segment_thresholds": True, "limits": {"max_share": 0.1}},
            "limits move one threshold",
        ),
    ],
)
def test_bad_input(tmp_path, labeled, pool, settings, message):
    files = {
        "labeled": save(LABELED.assign(**labeled), tmp_path / "labeled.csv"),
        "pool": save(POOL.assign(**pool).drop(columns="churn"), tmp_path / "pool.csv"),
    }
    with pytest.raises((InputError, ValidationError), match=message):
        validate(files["labeled"], pool=files["pool"], id="id", **settings)
