from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.kinds.boolean import BooleanColumn
from fbetacut.core.features.kinds.category import CategoryColumn
from fbetacut.core.features.kinds.date import DatetimeColumn
from fbetacut.core.features.kinds.number import NumberColumn
from fbetacut.core.frames import read_frame
from fbetacut.errors import InputError

GAPS = [None, np.nan, pd.NA, "", "n/a"]
NUMBERS = [0, 1, -7, 2**60 + 1, 0.1, np.float32(0.1), np.inf, True, "12", "1.234", "-0.5", "1,5"]
CELLS = {
    "amount": [*NUMBERS, "12%", "many", -999, "-999"],
    "price": NUMBERS,
    "plan": ["basic", " Basic", "01234", 1234, 1234.0, "new", True],
    "member": [True, False, 0, 1.0, 2, "yes", "1"],
    "day": ["2024-03-01", pd.Timestamp("2024-03-02")],
}
LONE_COLUMNS = [
    NumberColumn("number"),
    NumberColumn("share", percent="signs"),
    NumberColumn("binary", is_binary=True),
    CategoryColumn("category", categories=("basic", "None", "1", str(2**60 + 1))),
    BooleanColumn("boolean"),
]


def contract(notation, missing):
    return FeatureContract(
        (
            NumberColumn("amount", missing=missing),
            NumberColumn("price", notation=notation),
            CategoryColumn("plan", categories=("01234", "basic", "true")),
            BooleanColumn("member"),
            DatetimeColumn("day", parts=("month",)),
        )
    )


def encoded(contract, frame):
    try:
        return contract.encode(frame)[0]
    except InputError as error:
        return str(error)


@settings(max_examples=60)
@given(
    st.builds(contract, st.sampled_from([None, False, True]), st.sampled_from([(), ("-999",)])),
    st.fixed_dictionaries({name: st.sampled_from(cells + GAPS) for name, cells in CELLS.items()}),
    st.sampled_from([None, object, "category"]),
)
def test_a_row_alone_reads_as_it_does_beside_its_copy(contract, cells, dtype):
    twice = pd.DataFrame({name: pd.Series([cell] * 2, dtype=dtype) for name, cell in cells.items()})
    np.testing.assert_equal(encoded(contract, twice.iloc[:1]), encoded(contract, twice))


@pytest.mark.parametrize("dtype", [None, object, "category"])
@pytest.mark.parametrize("column", LONE_COLUMNS, ids=lambda column: column.name)
def test_a_cell_that_is_read_alone_is_one_that_a_table_reads_alike_and_in_silence(column, dtype):
    one = FeatureContract((column, NumberColumn("other")))
    words = ["?", "N/A", "-", "None", "missing", "new", "basic", str(2**60 + 1)]
    finite = [number for number in NUMBERS if number is not np.inf]
    for cell, other in product([*GAPS, *finite, *words], [0.5, "0.5"]):
        cells = {column.name: pd.Series([cell] * 2, dtype=dtype), "other": other}
        if len(one.read_row((twice := pd.DataFrame(cells))[:1])) == 2:
            (alone, _), (both, findings) = (read_frame(t, one, "") for t in (twice[:1], twice))
            np.testing.assert_equal(alone.matrix[0], both.matrix[0], repr(cell))
            assert not findings


def test_a_word_for_a_blank_is_an_ordinary_cell():
    read = contract(None, ()).read_row(pd.DataFrame([{"amount": "", "price": "N/A", "plan": "?"}]))
    np.testing.assert_equal(read, dict.fromkeys(["amount", "price", "plan"], np.nan))


def test_one_odd_cell_leaves_its_kind_to_the_contract():
    row = pd.DataFrame([{"amount": "1.234", "price": 2, "plan": "basic", "member": True}])
    read_row = contract(None, ()).read_row
    assert read_row(row) == {"amount": 1.234, "price": 2, "plan": 1, "member": 1}
    assert read_row(row.assign(price="1,5")) == {"plan": 1, "member": 1}
