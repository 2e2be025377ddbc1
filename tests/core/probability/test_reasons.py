import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from fbetacut.core.base.hashing import hash_text
from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.probability.eta import fit_eta
from fbetacut.core.probability.reasons import Background, contributions, top_reasons
from tests.core.samples import sample_of
from tests.tables import features_and_labels


def test_contributions_add_up_to_the_score_and_name_what_drives_it():
    frame, labels = features_and_labels(600)
    frame["since"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(600) * 3, "D")
    sample = sample_of(frame, labels.to_numpy() == 1)
    eta, background = fit_eta(sample, BlendLearner(), 0).eta, Background.of(sample)
    rows = sample.features.take(np.argsort(-frame["usage"].to_numpy())[:20])
    found = contributions(eta, background, rows)

    assert list(found) == list(frame)
    assert np.ptp(logit(eta.predict(rows)) - found.sum(axis=1)) < 1e-9
    assert (top_reasons(found, 2)["reason_1"] == "usage").all()
    alone = contributions(eta, background, rows.take(np.array([7])))
    assert alone.iloc[0].to_numpy() == pytest.approx(found.iloc[7].to_numpy(), abs=1e-12)


def test_a_column_that_lowered_the_score_is_no_reason():
    found = top_reasons(pd.DataFrame({"a": [-3.0], "b": [1.0]}), 3)
    assert found.iloc[0].fillna("").tolist() == ["b", ""]


@given(st.lists(st.text("ab\0é", max_size=20), min_size=1))
def test_text_hashes_tell_cells_apart_wherever_they_stand(cells):
    column = pd.Series(cells, dtype="str")
    hashes = hash_text(column)
    assert len(set(hashes)) == len(set(cells))
    assert hash_text(column[-1:])[0] == hashes[-1]
