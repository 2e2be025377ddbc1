import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from fbetacut.core.backtest.replay import Replay
from fbetacut.core.backtest.standings import compare_policies, winner
from fbetacut.core.backtest.timeline import cut_periods
from fbetacut.core.features.table import Table
from fbetacut.core.probability.eta import fit_eta
from fbetacut.errors import InputError
from fbetacut.reports.backtest_wording import remarks, summarise
from fbetacut.schemas.settings.flows import BacktestSettings
from fbetacut.schemas.tables.backtest import check_history, plan_of
from tests.core.samples import FirstColumn
from tests.reports.results import backtested


def history(periods=6, rows=400, slope=2.0, drift=0.0):
    random, day = np.random.default_rng(0), np.repeat(np.arange(periods), rows)
    x = random.normal(size=len(day))
    labels = random.random(len(day)) < expit(slope * x - 2 + drift * day)
    dates = pd.Timestamp("2026-01-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"x": x, "day": dates, "y": labels.astype(float)})


def replay(frame, fits=None, **given):
    def fit(sample):
        ([] if fits is None else fits).append(len(sample))
        return fit_eta(sample, FirstColumn(), 0)

    settings = BacktestSettings(labeled="h", target="y", time="day", **given)
    timeline, _ = check_history(Table(frame, "h"), settings)
    steps = Replay(timeline, plan_of(settings, fit))
    return compare_policies([steps.step(period) for period in timeline.scored])


def decisions(policies, periods):
    return {
        name: [(each.threshold, each.flagged) for each in found.periods[:periods]]
        for name, found in policies.items()
        if name != "hindsight"
    }


@pytest.mark.parametrize("delay", [0, 1])
def test_labels_that_arrive_later_change_no_decision(delay):
    frame = history(periods=7)
    changed = frame.assign(y=frame["y"].mask(frame["day"] >= "2026-01-05", 1 - frame["y"]))
    before, after = (replay(each, label_delay=delay) for each in (frame, changed))
    assert decisions(before, 4 + delay) == decisions(after, 4 + delay)
    assert decisions(before, 5 + delay) != decisions(after, 5 + delay)


def test_policies_share_one_fit_a_period_and_none_beats_hindsight():
    fits = []
    policies = replay(history(periods=10, drift=0.3), fits)
    assert fits == [400 * known for known in range(2, 10)]
    for found in policies.values():
        assert len(found.periods) == 8
        assert found.fscore == pytest.approx(np.mean([each.fscore for each in found.periods]))
        assert found.fscore <= policies["hindsight"].fscore
    assert len({each.threshold for each in policies["frozen"].periods[1:]}) == 1
    assert len({each.threshold for each in policies["new_threshold"].periods[1:]}) == 7
    assert policies["frozen"].gain_interval[1] < 0


def test_without_a_champion_the_default_flags_everyone_and_says_so():
    policies = replay(history(slope=0))
    assert policies["default"].fscore == policies["flag_everyone"].fscore
    assert "counts as flagging everyone" in remarks(policies)[0].message
    assert "would never have had a champion" in summarise(backtested(policies)).headline


def test_a_setting_that_suits_the_history_is_recommended():
    policies = replay(history(periods=8, drift=0.3), learning={"class_rate": 0.02})
    assert winner(policies, False) not in (None, "hindsight")


def test_the_daily_budget_holds_in_the_replay():
    policies = replay(history(), limits={"alerts_per_day": 20})
    for name in ("default", "frozen", "tuned_latest", "hindsight"):
        assert 15 < max(each.flagged for each in policies[name].periods[2:]) <= 20


def test_with_weights_the_replay_spends_the_budget_by_gain():
    frame = history(periods=4, rows=1000)
    frame["stake"] = np.random.default_rng(1).lognormal(5, 1.5, len(frame))
    policies = replay(frame, weight="stake", limits={"alerts_per_day": 30})
    last = frame[-1000:]
    by_score = last["x"].rank(ascending=False) <= 30
    top = f1_score(last["y"], by_score, sample_weight=last["stake"])
    assert policies["default"].periods[-1].flagged == 30
    for name in ("default", "frozen"):
        assert policies[name].periods[-1].fscore > top + 0.15


def test_a_daily_budget_without_dates_asks_for_a_days_size():
    frame = history().assign(day=lambda rows: rows["day"].dt.day)
    with pytest.raises(InputError, match=r"Set limits\.rows_per_day"):
        replay(frame, limits={"alerts_per_day": 20})
    policies = replay(frame, limits={"alerts_per_day": 2, "rows_per_day": 40})
    assert 15 < max(each.flagged for each in policies["default"].periods[2:]) <= 20


def test_a_label_wait_holds_labels_back_like_a_delay():
    frame = history(periods=7)
    assert decisions(replay(frame, label_wait=2), 9) == decisions(replay(frame, label_delay=1), 9)


def test_periods_are_even_and_keep_equal_times_together():
    assert np.bincount(cut_periods(np.arange(100.0), None)).tolist() == [5] * 20
    assert cut_periods(np.array([3.0, 1, 1, 1, 1, 1, 2, 4]), 4).tolist() == [2, *[0] * 5, 1, 3]


@pytest.mark.parametrize(
    ("days", "given"), [(2, {}), (6, {"periods": 7}), (6, {"label_delay": 5}), (3, {})]
)
def test_too_few_periods(days, given):
    with pytest.raises(InputError, match="Too few periods"):
        replay(history(periods=days), **given)
