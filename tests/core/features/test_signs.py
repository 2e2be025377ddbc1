"""Percent signs, currencies, and words that look like gaps."""

import numpy as np
import pandas as pd
import pytest

from fbetacut.core.features.inference import infer_contract
from fbetacut.errors import InputError
from tests.reading import validate, write

SHARES = [f"{n}%" for n in range(0, 100, 3)]
RATES = [f"{n / 10}%" for n in range(1, 40)]
DOLLARS = [f"${n}" for n in range(10, 40)]


def read(trained_on, sent):
    contract = infer_contract(pd.DataFrame({"x": trained_on}))[0]
    return contract.encode(pd.DataFrame({"x": sent}))[:, 0].tolist()


@pytest.mark.parametrize(
    ("trained_on", "sent", "expected"),
    [
        (SHARES, ["90%", "0.9 %"], [90, 0.9]),
        (SHARES, [90, 0.5, 12], [90, 0.5, 12]),
        (SHARES, [0], [0]),
        (RATES, [0.9], [0.9]),  # no rate was anywhere near 90%
        ([n / 30 for n in range(30)], ["90%"], [0.9]),
        (DOLLARS, ["USD 12", "12", "US$ 3", "($4)"], [12, 12, 3, -4]),
        ([f"{n},50 €" for n in range(30)], ["EUR 7,25"], [7.25]),
    ],
)
def test_what_agrees_with_trainings_sign_is_read(trained_on, sent, expected):
    assert read(trained_on, sent) == expected


@pytest.mark.parametrize(
    ("trained_on", "sent", "cause"),
    [
        (SHARES, [0.9], "write 90%"),
        (SHARES, ["0.9", "0.25", "1"], "write 90%"),
        (SHARES, ["40%", "0.9"], "row 2 holds '0.9'"),
        (RATES, [0.021, 0.009], "write 90%"),
        (SHARES, [0.9, 0.5, 0.25, 45], "write 90%"),
        ([f"{n} percent" for n in range(70, 99)], [0.9], "write 90%"),
        (DOLLARS, ["MX$1000"], "a number in '\\$'"),
        (DOLLARS, ["$6 USD", "$5 CAD"], "row 2"),
        ([f"{n} kr" for n in range(30)], ["5 NOK"], "a number in 'kr'"),
        ([*range(30)], ["¥1000", "$1"], "row 2"),
        ([10**17 + n for n in range(30)], [1e17], "lost their last digits"),
        (SHARES, ["$90"], "a percentage"),
        (DOLLARS, ["¥1000"], "a number in '\\$'"),
        (DOLLARS, ["$3", "12 EUR"], "row 2"),
        (DOLLARS, ["12%"], "a number in '\\$'"),
        ([f"{n} usd" for n in range(30)], ["12 CAD"], "a number in 'usd'"),
        ([f"{n} kg" for n in range(30)], ["£12"], "a number in 'kg'"),
    ],
)
def test_what_does_not_is_refused(trained_on, sent, cause):
    with pytest.raises(InputError, match=cause):
        read(trained_on, sent)


@pytest.mark.parametrize(
    ("cells", "odd"), [(DOLLARS, "¥1000"), (DOLLARS, "BRL 4000"), (SHARES, "0.9")]
)
def test_training_refuses_a_column_that_mixes_them(tmp_path, cells, odd):
    lines = [f"{cell},{n % 2}" for n, cell in enumerate([*cells, odd, *cells])]
    with pytest.raises(InputError, match=f"line {len(cells) + 2} \\('{odd}'\\)"):
        validate(write(tmp_path / "t.csv", "\n".join(["x,churn", *lines])))


def test_recorded_percentages_replay_without_their_signs():
    contract = infer_contract(frame := pd.DataFrame({"x": ["0.9%", *SHARES]}))[0]
    assert contract.as_typed().encode(contract.typed(frame)[:1]).tolist() == [[0.9]]


@pytest.mark.parametrize("word", ["NA", "None", "n/a"])
@pytest.mark.parametrize("gap", ["", None, "NULL"])
def test_a_word_like_na_beside_other_gaps_is_a_category(word, gap):
    np.testing.assert_array_equal(read(["EU", word, gap], [word, gap, "EU"]), [1, np.nan, 0])


def test_where_it_is_the_only_gap_it_is_one():
    assert np.isnan(read(["EU", "NA", "US"], ["NA", None])).all()
