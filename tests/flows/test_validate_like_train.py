"""`validate` refuses what `train` would, for the same reason."""

import numpy as np
import pandas as pd
import pytest

from fbetacut.errors import InputError
from fbetacut.flows.train import train
from tests.reading import validate
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("blank_plots")

ROWS, POOL = customers(200), customers(300, 1)
ORDER = np.arange(len(ROWS))
CENTS = POOL.assign(amount=POOL["amount"] * 100)
CASES = {
    "cannot be split": (
        {"shop": np.where(ROWS["churn"], 0, 1 + ORDER % 5)},
        POOL,
        {"group": "shop"},
    ),
    "the same group": ({"shop": "a"}, POOL, {"group": "shop"}),
    "2 distinct values": ({"day": ORDER % 2}, POOL, {"time": "day"}),
    "Too few periods": (
        {"day": np.where(ROWS["churn"], ORDER % 2, ORDER % 3)},
        POOL,
        {"time": "day"},
    ),
    "in another unit": ({}, CENTS, {}),
    "has been emptied": ({"w": 1 + ORDER % 3}, POOL.assign(usage=np.nan), {"weight": "w"}),
    "prior_correction": ({}, POOL[:20], {"learning": {"prior_correction": True}}),
    "terms": (
        {},
        POOL,
        {"learning": {"estimator": "local_polynomial", "local_polynomial": {"degree": 6}}},
    ),
    "min_precision": ({}, POOL, {"limits": {"min_precision": 0.999}}),
    "rows a day brings": ({}, POOL, {"limits": {"alerts_per_day": 5}}),
}


@pytest.mark.parametrize("cause", CASES)
def test_both_refuse(prefect_server, tmp_path, model, cause):
    columns, pool, settings = CASES[cause]
    labeled = save(ROWS.assign(**columns), tmp_path / "labeled.csv")
    settings = settings | {"pool": save(pool, tmp_path / "pool.csv"), "model": model}
    with pytest.raises(InputError, match=cause) as by_validate:
        validate(labeled, **settings)
    with pytest.raises(InputError) as by_train:
        train(labeled=labeled, target="churn", **settings)
    assert str(by_validate.value) == str(by_train.value)


def test_both_take_a_few_rows_that_lack_their_label_and_more(prefect_server, tmp_path, model):
    unfinished = POOL[:60].assign(id=None, churn=np.nan, usage=np.nan)
    labeled = save(pd.concat([ROWS, unfinished]), tmp_path / "labeled.csv")
    assert validate(labeled).unlabeled == 60
    assert train(labeled=labeled, target="churn", model=model).version == 1
