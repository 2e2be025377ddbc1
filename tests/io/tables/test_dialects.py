"""An export gives the same model and the same scores as its clean twin."""

import numpy as np
import pytest
from hypothesis import given, settings

from fbetacut import FScoreClassifier
from fbetacut.core.base.findings import has_errors
from fbetacut.schemas.tables.scores import check_rows
from tests.dialects import DIALECTS, accounts, export
from tests.reading import checked, read

LABELED, BATCH = accounts(200), accounts(60, seed=1).drop(columns="churn")


def fit(features, labels):
    return FScoreClassifier(random_state=0).fit(features, labels).rule_


@pytest.fixture(scope="module")
def clean():
    return fit(LABELED.drop(columns=["id", "churn"]), LABELED["churn"])


def scores(rule, path):
    checked = check_rows(read(path, known=rule.eta.contract.layout), rule.eta.contract, "id")
    assert not has_errors(checked.tally.findings + checked.tally.faults), checked.tally
    assert checked.ids.tolist() == BATCH["id"][: len(checked.ids)].tolist()
    return rule.decide(checked.features)["score"].tolist()


@settings(max_examples=60)
@given(DIALECTS)
def test_a_clean_model_scores_any_dialect_identically(clean, tmp_path_factory, dialect):
    path = export(BATCH, dialect, tmp_path_factory.mktemp("t") / "batch")
    expected = clean.decide(BATCH)["score"].tolist()
    assert len(set(expected)) > 20
    assert scores(clean, path) == expected


@settings(max_examples=20)
@given(DIALECTS, DIALECTS)
def test_any_dialect_trains_the_clean_model_and_one_row_reads_like_many(
    clean, tmp_path_factory, dialect, other
):
    folder, twin = tmp_path_factory.mktemp("t"), clean.eta.contract
    labeled = checked(export(LABELED, dialect, folder / "labeled"), id="id")
    contract = labeled.contract
    order = [[name.lower() for name in contract.names].index(name) for name in twin.names]
    assert len(contract.names) == len(twin.names)
    assert sorted(order[position] for position in twin.categorical) == contract.categorical
    assert labeled.sample.labels.tolist() == (LABELED["churn"] == 1).tolist()
    np.testing.assert_array_equal(labeled.sample.features.matrix[:, order], twin.encode(LABELED))

    for rows, spelled in ((BATCH, other), (BATCH[:1], dialect), (BATCH[7:8], dialect)):
        table = read(export(rows, spelled, folder / "batch"), known=contract.layout)
        np.testing.assert_array_equal(contract.encode(table.frame)[:, order], twin.encode(rows))
