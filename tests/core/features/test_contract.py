import json

import numpy as np
import pandas as pd
import pytest

from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.features.settings import ColumnReading
from fbetacut.errors import InputError

ROWS = 400
HOURS = pd.Series(pd.date_range("2021-01-01", periods=ROWS, freq="53h"))


def infer(stated=None, **columns):
    """By way of JSON, as a stored model has it."""
    frame = pd.DataFrame({name: np.resize(cells, ROWS) for name, cells in columns.items()})
    contract, findings = infer_contract(frame, stated)
    stored = FeatureContract.from_dict(json.loads(json.dumps(contract.to_dict())))
    assert stored == contract
    return stored, "\n".join(finding.message for finding in findings)


def encode(contract, **columns):
    return contract.encode(pd.DataFrame(columns)).tolist()


@pytest.mark.parametrize(
    ("cells", "kind", "remark"),
    [
        (["1", " 2.5", "?", "-", "#DIV/0!"], "number", "a dash is read as blank"),
        (["1.000", "8.370"], "number", "taken to mark decimals (read.decimal)"),
        (["038.9", "008.45", "250.0"], "category", ""),
        (["+491511234567", "+491511234568"], "category", ""),
        (["NA", "EU"], "category", "'NA', which is read as blank"),
        ([f"{n} CR" if n % 3 == 0 else str(n) for n in range(ROWS)], "ignored", "mixes numbers"),
        (HOURS.dt.strftime("%Y%m%d"), "datetime", "weekday, month."),
        (HOURS.dt.strftime("%Y%m%d").astype(int), "datetime", "weekday, month."),
        (HOURS.dt.strftime("%y-%m-%d"), "datetime", "the year may come first"),
        ([f"{year}-03-01" for year in range(1950, 2000)], "datetime", "weekday, date."),
        (["12,5", "1.234,5"], "number", "decimal comma (read.decimal)"),
        (["$1", "$2"], "number", "without '$'"),
        ([f"{n} kg" for n in range(30)], "number", "without 'kg'"),
        (["36 months", "60 months"], "category", ""),
        (["01234", "20095"], "category", ""),
        (["12345678901234567", "12345678901234568"], "category", ""),
        ([12345678901234567, 12345678901234568], "category", ""),
        (["0", "1", "2", "3+"], "category", "75% of it looks like numbers"),
        (["Yes", "no", "1", ""], "boolean", ""),
        (["F"], "category", ""),
        (["basic", "BASIC ", "Basic.", "pro"], "category", "one category"),
        (HOURS.dt.strftime("%d/%m/%Y %H:%M"), "datetime", "hour, weekday, month"),
        (HOURS.dt.strftime("%H:%M"), "datetime", "uses: hour."),
        (["01/02/2024", "01/03/2024"], "datetime", "Set read.day_first"),
        (["2024-01-01", "2024-01-02"], "datetime", "left out"),
        ([f"c{n}" for n in range(ROWS)], "ignored", "ids or names"),
        (
            [f"it has been {n} days and my parcel is not here" for n in range(ROWS // 2)],
            "text",
            "",
        ),
        (["", "NA"], "ignored", "empty"),
    ],
)
def test_kinds(cells, kind, remark):
    contract, said = infer(x=list(cells))
    assert contract.columns[0].kind == kind
    assert remark in said if remark else not said


def test_a_date_gives_its_hour_weekday_and_month_in_any_spelling_or_zone():
    contract, _ = infer(at=HOURS)
    assert contract.names == ["at (hour)", "at (weekday)", "at (month)"]
    assert list(contract.inputs) == ["at"]
    written = ["2024-03-31 22:30", "2024-04-01T00:30+02:00", "3/31/2024 10:30 PM"]
    assert encode(contract, at=written) == [[22, 6, 3]] * 3
    assert np.isnan(encode(contract, at=[None])).all()


@pytest.mark.parametrize("written", [45322.5, "45322.5", 1706702400, "1706702400000"])
def test_a_date_of_training_may_come_back_as_a_count(written):
    contract, _ = infer(x=HOURS)
    assert encode(contract, x=[written]) == encode(contract, x=["2024-01-31 12:00"])
    with pytest.raises(InputError, match="must hold a date"):
        encode(contract, x=[7])


def test_a_code_is_the_same_inside_a_spreadsheets_guard():
    contract, _ = infer(x=["01234", "20095"])
    assert encode(contract, x=['="01234"', "'01234", "\u200b01234"]) == [[0]] * 3


def test_one_row_is_read_in_the_notation_of_training():
    dates = {form: HOURS.dt.strftime(form) for form in ("%d/%m/%Y", "%m/%d/%Y")}
    european, _ = infer(amount=["1.234,5", "7"], at=dates["%d/%m/%Y"])
    american, _ = infer(amount=["1,234.5", "7"], at=dates["%m/%d/%Y"])
    assert encode(european, amount=["1,234"], at=["01/02/2024"]) == [[1.234, 3, 2]]
    assert encode(european, amount=["1.234"], at=["01/02/2024"]) == [[1234, 3, 2]]
    assert encode(american, amount=["1,234"], at=["01/02/2024"]) == [[1234, 1, 1]]
    assert encode(european, amount=[1.234], at=["2024-01-02"]) == [[1.234, 1, 1]]


def test_two_readings_are_refused_where_neither_training_nor_the_table_decides():
    contract, _ = infer(a=["1.5", "2"], b=["1.5", "2"])
    with pytest.raises(
        InputError, match=r"'a'.*row 1 holds '1,234', which can be read in two ways"
    ):
        encode(contract, a=["1,234"], b=["2"])
    assert encode(contract, a=["1,234"], b=["2.5"]) == [[1234, 2.5]]
    assert encode(contract, a=["1.234"], b=["2,5"]) == [[1234, 2.5]]
    assert encode(contract.stated({"number": False}), a=["1.234"], b=["2,5"]) == [[1.234, 2.5]]


def test_columns_that_training_had_in_different_notations_keep_them():
    contract, _ = infer(a=["1.5", "2.125"], b=["1,5", "2"])
    assert encode(contract, a=["1.234"], b=["2,5"]) == [[1.234, 2.5]]


def test_points_that_may_mark_thousands_need_the_setting():
    cells = ["950", "1.250", "12.345"]
    assert "Set read.decimal" in infer(x=cells)[1]
    contract, said = infer(ColumnReading(decimal=","), x=cells)
    assert (encode(contract, x=["1.250"]), said) == ([[1250]], "")


def test_a_category_stays_one_whatever_it_looks_like():
    contract, _ = infer(x=["01234", "7", "1,5", "2024-01-01", "true", "Köln"])
    codes = {category: code for code, category in enumerate(contract.columns[0].categories)}
    for cell, category in [
        *((category, category) for category in codes),
        (1234, "01234"),
        (7.0, "7"),
        ("7.0", "7"),
        (True, "true"),
        (" KO\u0308LN", "Köln"),
    ]:
        assert encode(contract, x=[cell]) == [[codes[category]]]
    assert np.isnan(encode(contract, x=["1234", "07", None])).all()


def test_a_percent_sign_follows_the_scale_of_training():
    assert encode(infer(x=[0.1, 0.5])[0], x=["14.3%"]) == [[0.143]]
    assert encode(infer(x=[10, 50])[0], x=["14.3%"]) == [[14.3]]
    assert encode(infer(x=["1%", "0.5%"])[0], x=["14.3%"]) == [[14.3]]


def test_ones_and_zeros_may_come_back_as_yes_and_no():
    assert encode(infer(x=[0, 1])[0], x=["yes", "FALSE", "1"]) == [[1], [0], [1]]
    with pytest.raises(InputError, match="must hold a number"):
        encode(infer(x=[0, 2])[0], x=["yes"])


def test_what_the_user_states_wins_and_is_remembered():
    stated = ColumnReading(
        columns={"country": "category", "size": "category"}, missing=("-999", "unknown")
    )
    contract, _ = infer(stated, country=["NA", "na", "DE"], size=[1, 2], age=["30", "unknown"])
    assert [getattr(c, "categories", ()) for c in contract.inputs.values()] == [
        ("DE", "NA", "na"),
        ("1", "2"),
        (),
    ]
    encoded = encode(contract, country=["NA", "na"], size=["2", "1"], age=[-999, 30])
    np.testing.assert_array_equal(encoded, [[1, 1, np.nan], [2, 0, 30]])


def test_names_match_in_another_letter_case_unless_that_is_another_column():
    contract, _ = infer(amount=[1, 2], a=[1, 2], A=[3, 4])
    assert encode(contract, A=[3], AMOUNT=[5], a=[1]) == [[5, 1, 3]]
    with pytest.raises(InputError, match="lacks: 'a'"):
        encode(contract, A=[3], amount=[5])
