import numpy as np
import pytest

from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.monitoring.drift import judge_batch
from fbetacut.core.monitoring.profile import Profile, Subsample
from fbetacut.core.settings import PoolCheck
from tests.tables import features_and_labels


def table(rows, seed):
    """A third have spent nothing, and what the others spent has a long tail."""
    random = np.random.default_rng(seed)
    spent = random.lognormal(3, 2, rows) * (random.random(rows) > 1 / 3)
    return features_and_labels(rows, seed)[0].assign(spent=spent)


TRAINING, POOL, ROWS = table(600, 0), table(1000, 1), table(4000, 2)
CONTRACT, _ = infer_contract(TRAINING)


def broken(batch, pool=POOL, **check):
    def profile(rows):
        ones = np.ones(len(rows))
        return Profile.of(Subsample.of(Features(rows, CONTRACT), ones / 2, ones), CONTRACT)

    return judge_batch(profile(batch), [profile(TRAINING)], profile(pool), 0.5, PoolCheck(**check))[
        1
    ]


@pytest.mark.parametrize("rows", [40, 4000])
@pytest.mark.parametrize("factor", [100, 0.01, 0, np.nan])
def test_a_column_in_another_unit_zeroed_or_emptied(factor, rows):
    batch = ROWS.assign(amount=ROWS["amount"] * factor)[:rows]
    assert broken(batch) == ["amount"]
    assert broken(batch, ignore=["amount"]) == []


def test_a_large_batch_is_held_to_more_than_a_small_one():
    assert broken(ROWS.assign(tenure=np.nan, spent=0.0)) == ["tenure", "spent"]


@pytest.mark.parametrize("rows", [1, 30, 60, 150])
def test_a_small_honest_batch_passes(rows):
    corners = [
        ROWS[ROWS["tenure"].isna()],
        ROWS[ROWS["spent"] == 0],
        ROWS.nlargest(rows, "spent"),
        ROWS[ROWS["spent"] > 0].nsmallest(rows, "spent"),
    ]
    batches = [*corners, *(ROWS.sample(rows, random_state=seed) for seed in range(20))]
    assert [columns for batch in batches if (columns := broken(batch[:rows]))] == []


def test_rows_like_the_pool_that_the_version_was_accepted_on_pass():
    assert broken(ROWS.assign(amount=0.0), POOL.assign(amount=0.0)) == []
