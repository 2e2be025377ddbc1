"""Labels that are not independent, or that give themselves away, through the estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fbetacut import FScoreClassifier
from fbetacut.core.folds import make_folds
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.screening import neighbours
from fbetacut.core.screening.screen import screen
from fbetacut.core.settings import Learning
from fbetacut.errors import InputError
from tests.core.samples import pool_of, sample_of
from tests.labels import balanced, visits
from tests.tables import customers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLEAN = customers(500, signal=0.7).drop(columns="id")
POOL = customers(4000, seed=1, signal=0.7).drop(columns="id")
TRUTH = POOL.pop("churn")
NEW_CUSTOMERS = POOL.assign(customer=[f"n{row // 4}" for row in POOL.index])


def fit(table, pool=POOL, **options):
    model = FScoreClassifier(random_state=0, **options)
    return model.fit(table.drop(columns="churn"), table["churn"], pool)


def screened(table, pool=POOL, **roles):
    sample = sample_of(table.drop(columns="churn"), table["churn"], **roles)
    rows = pool_of(table.iloc[:0] if pool is None else pool, sample)
    return screen(sample, Subsample.unscored(rows.features, rows.weights), Learning())


@pytest.fixture(scope="module")
def clean():
    return fit(CLEAN)


def test_copies_give_the_model_of_the_clean_table(clean):
    with pytest.warns(UserWarning, match="1,500 labeled rows are 500 different rows"):
        model = fit(pd.concat([CLEAN] * 3))
    assert model.expected_fscore_interval_ == clean.expected_fscore_interval_
    assert (model.predict(POOL) == clean.predict(POOL)).all()


@pytest.mark.parametrize("table", [visits(CLEAN), balanced(CLEAN)], ids=["visits", "balanced"])
def test_near_copies_and_resampling_leave_the_figures_true(table, clean):
    model = fit(table, NEW_CUSTOMERS)
    assert model.score(NEW_CUSTOMERS, TRUTH) == pytest.approx(clean.score(POOL, TRUTH), abs=0.015)
    assert model.expected_fscore_ == pytest.approx(clean.expected_fscore_, abs=0.03)


@pytest.mark.parametrize(
    "pool", [None, POOL, pd.concat([POOL] * 3), pd.concat([POOL, CLEAN]), CLEAN], ids=range(5)
)
@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        pd.concat([CLEAN, CLEAN[:120]]),
        balanced(CLEAN),
        visits(CLEAN).drop(columns="customer"),
        visits(CLEAN, each=2).drop(columns="customer"),
    ],
    ids=["clean", "overlapping exports", "balanced", "four visits", "two visits"],
)
def test_each_customer_counts_once_whatever_the_pool_holds(table, pool):
    sample = screened(table, pool).sample
    assert len(sample) == pytest.approx(500, abs=8)
    assert np.average(sample.labels, weights=sample.weights) == pytest.approx(
        CLEAN["churn"].mean(), abs=0.01
    )


def test_a_table_too_large_to_compare_row_by_row_is_searched_with_a_tree(monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_PAIRS", 1e6)
    assert len(screened(visits(CLEAN).drop(columns="customer")).sample) == pytest.approx(500, abs=8)


@pytest.mark.parametrize("has_pool", [True, False])
@pytest.mark.parametrize("name", ["text", "number", "fingerprint"])
def test_a_customer_with_unlike_rows_is_never_on_both_sides_of_a_fold(name, has_pool):
    owner = np.repeat(np.arange(300), 5)
    table = customers(1500).drop(columns="id").assign(churn=CLEAN["churn"].to_numpy()[owner])
    incomes = np.random.default_rng(0).lognormal(10, 1, 5000).round(2)
    names = {"text": np.char.add("k", np.arange(5000).astype(str)), "number": np.arange(5000)}
    column = names.get(name, incomes)
    pool = POOL.assign(who=column[1000:]) if has_pool else None
    sample = screened(table.assign(who=column[owner]), pool).sample
    assert ("who" in sample.features.contract.inputs) == (name == "fingerprint")
    for fold in make_folds(sample, 0):
        assert not set(owner[fold.train]) & set(owner[fold.test])


@pytest.mark.parametrize("has_pool", [True, False])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_rows_that_are_alike_by_nature_all_count(noise, has_pool):
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice([*"abcd"], 5000) for name in "xyz"})
    is_risky = (table["x"] == "a") & (table["y"] != table["z"])
    table["churn"] = is_risky ^ (random.random(5000) < noise)
    pool = table[1000:] if has_pool else None
    found = screened(table[:1000], pool)
    assert (len(found.sample), found.sample.groups) == (1000, None)
    assert len(screened(pd.concat([table[:1000]] * 3), pool).sample) == 1000


def test_a_category_that_the_pool_shares_stays_a_feature():
    random = np.random.default_rng(0)
    shop = random.integers(200, size=6000)
    table = pd.DataFrame({"shop": [f"s{n}" for n in shop], "noise": random.normal(size=6000)})
    table["churn"] = random.random(6000) < np.where(shop % 4, 0.05, 0.6)
    for pool in (table[3000:], None):
        found = screened(table[:3000], pool)
        assert (found.sample.features.contract.names, found.findings) == (["shop", "noise"], [])


def test_bursts_that_the_pool_has_too_keep_their_weight():
    def in_bursts(table, labels):
        return table.loc[table.index.repeat(np.where(labels, 5, 1))]

    table = in_bursts(CLEAN, CLEAN["churn"])
    sample = screened(table, in_bursts(POOL, TRUTH)).sample
    assert len(sample) == 500
    assert np.average(sample.labels, weights=sample.weights) == pytest.approx(table["churn"].mean())


def test_made_up_positives_are_refused():
    random, positives = np.random.default_rng(0), CLEAN[CLEAN["churn"] == 1]
    numbers = positives[["usage", "amount", "visits", "tenure"]].fillna(0).to_numpy()
    near = np.linalg.norm(numbers[:, None] - numbers, axis=2).argsort(axis=1)[:, 1:6]
    starts = random.integers(len(numbers), size=300)
    steps = numbers[near[starts, random.integers(5, size=300)]] - numbers[starts]
    made = positives.iloc[starts].copy()
    made[["usage", "amount", "visits", "tenure"]] = (
        numbers[starts] + random.random((300, 1)) * steps
    )
    with pytest.raises(InputError, match=r"positives lie exactly between.*SMOTE"):
        fit(pd.concat([CLEAN, made]))


@pytest.mark.parametrize("each", [1, 1.7])
def test_a_table_whose_negatives_were_thinned_needs_the_class_rate(each):
    table = customers(2000, signal=0.7).drop(columns="id")
    thinned = table.groupby("churn").head(round(each * table["churn"].sum()))
    thinned = thinned.sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"resampled by label.*class_rate"):
        fit(thinned)
    model = fit(thinned, class_rate=TRUTH.mean())
    assert model.expected_fscore_ == pytest.approx(model.score(POOL, TRUTH), abs=0.05)


SOME = CLEAN["churn"] * (CLEAN.index % 2)


@pytest.mark.parametrize(
    ("column", "in_pool"),
    [
        (CLEAN["churn"] * CLEAN["amount"], 0.0),
        (CLEAN["churn"] * CLEAN["amount"], TRUTH * POOL["amount"]),
        (SOME * CLEAN["amount"], 0.0),
        (CLEAN["amount"].where(SOME == 1), np.nan),
        (CLEAN["amount"].where(CLEAN["churn"] == 0), np.nan),
        (np.where(SOME, "closed", CLEAN["plan"]), POOL["plan"]),
        (CLEAN["amount"] + 1000 * CLEAN["churn"], POOL["amount"]),
    ],
    ids=range(7),
)
def test_a_column_that_is_filled_in_after_the_outcome_is_refused(column, in_pool):
    with pytest.raises(InputError, match=r"'refund' gives the label away.*trusted_columns"):
        fit(CLEAN.assign(refund=column), POOL.assign(refund=in_pool))


def test_so_is_a_count_that_rises_after_the_outcome():
    table = customers(1200, 2, signal=0.7).drop(columns="id")
    with pytest.raises(InputError, match=r"'visits' gives the label away.*a negative's values"):
        fit(table.assign(visits=table["visits"] + 5 * table["churn"]))


def test_a_trusted_column_and_a_very_good_one_are_learned_from():
    pool = POOL.assign(refund=TRUTH * POOL["amount"])
    table = CLEAN.assign(refund=CLEAN["churn"] * CLEAN["amount"])
    assert fit(table, pool, trusted_columns=["refund"]).score(pool, TRUTH) > 0.99
    pool = POOL.assign(size=POOL["amount"] + 1000 * TRUTH)
    table = CLEAN.assign(size=CLEAN["amount"] + 1000 * CLEAN["churn"])
    assert fit(table, pool).score(pool, TRUTH) > 0.99


@pytest.mark.parametrize("step", [1, 7])
def test_a_running_number_in_a_table_sorted_by_label_is_left_out(step, clean):
    table = CLEAN.sort_values("churn").assign(n=np.arange(500) * step)
    pool = POOL.assign(n=np.arange(4000) * step)
    with pytest.warns(UserWarning, match="'n' is left out: it looks like a row id"):
        model = fit(table, pool)
    assert model.expected_fscore_ == pytest.approx(clean.expected_fscore_, abs=0.03)
    assert model.score(pool, TRUTH) == pytest.approx(clean.score(POOL, TRUTH), abs=0.02)
    columns = make_column_transformer(("passthrough", ["n", "usage"]))
    own = fit(table, pool, estimator=make_pipeline(columns, LogisticRegression()))
    assert own.expected_fscore_ == pytest.approx(own.score(pool, TRUTH), abs=0.08)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: pd.concat([table] * 3),
        lambda table: table.assign(n=table["n"].mask(table["n"] == 7)),
        lambda table: table.assign(n=table["n"] * 5 + table["visits"] % 5).sample(
            frac=1, random_state=0
        ),
    ],
    ids=["copied", "with a blank", "with holes, shuffled"],
)
def test_an_untidy_running_number_is_left_out_too(change):
    table = change(CLEAN.sort_values("churn").assign(n=np.arange(500)))
    assert "n" not in screened(table, None).sample.features.contract.inputs


def test_honest_columns_that_look_odd_stay_and_are_no_leak():
    random = np.random.default_rng(0)
    table = CLEAN.assign(
        price_index=random.normal(500_000, 90_000, 500).round(),
        is_eligible=CLEAN["churn"] | (random.random(500) < 0.07),
        limit=np.where(CLEAN.index % 9, CLEAN["amount"], np.finfo(float).max),
    )
    found = screened(table, None)
    assert (len(found.sample.features.contract.inputs), found.leaks) == (table.shape[1] - 1, {})


def test_snapshots_of_the_same_rows_keep_their_periods():
    sample = screened(pd.concat([CLEAN] * 3), times=np.repeat([1.0, 2, 3], 500)).sample
    assert (len(sample), len(np.unique(sample.times))) == (500, 3)


def test_a_broken_pool_is_refused():
    with pytest.raises(InputError, match=r"'amount' seems to be in another unit.*trusted_columns"):
        fit(CLEAN, POOL.assign(amount=POOL["amount"] * 100))


def test_a_frozen_estimator_needs_rows_that_are_new_to_it():
    numbers, other = ["usage", "amount", "visits"], customers(500, seed=2, signal=0.7)
    forest = RandomForestClassifier(50, random_state=0)
    frozen = FrozenEstimator(forest.fit(CLEAN[numbers].to_numpy(), CLEAN["churn"]))
    with pytest.raises(InputError, match="seems to have been fitted on them"):
        fit(CLEAN[[*numbers, "churn"]], POOL[numbers], estimator=frozen)
    with pytest.warns(UserWarning, match="must be new to it"):
        model = fit(other[[*numbers, "churn"]], POOL[numbers], estimator=frozen)
    assert model.expected_fscore_ == pytest.approx(model.score(POOL, TRUTH), abs=0.07)


def test_score_reads_labels_in_another_spelling_and_refuses_unknown_ones(clean):
    right = clean.score(POOL, TRUTH)
    for spelt in (TRUTH.astype(str), TRUTH == 1, TRUTH * 1.0, TRUTH.map({0: "no", 1: "yes"})):
        assert clean.score(POOL, spelt) == right > 0.4
    for wrong in (TRUTH.map({0: "stay", 1: "go"}), TRUTH + 1, TRUTH.mask(TRUTH.index == 3)):
        with pytest.raises(InputError, match="not among the classes"):
            clean.score(POOL, wrong)
