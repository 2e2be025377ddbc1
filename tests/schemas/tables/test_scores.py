from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fbetacut.core.base.findings import has_errors
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.features.table import Table
from fbetacut.schemas.tables.scores import batch_findings, check_rows
from tests.reading import read, write
from tests.tables import customers, features_and_labels

CONTRACT, _ = infer_contract(features_and_labels(400)[0])
BATCH = customers(50, seed=1)
MATRIX = CONTRACT.encode(BATCH)


def check(rows, allowed=0, contract=CONTRACT):
    """One chunk that is the whole table."""
    checked = check_rows(rows if isinstance(rows, Table) else Table(rows, "batch"), contract, "id")
    findings = batch_findings(checked.tally, "batch", checked.tally.rows, allowed)
    return SimpleNamespace(**vars(checked), findings=findings, onward=checked.onward)


def test_reversed_columns_and_a_stray_one_change_nothing():
    checked = check(BATCH[BATCH.columns[::-1]].assign(stray=1))
    assert checked.findings == []
    np.testing.assert_array_equal(checked.features.matrix, MATRIX)


def test_a_missing_feature_is_refused_even_where_rows_may_be_rejected():
    [error] = check(BATCH.drop(columns="visits"), allowed=1).findings
    assert error.severity == "error"
    assert "no column 'visits'" in error.message


def test_unseen_values_are_counted_and_blanks_are_not():
    checked = check(BATCH.assign(plan=["gold", "gold", "tin", "", *BATCH["plan"][4:]]))
    assert checked.tally.unseen == {"plan": 3}
    assert "'gold', 'tin'" in checked.findings[0].message


@pytest.mark.parametrize("column", ["visits", "plan", "paperless"])
def test_one_row_with_a_blank_that_training_never_had(column, tmp_path):
    path = write(tmp_path / "t.csv", BATCH[:1].assign(**{column: None}).to_csv(index=False))
    checked = check(read(path), 0)
    expected = np.where(np.array(CONTRACT.names) == column, np.nan, MATRIX[:1])
    assert checked.findings == []
    np.testing.assert_array_equal(checked.features.matrix, expected)


def test_percent_signs_that_training_lacked_are_remarked_on():
    [remark] = check(BATCH.assign(amount="12%")).findings
    assert "50% is read as 50" in remark.message


@pytest.mark.parametrize(("allowed", "is_refused"), [(0, True), (0.059, True), (0.06, False)])
def test_rows_are_rejected_up_to_the_stated_share(allowed, is_refused):
    checked = check(BATCH.assign(visits=["x", "y", "z", *BATCH["visits"][3:]]), allowed)
    assert has_errors(checked.findings) == is_refused
    assert ("--max-rejected" in checked.findings[-1].message) == is_refused


def test_a_batch_of_nothing_but_bad_rows_is_refused():
    assert has_errors(check(BATCH.assign(visits="x"), allowed=1).findings)


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["good", "value", "short", "quote"]), max_size=12))
def test_every_row_is_either_scored_or_rejected(tmp_path_factory, fates):
    fates = pd.Series(["good"] * 20 + fates)
    header, *lines = BATCH[: len(fates)].to_csv(index=False).splitlines()
    spoil = {
        "good": "{0},{1},{2}",
        "value": "{0},oops,{2}",
        "short": "{0},{2}",
        "quote": '{0},"{2}',
    }
    lines = [spoil[f].format(*line.split(",", 2)) for f, line in zip(fates, lines, strict=True)]
    path = write(tmp_path_factory.mktemp("t") / "t.csv", "\n".join([header, *lines]))
    checked = check(read(path), 1)

    good, bad = fates.index[fates == "good"], fates.index[fates != "good"]
    assert checked.tally.rows == len(fates)
    assert checked.row_numbers.tolist() == (good + 1).tolist()
    assert checked.ids.tolist() == BATCH["id"][good].tolist()
    np.testing.assert_array_equal(checked.features.matrix, MATRIX[good])
    assert checked.rejects["row"].tolist() == (bad + 1).tolist()
    assert checked.rejects["place"].tolist() == [f"line {row + 2}" for row in bad]
    reasons = {"value": "'usage' must hold a number: 'oops'", "short": "8 fields", "quote": "quote"}
    for fate, reason in zip(fates[bad], checked.rejects["reason"], strict=True):
        assert reasons[fate] in reason


def test_another_notation_is_announced_and_holds_for_the_chunks_that_follow():
    german = check(BATCH.assign(amount="12,5"))
    assert "Unlike training's" in german.findings[0].message
    later = check(BATCH.assign(amount="1.250"), contract=german.onward)
    assert (later.read.read["amount"][0], later.findings) == (1250, [])


def test_a_notation_that_is_only_proved_after_rows_have_been_read_is_an_error():
    onward = check(BATCH.assign(amount="1.250")).onward
    [error] = check(BATCH.assign(amount="12,5"), contract=onward).findings
    assert error.severity == "error"
    assert "read.decimal" in error.message
