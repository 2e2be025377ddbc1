"""A pool's stored scores, ranked and sampled, are those of the whole pool in memory."""

import numpy as np
import pandas as pd
import pytest

from fbetacut.core.features.table import Table
from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.probability.eta import fit_eta
from fbetacut.partitions.pool import PoolWork, StoredScores
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.source import Source
from fbetacut.partitions.splitting import stage
from fbetacut.partitions.work import WorkPlan
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.settings.sources import Storage
from fbetacut.schemas.tables.tally import Tally
from tests.core.samples import logistic, pool_of, sample_of

ROWS = 600
ROLES = {"id": "customer", "segment": "region", "weight": "stake"}
# Few different values, so that ties cross every boundary between partitions.
POOL = (
    logistic(ROWS, 1)[0]
    .round(1)
    .assign(
        customer=np.arange(ROWS) + 10**17,
        region=np.resize(["north", "south", None], ROWS),
        stake=np.linspace(1, 9, ROWS),
    )
)


@pytest.fixture(scope="module")
def fitted():
    return fit_eta(sample_of(*logistic(200, 0)), BlendLearner(), 0)


@pytest.fixture(scope="module")
def whole(fitted):
    log_odds = fitted.eta.log_odds(pool_of(POOL, fitted.out_of_fold.sample).features)
    names = {"id": POOL["customer"].astype("str"), "segment": POOL["region"]}
    return pd.DataFrame({"log_odds": log_odds, "weight": POOL["stake"] / 5, **names})


@pytest.fixture
def store(fitted, tmp_path):
    def stored(frames, roles=ROLES):
        space = Workspace(str(tmp_path), Storage())
        tables = [Table(frame.reset_index(drop=True), "pool") for frame in frames]
        slices = [stage(table, space, str(at)) for at, table in enumerate(tables)]
        source = Source("pool").followed_by(slices, 100)
        work = PoolWork(roles, SharedModel.of(fitted.eta, space))
        plan = WorkPlan.of(work, source, fitted.eta.contract, space)
        tally = sum((plan.carry_out(each, 1) for each in source.partitions), Tally())
        return StoredScores(tally, [], space, map)

    return stored


def cut(rows):
    return [POOL[start : start + rows] for start in range(0, ROWS, rows)]


@pytest.mark.parametrize("rows", [ROWS, 250, 70])
def test_the_top_rows_are_those_of_the_whole_pool(store, whole, rows):
    def gain(piece):
        return piece["log_odds"] * (piece["weight"] > 0.5)

    scores = store(cut(rows))
    ranked = whole.assign(key=gain(whole)).sort_values("key", ascending=False, kind="stable")
    pd.testing.assert_frame_equal(scores.top(90, gain), ranked[:90])
    by_segment = scores.top(5, gain, within="segment")
    assert len(by_segment) == 15
    pd.testing.assert_frame_equal(by_segment, ranked.groupby("segment", dropna=False).head(5))


def test_a_seed_draws_the_same_rows_from_any_partitions(store, whole):
    first, *others = (store(cut(rows)).sample(80, seed=3) for rows in (ROWS, 250, 70))
    for other in others:
        pd.testing.assert_frame_equal(other, first)
    pd.testing.assert_frame_equal(first, whole.loc[first.index])
    assert first.index.is_unique
    assert np.bincount(first.index // 200).min() > 15

    scores = store(cut(250))
    assert scores.sample(10, seed=3).index.equals(first.index[:10])
    assert len(scores.sample(80, seed=4).index.intersection(first.index)) < 30
    assert len(scores.sample(2 * ROWS, seed=3)) == ROWS


def test_rows_keep_their_ids_beside_a_table_that_has_none(store, whole):
    scores = store([POOL[:200].drop(columns="customer"), POOL[200:].rename(columns=str.upper)])
    ids = pd.concat(scores.pieces())["id"]
    assert ids[:200].isna().all()
    assert ids[200:].tolist() == whole["id"][200:].tolist()


def test_without_roles_or_rows_there_is_less_to_rank(store):
    assert [*store(cut(250), roles={}).sample(3, seed=0)] == ["log_odds", "weight"]
    assert store([]).top(3, lambda piece: piece["log_odds"]).empty
