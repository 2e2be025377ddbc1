"""An audit on labels that somebody chose."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import fbeta_score

from fbetacut.core.audit.evidence import SIDES
from fbetacut.core.audit.review import find_misses, review
from fbetacut.reports.audit_wording import summarise
from tests.core.audit.test_audit import FORECASTER, judged, misses
from tests.reports.results import audited


def only(rows, is_labeled):
    return rows.assign(label=rows["label"].where(is_labeled))


def with_complaints(rows):
    return only(rows, (rows["flag"] == 1) | (rows["label"] == 1) & (rows["key"] % 2 == 0))


def true_fscore(rows):
    return fbeta_score(rows["label"], rows["flag"], beta=2)


def said(rows):
    return summarise(audited(rows)[0]).text()


def test_flags_and_complaints_give_the_precision_and_nothing_else():
    rows = judged(rows=4000).assign(segment=lambda rows: (rows["key"] % 3).astype(str))
    found = review(chosen := with_complaints(rows), FORECASTER)
    for each in (found.overall, *found.periods.values(), *found.segments.values()):
        assert (each.fscore, each.recall, each.positive_rate, each.bounds) == (None, None, None, {})
        assert "not known to be a random sample" in each.unknown["fscore"]
    assert found.overall.precision == pytest.approx(rows["label"][rows["flag"] == 1].mean())
    assert found.reliability.x.min() > 0.3
    assert misses(chosen) == []
    assert "No alarm" not in said(chosen)
    assert "F2 and recall could not be judged in d00" in said(chosen)


def test_a_fall_in_precision_raises_an_alarm_on_flags_alone():
    rows = with_complaints(judged(rows=4000, shift=-1.5))
    assert [miss.figure for miss in misses(rows)] == ["precision"]
    assert "recall could not be judged" in said(rows)


def test_a_sample_counts_only_where_it_is_said_to_be_random():
    rows = judged(rows=40_000)
    half = only(rows, rows["key"] % 2 == 0)
    found = {
        name: replace(FORECASTER, random=sides).assess(half)[0] for name, sides in SIDES.items()
    }
    assert [name for name, each in found.items() if each.fscore] == ["all"]
    assert [name for name, each in found.items() if each.precision] == ["flagged", "all"]
    assert found["all"].fscore == pytest.approx(true_fscore(rows), abs=0.01)


def test_a_few_missing_labels_leave_the_figure_and_some_more_its_bounds():
    rows = judged(rows=4000)
    nearly, _ = FORECASTER.assess(only(rows, rows["key"] >= 5))
    assert nearly.fscore == pytest.approx(true_fscore(rows), abs=0.005)

    is_hidden = (rows["flag"] == 0) & (rows["label"] == 1)  # the worst that can be missing
    found, _ = FORECASTER.assess(only(rows, ~is_hidden))
    assert found.fscore is None
    assert found.bounds["fscore"][0] == pytest.approx(true_fscore(rows))
    assert misses(only(rows, ~is_hidden)) == []


def test_a_failure_that_no_missing_label_could_undo_raises_an_alarm():
    rows = judged(rows=4000, shift=-2)
    assert "F2 was at most" in said(only(rows, rows["key"] % 20 > 0))


@pytest.mark.parametrize(("shift", "missed"), [(0, []), (-1.5, ["top_precision"])])
def test_the_highest_flags_are_held_to_their_own_scores(shift, missed):
    rows = judged(2, 4000, shift=shift)
    is_top = rows.groupby("day")["score"].rank(ascending=False) <= 300
    found, _ = FORECASTER.assess(only(rows, is_top))
    assert (found.precision, found.top_flags) == (None, 600)
    assert found.top_precision == pytest.approx(rows["label"][is_top].mean())
    assert [miss.figure for miss in misses(only(rows, is_top))] == missed


def test_flags_that_were_labeled_because_they_were_right_prove_nothing():
    rows = judged(rows=4000)
    confirmed = only(rows, (rows["flag"] == 1) & ((rows["label"] == 1) | (rows["key"] % 9 == 0)))
    found = review(confirmed, FORECASTER)
    assert (found.overall.precision, found.overall.top_precision) == (None, None)
    assert not len(found.reliability.x)
    assert misses(confirmed) == []


def test_a_segment_that_only_the_labels_name_is_not_labeled_in_full():
    rows = judged(rows=40_000)

    def segment(chosen, forecaster):
        named = pd.Series("north", rows.index).where(chosen["label"].notna())
        return review(chosen.assign(label_segment=named), forecaster).segments["north"]

    found = segment(with_complaints(rows), FORECASTER)
    assert (found.fscore, found.expected_fscore, found.positive_rate) == (None, None, None)
    assert found.precision == pytest.approx(rows["label"][rows["flag"] == 1].mean())
    sampled = only(rows, (rows["flag"] == 1) | (rows["key"] % 5 == 0))
    found = segment(sampled, replace(FORECASTER, random=SIDES["unflagged"]))
    assert found.fscore == pytest.approx(true_fscore(rows), abs=0.02)


def test_a_day_whose_labels_have_yet_to_come_is_left_out():
    rows = judged(3)
    found = review(only(rows, rows["day"] < 2), FORECASTER)
    assert found.overall.fscore == pytest.approx(true_fscore(rows[rows["day"] < 2]))
    assert (found.awaited_days, found.latest, found.periods["d02"].fscore) == (1, "d01", None)


def test_a_day_that_is_still_being_labeled_hides_no_earlier_failure():
    rows = judged(3, shift=np.repeat([0, -2, 0], 1000))
    chosen = only(rows, (rows["day"] < 2) | (rows["key"] % 4 == 0))
    assert {miss.last_period for miss in misses(chosen)} == {"d01"}
    assert find_misses(chosen, FORECASTER, 0.02, frozenset({"d01"})) == []


def test_the_spread_of_f_is_what_chance_gives_it():
    days = review(judged(40, 500), FORECASTER).periods.values()
    scaled = [(day.fscore - day.expected_fscore) / day.fscore_sd for day in days]
    assert np.std(scaled) == pytest.approx(1, abs=0.25)
