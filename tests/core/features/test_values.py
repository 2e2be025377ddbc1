import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbetacut.core.features import values
from fbetacut.core.features.labels import read_labels


def text(*cells):
    return pd.Series(cells, dtype="str")


def moment(*fields):
    return dt.datetime(*fields, tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize(
    ("written", "number"),
    [
        (" 12.5\t", 12.5),
        ("12,5", 12.5),
        ("0,125", 0.125),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1,234,567", 1234567),
        ("1.234.567", 1234567),
        ("1\u202f234,5", 1234.5),
        ("1'234.50", 1234.5),
        ("12,34,567", 1234567),
        ("$67,349 ", 67349),
        ("-$5.25", -5.25),
        ("($1,200.00)", -1200),
        ("12,50 €", 12.5),
        ("EUR 7", 7),
        ("R$ 1.234,56", 1234.56),
        ("12.5%", 12.5),
        ("−3", -3),
        ("3.5-", -3.5),
        ("1,5E-3", 0.0015),
        ("１２", 12),
        ("-Inf", -np.inf),
    ],
)
def test_a_number_with_one_reading(written, number):
    assert values.as_numbers(text(written)).tolist() == [number]


@pytest.mark.parametrize(
    "written",
    ["1,234", "1.234 €", "14.6 9", "40-49", "1,23,4", "0x10", "1_000", "$5 - $9", "$", "e5"],
)
def test_what_is_no_number_or_two_is_a_gap_but_no_blank(written):
    assert np.isnan(values.as_numbers(text(written))).all()
    assert not values.is_blank(text(written)).any()


@pytest.mark.parametrize(
    ("column", "told", "first"),
    [
        (["1,234", "12,5"], None, 1.234),
        (["1,234", "12.5"], None, 1234),
        (["1.234", "12,5"], None, 1234),
        (["1.234", "7"], None, 1.234),
        (["1,234"], True, 1.234),
        (["1,234"], False, 1234),
        (["1.234"], True, 1234),
        ([*["1.020"] * 30, "1,02"], None, 1.02),
    ],
)
def test_two_readings_are_settled_by_proof_or_by_the_user(column, told, first):
    assert values.as_numbers(text(*column), told)[0] == first


@pytest.mark.parametrize(
    ("written", "number"), [(" $ -  ", 0), ("- €", 0), ("12,- €", 12), ('="7"', 7), ("\u200e7", 7)]
)
def test_what_a_spreadsheet_makes_of_a_number(written, number):
    assert values.as_numbers(text(written))[0] == number


def test_a_column_that_proves_both_notations_settles_nothing():
    numbers = values.as_numbers(text("1.500", "12,5", "12.5"))
    np.testing.assert_array_equal(numbers, [np.nan, 12.5, 12.5])


@given(st.floats(-1e12, 1e12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_every_grouping_reads_back_exactly(number, marks):
    written = f"{number:,.4f}".translate(str.maketrans(",.", marks))
    assert values.as_numbers(text(written))[0] == float(f"{number:.4f}")


@pytest.mark.parametrize(
    ("written", "fields"),
    [
        ("2024-01-31", (2024, 1, 31)),
        ("2024/1/31", (2024, 1, 31)),
        ("31/01/2024", (2024, 1, 31)),
        ("1/31/24", (2024, 1, 31)),
        ("01.02.2024", (2024, 2, 1)),
        ("16-Mar-39", (1939, 3, 16)),
        ("31JAN2024:14:05:00", (2024, 1, 31, 14, 5)),
        ("January 31st, 2024", (2024, 1, 31)),
        ("3. März 2024", (2024, 3, 3)),
        ("2024-03", (2024, 3, 1)),
        ("1/31/2024 12:05 AM", (2024, 1, 31, 0, 5)),
        ("1/31/2024 2:05:09 pm", (2024, 1, 31, 14, 5, 9)),
        ("2024-01-31T23:30:00-05:00", (2024, 2, 1, 4, 30)),
        ("2024-01-31 10:00:00+05:30", (2024, 1, 31, 4, 30)),
        ("2024-01-31 10:00:00.5 UTC", (2024, 1, 31, 10, 0, 0, 500_000)),
        ("Wed, 31 Jan 2024 10:00:00 EST", (2024, 1, 31, 15)),
        ("Wed Jan 31 10:00:00 CET 2024", (2024, 1, 31, 9)),
        ("Wed Jan 31 2024 10:00:00 GMT+0100 (Central European Time)", (2024, 1, 31, 9)),
        ("2024-07-31 10:00:00 Europe/Berlin", (2024, 7, 31, 8)),
        ("2024-01-31T10:00+01:00[Europe/Paris]", (2024, 1, 31, 9)),
        ("31-JAN-24 02.05.09.000000 PM", (2024, 1, 31, 14, 5, 9)),
        ("2024-01-31-14.05.09", (2024, 1, 31, 14, 5, 9)),
        ("20240131T140509Z", (2024, 1, 31, 14, 5, 9)),
        ("1/31/2024 2 PM", (2024, 1, 31, 14)),
        ("31. 1. 2024", (2024, 1, 31)),
        ("31 de enero de 2024", (2024, 1, 31)),
        ("2024年1月31日", (2024, 1, 31)),
    ],
)
def test_a_date_reads_the_same_alone_and_among_others(written, fields):
    assert values.as_times(text(written))[0] == moment(*fields)
    assert values.as_times(text(written, "5 May 2020", None))[0] == moment(*fields)


@pytest.mark.parametrize(
    "written",
    ["01/02/2024", "2024-02-30", "1.2.10", "31 Foo 2024", "25:00", "2024-01-31 10:00 No/Where"],
)
def test_what_is_no_date_or_two_is_a_gap(written):
    assert np.isnan(values.as_times(text(written))).all()


def test_day_and_month_are_settled_by_proof_or_by_the_user():
    assert values.as_times(text("01/02/2024", "31/01/2024"))[0] == moment(2024, 2, 1)
    assert values.as_times(text("01/02/2024", "01/31/2024"))[0] == moment(2024, 1, 2)
    assert values.as_times(text("01/02/2024"), day_first=True)[0] == moment(2024, 2, 1)
    assert np.isnan(values.as_times(text("01/02/2024", "31/01/2024", "01/31/2024"))[0])


def test_typed_dates_and_ordered_numbers_are_times_too():
    berlin = pd.Series(pd.to_datetime(["2024-07-01 02:00", None]).tz_localize("Europe/Berlin"))
    np.testing.assert_array_equal(values.as_times(berlin), [moment(2024, 7, 1), np.nan])
    assert values.as_times(pd.Series([dt.date(2024, 7, 1)]))[0] == moment(2024, 7, 1)
    assert values.as_times(text("3", "10")).tolist() == [3, 10]


def test_yes_and_no():
    read = values.as_booleans(text("TRUE", " y", "Ja", "1", "No", "FALSCH", "0.0", "maybe", None))
    np.testing.assert_array_equal(read, [1, 1, 1, 1, 0, 0, 0, np.nan, np.nan])


def test_labels_in_two_exports_spellings_are_two_classes():
    labels = read_labels(text("yes", "1", "TRUE", "no", "0", "", "n/a"))
    np.testing.assert_array_equal(labels.values, [1, 1, 1, 0, 0, np.nan, np.nan])


@pytest.mark.parametrize("positive", ["Fraud", "1.0", "to be confirmed..."])
def test_later_labels_are_read_as_those_of_training_were(positive):
    training = read_labels(text("none", positive, "", "none"), meant=positive)
    np.testing.assert_array_equal(training.values, [0, 1, np.nan, 0])
    later = read_labels(text(positive.upper(), "n/a", "maybe"), meant=training.classes)
    np.testing.assert_array_equal(later.values, [1, np.nan, np.nan])
    assert later.is_stray.tolist() == [False, False, True]
