import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.monitoring.drift import compare_profiles
from fbetacut.core.monitoring.profile import SUBSAMPLE_ROWS, Profile, Subsample
from fbetacut.core.settings import PoolCheck
from tests.tables import features_and_labels


def table(rows, seed, days=365):
    frame, random = features_and_labels(rows, seed)[0], np.random.default_rng(seed + 50)
    frame["gains"] = random.lognormal(7, 1, rows) * (random.random(rows) < 0.08)
    frame["town"] = [f"t{number}" for number in random.integers(60, size=rows)]
    frame["day"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(
        random.integers(days, size=rows), "D"
    )
    return frame


TRAINING = table(2000, 0)
CONTRACT = infer_contract(TRAINING)[0]


def subsample(frame, seed=0):
    scores = expit(2 * frame["usage"].to_numpy() - 2)
    return Subsample.of(Features(frame, CONTRACT), scores, np.ones(len(frame)), seed)


BEFORE = Profile.from_dict(Profile.of(subsample(TRAINING), CONTRACT).to_dict())


def check(frame, **limits):
    now, limits = (
        Profile.of(subsample(frame), CONTRACT),
        PoolCheck(**limits),
    )
    return [(f.severity, f.message) for f in compare_profiles(BEFORE, now, "then", 0.35, limits)]


@pytest.mark.parametrize("rows", [1, 40, 200, 3000])
def test_a_pool_from_the_same_source_passes_in_silence_even_if_it_is_one_days(rows):
    assert [check(table(rows, seed, days=1)) for seed in range(1, 6)] == [[]] * 5


@pytest.mark.parametrize(
    ("column", "change", "severity", "words"),
    [
        ("amount", lambda c: c * 100, "error", "another unit"),
        ("amount", lambda c: c / 1000, "error", "another unit"),
        ("gains", lambda c: c * 100, "error", "another unit"),
        ("amount", lambda c: c * np.nan, "error", "emptied"),
        ("plan", lambda c: "", "error", "emptied"),
        ("day", lambda c: pd.NaT, "error", "emptied"),
        ("amount", lambda c: 0.0, "error", "zeroed"),
        ("amount", lambda c: c * 1.5, "warning", "has moved"),
        ("tenure", lambda c: c.where(c.index % 2 == 0), "warning", "is blank in 5"),
        ("plan", lambda c: c.replace("pro", "max"), "warning", "unseen category"),
        ("plan", lambda c: c.replace("pro", "basic"), "warning", "another mix"),
    ],
)
def test_the_column_that_changed_is_named(column, change, severity, words):
    pool = table(3000, 1)
    [(found, message)] = check(pool.assign(**{column: change(pool[column])}))
    assert found == severity
    assert f"column {column!r}" in message
    assert words in message


def test_moved_scores_and_the_share_flagged_are_reported():
    pool = table(3000, 1)
    text = str(check(pool.assign(usage=pool["usage"] + 0.8)))
    assert "the scores have moved" in text
    assert "this threshold flags 5" in text


def test_limits_are_settings():
    pool = table(3000, 1)
    cents = pool.assign(amount=pool["amount"] * 100)
    assert check(cents, ignore="amount") == []
    assert [severity for severity, _ in check(cents, unit_ratio=500)] == ["warning"]


def test_subsamples_of_parts_add_up_to_a_fair_sample_of_the_whole():
    large, small = table(30_000, 1), table(10_000, 2).assign(amount=np.nan)
    whole = subsample(large, 1) + subsample(small, 2)
    assert len(whole) == SUBSAMPLE_ROWS
    assert Profile.of(whole, CONTRACT).columns["amount"].gaps == pytest.approx(0.25, abs=0.01)


def test_a_move_that_leaves_the_median_in_place_is_told_by_its_shares():
    pool = table(3000, 1)
    gains = pool["gains"].mask(pool.index % 3 == 0, np.random.default_rng(0).lognormal(7, 1, 3000))
    [(_, message)] = check(pool.assign(gains=gains))
    now, before = map(int, re.search(r"\((\d+)% are above 0, not (\d+)%\)", message).groups())
    truth = [100 * (column > 0).mean() for column in (gains, TRAINING["gains"])]
    assert [now, before] == pytest.approx(truth, abs=1.5)
