"""An audit's tables, and whether the latest outcomes call for an alarm."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.audit.evidence import NEITHER, RESTS_ON, Sides, latest_decisions, mark_due
from fbetacut.core.audit.outcome import TOP, Forecaster, Outcome
from fbetacut.core.threshold.curves import Curve, reliability

# Short windows catch a break soon, and long ones a slow or small shift.
_WINDOWS = (1, 4, 16)
# Nine two-sided looks at this tail are wrong in at most 4.5% of audits.
_TAIL = 0.0025
_MOST_SEGMENTS = 30


@dataclass(frozen=True)
class Miss:
    """A figure that lies outside all that chance explains."""

    figure: str
    """Its name, such as `precision`."""
    realised: float
    """What the labels show."""
    expected: float
    """What the scores promised."""
    low: float
    """The least that chance explains."""
    high: float
    """The most that chance explains."""
    first_period: str
    """The first period that was looked at."""
    last_period: str
    """The last one."""
    is_bound: bool = False
    """Whether labels are missing, so that `realised` is the nearest that they could bring it."""


@dataclass(frozen=True)
class Review:
    """`reliability` is of the flagged rows alone unless `overall` has a positive rate.

    `awaited_days` are mature but have no label yet, and are left out of every realised figure.
    `alarmed` is the outcome of the periods that `misses` speak of.
    """

    overall: Outcome
    periods: dict[str, Outcome]
    versions: dict[int, Outcome]
    segments: dict[str, Outcome]
    reliability: Curve
    awaited_days: int
    misses: Sequence[Miss] = ()
    alarmed: Outcome | None = None

    @property
    def latest(self) -> str:
        """The last period that has a label, or else the first of all."""
        labeled = (period for period, outcome in self.periods.items() if outcome.labeled)
        return max(labeled, default=min(self.periods))

    @property
    def judged(self) -> Outcome:
        """The latest period's outcome, unless a sample tells more of all periods together."""
        latest = self.periods[self.latest]
        return self.overall if self.overall.drawn and latest.unknown else latest

    @property
    def foremost(self) -> tuple[str, str, Outcome]:
        """The first and the last of the periods that the verdict is about, and their outcome."""
        if self.alarmed:
            return self.misses[0].first_period, self.misses[0].last_period, self.alarmed
        if self.judged is self.overall:
            return min(self.periods), self.latest, self.overall
        return self.latest, self.latest, self.judged


def review(decisions: pd.DataFrame, forecaster: Forecaster, misses: Sequence[Miss] = ()) -> Review:
    def by(rows: pd.DataFrame, column: pd.Series, cut_off: Sides = NEITHER) -> dict:
        return {name: forecaster.assess(own, cut_off)[0] for name, own in rows.groupby(column)}

    decisions = mark_due(decisions)
    overall, evidence = forecaster.assess(decisions)[0], forecaster.evidence(decisions)
    labeled = evidence.rows.dropna(subset="label")
    segments = {}
    if "segment" in decisions:
        segments = by(decisions, _common(decisions["segment"]))
    elif "label_segment" in decisions:  # each would seem to be labeled in full
        segments = by(labeled, _common(labeled["label_segment"]), frozenset(evidence.gaps))

    if overall.drawn:
        labeled = latest_decisions(decisions).query("drawn")
        labeled = labeled.assign(weight=labeled["weight"] / labeled["chance"])
    elif overall.positive_rate is None:
        is_precise = overall.precision is not None
        labeled = labeled[labeled["flag"] == 1] if is_precise else evidence.top_flags()
    periods, alarmed = decisions["period"].astype("str"), None
    if misses:
        is_meant = periods.between(misses[0].first_period, misses[0].last_period)
        alarmed = forecaster.assess(decisions[is_meant])[0]
    return Review(
        overall,
        by(decisions, periods),
        by(decisions, decisions["version"]),
        segments,
        reliability(*labeled[["score", "label", "weight"]].to_numpy(float).T),
        decisions["day"][decisions["mature"] & ~decisions["due"]].nunique(),
        misses,
        alarmed,
    )


def labels_to_settle(outcome: Outcome, tolerance: float) -> int | None:
    """How many more drawn labels would tell whether F falls short of the forecast by more than the
    tolerance, if it is where it now seems to be. None where that is no open question.
    """
    fscore, expected, ends = outcome.fscore, outcome.expected_fscore, outcome.fscore_interval
    if not outcome.drawn or fscore is None or expected is None or ends is None:
        return None
    if not ends[0] < (least := expected - tolerance) < ends[1]:
        return None
    margin = fscore - ends[0] if fscore > least else ends[1] - fscore
    more = outcome.drawn * ((margin / max(abs(fscore - least), 1e-6)) ** 2 - 1)
    return min(10 * math.ceil(more / 10), outcome.drawn_from - outcome.drawn)


def find_misses(
    decisions: pd.DataFrame, forecaster: Forecaster, tolerance: float, alarmed: frozenset[str]
) -> list[Miss]:
    """Those of the shortest window that has any. Periods up to an earlier alarm are dealt with."""
    decisions = mark_due(decisions)
    labeled = [*decisions.dropna(subset="label")["period"].unique()]
    if not labeled:
        return []
    since = max((period for period in alarmed if period < labeled[-1]), default="")
    # Each figure has its own periods, or one that is still being labeled would hide the others.
    periods: dict[str, list[str]] = {}
    for period in (period for period in labeled if period > since):
        evidence = forecaster.evidence(own_rows := decisions[decisions["period"] == period])
        is_sampled = "chance" in own_rows and own_rows["chance"].notna().any()
        figures = tuple(RESTS_ON) if is_sampled else evidence.figures
        has_top = "precision" not in figures and len(evidence.top_flags())
        for name in (TOP,) if has_top else figures:
            periods.setdefault(name, []).append(period)

    for length in _WINDOWS:
        windows = {name: tuple(own[-length:]) for name, own in periods.items()}
        for window in sorted(set(windows.values()), key=lambda w: (w[-1], w), reverse=True):
            names = [name for name in windows if windows[name] == window]
            if misses := [*_misses(decisions, window, names, forecaster, tolerance)]:
                return misses
        periods = {name: own for name, own in periods.items() if len(own) > length}
    return []


def _misses(
    decisions: pd.DataFrame,
    window: Sequence[str],
    names: list[str],
    forecaster: Forecaster,
    tolerance: float,
) -> Iterator[Miss]:
    outcome, draws = forecaster.assess(decisions[decisions["period"].isin(window)])
    for name, values in draws.items():
        realised, expected = getattr(outcome, name), getattr(outcome, f"expected_{name}")
        if name not in names or expected is None or np.isnan(values).all():
            continue
        low, high = np.nanquantile(values, [_TAIL, 1 - _TAIL]).tolist()
        least, most = outcome.bounds.get(name, (realised, realised))
        if most < low - tolerance or least > high + tolerance:
            nearest = most if most < low else least
            yield Miss(name, nearest, expected, low, high, window[0], window[-1], least < most)


def _common(segments: pd.Series) -> pd.Series:
    names = segments.fillna("(blank)")
    return names.where(names.isin(names.value_counts().index[:_MOST_SEGMENTS]), "(all others)")
