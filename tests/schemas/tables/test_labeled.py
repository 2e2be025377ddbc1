import numpy as np
import pandas as pd
import pytest

from fbetacut.errors import InputError
from fbetacut.schemas.tables.pool import check_pool_rows
from fbetacut.schemas.tables.training import unlabeled_rows
from tests.reading import checked, read, validate
from tests.tables import customers, save

TABLE = customers(400)
POSITIVES = TABLE["churn"].sum()


@pytest.fixture
def saved(tmp_path):
    return lambda frame, name="t.csv": save(frame, tmp_path / name)


def changed(frame, **cells):
    """Each keyword is a column, with new values by row."""
    frame = frame.astype(dict.fromkeys(cells, object))
    for column, new in cells.items():
        frame.loc[list(new), column] = list(new.values())
    return frame


def test_stray_labels_are_refused_with_their_lines(saved):
    table = changed(TABLE, churn={3: 256, 5: 0.7, 8: -1})
    with pytest.raises(InputError, match=r"line 5 \('256'\), line 7 \('0.7'\), line 10 \('-1'\)"):
        validate(saved(table))


def test_a_blank_label_is_unlabeled_and_never_a_negative(saved):
    words = TABLE["churn"].map({1: "true", 0: "false"}).mask(TABLE.index < 100, "")
    labeled = checked(saved(TABLE.assign(churn=words)))
    assert labeled.sample.labels.tolist() == (TABLE["churn"][100:] == 1).tolist()
    assert len(labeled.unlabeled) == 100


@pytest.mark.parametrize(
    ("spellings", "other"), [([">50K", " >50K", ">50K."], "<=50K"), (["Yes", "yes"], "No")]
)
def test_spellings_of_a_label_are_one_class_with_a_note(spellings, other, saved):
    words = np.where(TABLE["churn"], np.resize(spellings, len(TABLE)), other)
    found = validate(saved(TABLE.assign(churn=words)), positive=spellings[0])
    assert found.positives == POSITIVES
    assert any("one class" in note and repr(spellings[-1]) in note for note in found.warnings)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_postcode_keeps_its_leading_zero(name, saved):
    postcode = checked(saved(TABLE, name)).contract.inputs["postcode"]
    assert postcode.categories == ("01234", "04567", "20095")


def test_different_faults_come_in_one_report(saved, tmp_path):
    path = saved(changed(TABLE, amount={0: "about 3"}, churn={1: 7}, id={2: "c0000003"}))
    with (tmp_path / "t.csv").open("a") as file:
        file.write("short,row\n")
    with pytest.raises(InputError, match="4 problems") as refusal:
        validate(path, id="id")
    for fault in (
        "'amount' must hold a number: line 2 ('about 3')",
        "line 3 ('7')",
        "'id' repeats ids: line 4",
        "line 402 has 2 fields, not 9",
    ):
        assert fault in str(refusal.value)


def test_new_contents_at_the_same_path_are_read(saved):
    assert [validate(saved(TABLE[:rows])).rows for rows in (400, 300)] == [400, 300]


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_is_refused(label, saved):
    with pytest.raises(InputError, match=f"only one class, '{label}'"):
        validate(saved(TABLE.assign(churn=label)))


def test_three_positives_are_refused_with_the_number_needed(saved):
    with pytest.raises(InputError, match="only 3 positives, and at least 10 are needed"):
        validate(saved(TABLE.assign(churn=TABLE.index < 3)))


@pytest.mark.parametrize(
    ("column", "warning"),
    [
        (TABLE["churn"], "gives the label away"),
        (TABLE["churn"].map({1: "closed", 0: "open"}), "gives the label away"),
        (TABLE["amount"].where(TABLE["churn"] == 1), "gives the label away"),
        (np.random.default_rng(0).permutation(400) + 1000, "looks like a row id"),
    ],
)
def test_a_leak_or_a_row_id_is_named(column, warning, saved):
    [found] = validate(saved(TABLE.assign(extra=column)), id="id").warnings
    assert "'extra'" in found
    assert warning in found


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_saved_index_is_no_feature(suffix, tmp_path):
    shuffled = TABLE.sample(frac=1, random_state=0)
    getattr(shuffled, f"to_{suffix}")(path := tmp_path / f"t.{suffix}")
    assert checked(path, id="id").contract.names == list(TABLE.columns[1:-1])


def test_roles_are_found_in_another_letter_case(saved):
    found = validate(saved(TABLE.rename(columns=str.upper)), id="id", drop=["visits"])
    assert (found.positives, found.columns["id"], found.columns["visits"]) == (
        POSITIVES,
        "ignored",
        "ignored",
    )


