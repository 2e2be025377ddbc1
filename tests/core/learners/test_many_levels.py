"""Categories with thousands of levels are learned, and no label reaches its own fold."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from fbetacut import FScoreClassifier
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.folds import make_folds
from fbetacut.core.learners.level_rates import CrossFitted, holds_codes
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.stored_form import eta_from_dict, eta_to_dict


def shops(rows, count, seed, spelled="S{}".format):
    """One shop in four is risky."""
    random = np.random.default_rng(seed)
    shop = random.integers(0, count, rows)
    X = pd.DataFrame({"shop": [*map(spelled, shop)], "noise": random.normal(size=rows)})
    return X, random.random(rows) < np.where(shop % 4 == 0, 0.6, 0.05), shop % 4 == 0


@pytest.mark.parametrize(
    ("estimator", "spelled"),
    [(None, "S{}".format), (None, int), (LogisticRegression(), "{:05}".format)],
)
def test_the_model_comes_close_to_the_rule_that_knows_each_shop(estimator, spelled):
    (X, y, _), (pool, truth, is_risky) = (
        shops(17_000, 1100, 0, spelled),
        shops(8000, 1100, 1, spelled),
    )
    with warnings.catch_warnings(action="error", category=UserWarning):
        model = FScoreClassifier(estimator, random_state=0).fit(X, y, X_unlabeled=pool)
        real = f1_score(truth, model.predict(pool))
    assert real > f1_score(truth, is_risky) - 0.03
    if estimator is None:
        assert model.expected_fscore_ == pytest.approx(real, abs=0.03)
        eta = model.rule_.eta
        stored = eta_from_dict(eta_to_dict(eta))
        np.testing.assert_array_equal(
            *(e.predict(Features(pool, e.contract)) for e in (eta, stored))
        )
        assert eta.scorer.importances()[0] > 0.8


def test_no_label_reaches_its_own_fold_or_its_own_row():
    X, y, _ = shops(1000, 300, 0)
    sample = Sample(Rows(Features(X, infer_contract(X)[0])), Labels.of(y))
    folds = make_folds(sample, 0)
    before = CrossFitted.of(sample, folds, 0)

    def with_flipped(rows):
        flipped = Labels.of(y ^ np.isin(range(len(y)), rows))
        return CrossFitted.of(replace(sample, labeling=flipped), folds, 0)

    after = with_flipped(folds[0].test)
    np.testing.assert_array_equal(after.folds[0], before.folds[0])
    assert not np.allclose(after.folds[1], before.folds[1], equal_nan=True)
    row = int(np.argmax(before.matrix[:, -1] > 0))
    assert with_flipped([row]).matrix[row, -1] == before.matrix[row, -1]


def test_a_new_shop_is_an_average_one_and_no_blank():
    (X, y, _), (pool, _, _) = shops(1500, 1000, 0), shops(1000, 1000, 1)
    is_blank = np.arange(len(y)) % 8 == 0
    X.loc[is_blank, "shop"], y = None, y | (is_blank & (np.arange(len(y)) % 40 > 0))
    pool.loc[::8, "shop"] = None
    with warnings.catch_warnings(action="error", category=UserWarning):  # a quarter is new, as ever
        model = FScoreClassifier(random_state=0).fit(X, y, X_unlabeled=pool)
    scores = model.predict_proba(pool[:20].assign(shop=["new", None] * 10))[:, 1]
    assert scores[::2].mean() == pytest.approx(0.19, abs=0.06)
    assert scores[1::2].mean() > 0.7


@pytest.mark.parametrize(
    "ids",
    [
        [f"c{n}" for n in range(3000)],
        [f"c{n - (n % 10 == 1)}" for n in range(3000)],  # a few came twice
        ["guest" if n % 3 else f"c{n}" for n in range(3000)],
    ],
)
def test_true_ids_stay_out(ids):
    assert infer_contract(pd.DataFrame({"who": ids}))[0].columns[0].kind == "ignored"


def test_a_few_large_merchants_among_many_small_ones_are_all_kept():
    merchants = [f"m{n % 30 if n % 3 == 0 else n}" for n in range(3000)]
    [feature] = infer_contract(pd.DataFrame({"merchant": merchants}))[0].columns
    assert set(feature.categories) == set(merchants)


def test_a_measurement_in_whole_numbers_is_no_code():
    random = np.random.default_rng(0)
    days = random.integers(0, 1000, 20_000).astype(float)
    assert not holds_codes(days, random.random(len(days)) < 0.1 + 0.4 * np.sin(days / 60) ** 2)
    assert holds_codes(days, random.random(len(days)) < 0.1 + 0.4 * (days * 7 % 5 == 0))


@pytest.mark.parametrize(
    "spelled",
    [
        lambda n: f"{100 + n // 10}.{n % 10}",
        lambda n: (
            "".join(c.upper() if n >> at & 1 else c for at, c in enumerate("abc")) + f"x{n // 8}"
        ),
        lambda n: f"SQ *THE SHOP {n} 12 MAIN ST NEW YORK NY US",
        lambda n: f"{10000 + n}-1234" if n % 25 == 0 else f"{10000 + n}",
    ],
)
def test_each_level_gets_a_rate_however_the_codes_are_spelled(spelled):
    X, y, _ = shops(6000, 600, 0, spelled)
    sample = Sample(Rows(Features(X, infer_contract(X)[0])), Labels.of(y))
    [rates] = CrossFitted.of(sample, make_folds(sample, 0), 0).rates
    assert len(rates.levels) == 600


@pytest.mark.parametrize("times", [None, range(10_000)])
def test_a_pool_like_the_labels_has_not_moved_where_many_rows_share_a_score(times):
    (X, y, _), (pool, *_) = shops(10_000, 2500, 0), shops(5000, 2500, 1)
    with warnings.catch_warnings(record=True) as raised:
        FScoreClassifier(random_state=0).fit(X, y, X_unlabeled=pool, times=times)
    assert [str(each.message) for each in raised] == []
