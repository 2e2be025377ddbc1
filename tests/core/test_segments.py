from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from fbetacut import optimal_threshold
from fbetacut.core import procedure
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.gate.contest import Champion
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.gate.verdict import judge
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.screening.screen import Screened
from fbetacut.core.segments import cut_by_segment, measure_by_segment
from fbetacut.core.settings import Gate, Learning
from fbetacut.core.threshold.segment_cuts import Joined, SegmentedRows, name_segments
from fbetacut.core.threshold.segmenting import Segmenting
from fbetacut.errors import InputError
from tests.core.samples import FirstColumn

LEVELS = {"monthly": 0.0, "yearly": -2.5, "NA": -8.0, "trial": -1.0, "staff": -1.0}


def accounts(rows, seed, unknown=0.0, **levels):
    """`x` is the log-odds, but for what the model does not know of the yearly accounts."""
    random = np.random.default_rng(seed)
    plan = pd.Series(random.choice([*LEVELS], rows, p=[0.55, 0.34, 0.1, 0.005, 0.005]))
    x = 1.5 * random.normal(size=rows) + plan.map(LEVELS | levels)
    labels = random.random(rows) < expit(x + unknown * (plan == "yearly"))
    return pd.DataFrame({"x": x, "plan": plan, "label": labels})


POOL = accounts(8000, 1)


def run(labeled, pool=POOL, solves=False, column="x"):
    features = Features(labeled, infer_contract(labeled[[column]])[0])
    sample = Sample(Rows(features), Labels.of(labeled["label"]))
    fitted = procedure.fit(sample, Learning(), 0, FirstColumn())
    scored = procedure.PoolInMemory.scored(fitted.eta, Features(pool, features.contract))
    result = procedure.solve(fitted, Screened(sample), scored, Learning(), 1.0, 0)
    parts = np.array_split(np.arange(len(pool)), 3)
    rows = [
        SegmentedRows(scored.log_odds[at], scored.weights[at], pool["plan"].iloc[at])
        for at in parts
    ]
    result = cut_by_segment(result, Joined(rows), Segmenting("plan", 100, solves))
    return measure_by_segment(procedure.evaluate(result))


def by_name(result):
    return {each.name: each for each in result.figures.segments.each}


def test_each_segments_figures_hold_its_outcome_also_where_the_model_is_off():
    pool = accounts(8000, 1, unknown=1.2)
    found = by_name(result := run(accounts(2000, 0, unknown=1.2), pool))
    assert [*found] == ["monthly", "yearly", "NA", "(all others)"]
    assert sum(each.rows for each in found.values()) == len(pool)
    assert sum(each.labeled for each in found.values()) == 2000
    flags = result.rule.decide(pool.drop(columns="plan"))["flag"]
    for name in ("monthly", "yearly"):
        own = pool["plan"] == name
        assert found[name].flagged_share.value == flags[own].mean()
        for low, high in (found[name].expected_fscore.interval, found[name].fscore.interval):
            assert low < f1_score(pool["label"][own], flags[own]) < high < low + 0.2


def test_a_threshold_for_each_segment_is_exact_and_its_cost_is_told():
    common, result = run(labeled := accounts(2000, 0)), run(labeled, solves=True)
    found, decided = by_name(result), result.rule.decide(POOL)
    for name in ("monthly", "yearly"):
        theta = optimal_threshold(decided["score"][POOL["plan"] == name])
        assert found[name].threshold == pytest.approx(theta, rel=1e-10)
    assert found["NA"].threshold == found["(all others)"].threshold == common.cut.threshold
    assert found["yearly"].fscore.value > by_name(common)["yearly"].fscore.value
    assert result.cut.pool_flagged == decided["flag"].sum()

    scores, flags = decided["score"], decided["flag"]
    expected = 2 * (scores @ flags) / (scores.sum() + flags.sum())
    assert result.figures.expected.fscore.value == pytest.approx(expected)
    assert result.figures.segments.cost == pytest.approx(common.cut.expected_fscore - expected)
    assert result.figures.segments.cost > 0.002
    lost = common.measured.measured.fscore - result.measured.measured.fscore
    assert result.figures.segments.measured_cost == pytest.approx(lost)


def test_spellings_find_their_segment_and_a_new_one_takes_the_common_threshold():
    segmenting = Segmenting("plan", 1, True, {"yearly": "yearly", "7": "07"}, {"yearly": 1, "7": 2})
    for cells, expected in [
        ([" Yearly", "weekly", None, "07", "7.0"], [1, 0, 0, 2, 2]),
        ([7.0, np.nan, 70.0], [2, 0, 0]),
    ]:
        assert segmenting.row_thresholds(pd.DataFrame({"Plan": cells}), 0).tolist() == expected
    with pytest.raises(InputError, match="lacks: 'plan'"):
        segmenting.row_thresholds(POOL[["x"]], 0)


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        (["2025-01-01", "2025-02-01"], pd.to_datetime(["2025-01-01", "2025-02-01"])),
        (["2025-01-01", "2025-02-01"], pd.to_datetime(["2025-01-01", "2025-02-01"]).date),
        (["1.50", "-2.00", "10", "100.0"], [1.5, -2, 10, 100]),
        (["1", "0"], [True, False]),
    ],
)
def test_a_typed_column_finds_the_segments_that_were_read_as_text(written, typed):
    rows = SegmentedRows(np.empty(0), np.empty(0), pd.Series(written * 2))
    segmenting = name_segments(Segmenting("plan", 2), rows)
    names = [*segmenting.names.values(), None]
    assert [names[code] for code in segmenting.codes(pd.Series(typed))] == written


def test_without_a_pool_the_labeled_rows_stand_in():
    found = by_name(run(accounts(2000, 0), POOL[:0], solves=True))
    assert found["yearly"].threshold < found["monthly"].threshold - 0.1
    assert sum(each.rows for each in found.values()) == 2000


def test_the_gate_names_a_segment_that_is_worse_and_no_other():
    labeled = accounts(4000, 0)
    noise = np.random.default_rng(5).normal(-2.5, 1.5, len(labeled))
    labeled["blind"] = labeled["x"].mask(labeled["plan"] == "yearly", noise)
    first = run(labeled, labeled)
    champion = Champion(first.eta, TrainingRows.of(first.trained.fitted, {}), {})

    def verdict(result, rival=None):
        return judge(result.as_candidate(refit=None), rival or champion, Gate())

    worse = verdict(run(labeled, labeled, column="blind"))
    assert [*worse.worse_segments] == ["yearly"]
    assert "worse where 'plan' is 'yearly'" in worse.reason

    labeled = accounts(30_000, 0, yearly=-4.0)
    first, solved = run(labeled, labeled), run(labeled, labeled, solves=True)
    champion = Champion(first.eta, TrainingRows.of(first.trained.fitted, {}), {})
    assert (verdict(solved).outcome, verdict(solved).worse_segments) == ("as_good", {})
    with_own = replace(champion, segmenting=solved.cut.segmenting)
    assert [*verdict(first, with_own).worse_segments] == ["yearly"]