def test_a_time_column_with_two_readings_needs_the_setting(saved):
    path = saved(TABLE.assign(month=[f"01/{row % 12 + 1:02d}/2024" for row in TABLE.index]))
    with pytest.raises(InputError, match=r"'month'.*line 3 \('01/02/2024'\).*read\.day_first"):
        validate(path, time="month")
    times = checked(path, time="month", read={"day_first": True}).sample.times
    assert times[1] == pd.Timestamp("2024-02-01", tz="UTC").timestamp()


def test_a_number_with_two_readings_needs_the_setting(saved):
    path = saved(TABLE[["churn"]].assign(x=[f"{row + 1},250" for row in TABLE.index]))
    with pytest.raises(InputError, match=r"'x' can be read in two ways: line 2.*read\.decimal"):
        validate(path)
    for decimal, first in ((",", 1.25), (".", 1250)):
        assert checked(path, read={"decimal": decimal}).sample.features.matrix[0, 0] == first


def test_kinds_can_be_stated_but_only_of_columns_that_exist(saved):
    kinds = {"visits": "category", "postcode": "number", "plan": "ignored"}
    assert validate(saved(TABLE), read={"columns": kinds}).columns.items() >= kinds.items()
    with pytest.raises(InputError, match=r"no column 'visit' \(named in read\.columns\)"):
        validate(saved(TABLE), read={"columns": {"visit": "category"}})


def test_a_pool_in_another_notation_joins_the_unlabeled_rows(saved, tmp_path):
    rows = TABLE.assign(visits=TABLE["visits"] * 1000 + 1, usage=TABLE["usage"].round(3))
    labeled = checked(saved(changed(rows, churn=dict.fromkeys(range(50), ""))), id="id")
    german = rows.assign(visits=rows["visits"].map("{:,}".format).str.replace(",", "."))
    german.rename(columns=str.title).to_csv(tmp_path / "p.csv", sep=";", decimal=",", index=False)
    tables = [read(tmp_path / "p.csv"), unlabeled_rows(labeled, "labeled", None)]
    found = [check_pool_rows(table, labeled.contract, None)[0].matrix() for table in tables]
    expected = labeled.contract.encode(pd.concat([rows, rows[:50]]))
    np.testing.assert_array_equal(np.vstack(found), expected)


def test_the_weight_and_the_time_are_read_in_the_notation_of_the_features(saved):
    german = TABLE.assign(
        usage=TABLE["usage"].astype(str).str.replace(".", ","),
        amount="12,5",
        born="31/01/1980",
        weight=np.resize(["500", "1.500"], len(TABLE)),
        day=np.resize(["02/01/2024", "01/02/2024"], len(TABLE)),
    )
    sample = checked(saved(german), weight="weight", time="day").sample
    assert sample.weights[:2] == pytest.approx([0.5, 1.5])
    assert sample.times[1] - sample.times[0] == 30 * 86_400


def test_a_kind_that_is_stated_in_another_letter_case_shows(saved):
    found = validate(saved(TABLE), read={"columns": {"VISITS": "category"}})
    assert found.columns["VISITS"] == "category"


@pytest.mark.parametrize(
    ("change", "roles", "held"),
    [
        (lambda rows: rows, {}, "a copy or near-copy of about"),
        (lambda rows: rows.assign(usage=rows["usage"] + 1e-3), {"id": "id"}, "near-copy"),
        (lambda rows: rows.assign(usage=-rows["usage"]), {"group": "shop"}, "the group of 60"),
    ],
)
def test_a_test_table_that_shares_customers_with_the_labeled_one_is_refused(
    change, roles, held, tmp_path
):
    table, others = TABLE.assign(shop=TABLE["id"]), customers(200, 5, first_id=5000)
    shared = change(table[:60]).assign(id=[f"t{row}" for row in range(60)])
    path, others = save(table, tmp_path / "l.csv"), others.assign(shop=others["id"])
    assert validate(path, test=save(others, tmp_path / "t.csv"), **roles).rows == len(TABLE)
    with pytest.raises(InputError, match=f"{held}.*would flatter F"):
        validate(path, test=save(pd.concat([others, shared]), tmp_path / "t.csv"), **roles)


def test_copies_do_not_make_up_for_too_few_positives(saved):
    few = TABLE.drop(columns="id").groupby("churn").head(150).sort_values("churn")[:155]
    with pytest.raises(InputError, match="only 5 different positives"):
        validate(saved(pd.concat([few] * 3)))
