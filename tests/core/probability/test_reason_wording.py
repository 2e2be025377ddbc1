import numpy as np
import pandas as pd

from fbetacut.core.probability.reason_wording import reasons_in_words
from fbetacut.core.probability.reasons import Background
from tests.core.samples import sample_of


def test_every_kind_of_column_gives_its_value_and_what_is_typical():
    at = np.arange(640)
    frame = pd.DataFrame(
        {
            "tenure": at % 9,
            "rate": [f"{10 + row % 5}%" for row in at],
            "sparse": np.where(at % 4, np.nan, at),
            "plan": np.where(at % 4, "basic", "pro"),
            "shop": [f"s{row % 20}" for row in at],
            "paperless": at % 5 == 0,
            "born": pd.Timestamp("1970-01-01") + pd.to_timedelta(7 * at, "D"),
            "note": [f"call me back about the bill no {row} please" for row in at],
        }
    )
    sample = sample_of(frame, at % 2)
    contract, names = sample.features.contract, pd.DataFrame([[*frame], [*frame]])
    typical, typed = Background.of(sample).typical(contract), contract.typed(frame[:2])
    told = reasons_in_words(names, typed, contract.inputs, typical, {"note": [["bill"], []]})
    first, second = (each.split("; ") for each in told)
    assert first[:6] == [
        "tenure 0, typically 4",
        "rate 10%, typically 12%",
        "sparse 0, typically blank",
        "plan pro, typically basic",
        "shop s0",
        "paperless yes, typically no",
    ]
    assert first[6].startswith("born 1970-01-01, typically around 1976-")
    assert (first[7], second[7]) == ("note: bill", f"note {frame['note'][1]}")
    assert second[2:4] == ["sparse blank, as is typical", "plan basic, as is typical"]
