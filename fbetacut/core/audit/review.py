"""An audit's tables, and whether the latest outcomes call for an alarm."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fbetacut.core.audit.outcome import Forecaster, Outcome
from fbetacut.core.cutting.curves import Curve, reliability

# Short windows catch a break soon, and long ones a slow or small shift.
_WINDOWS = (1, 4, 16)
# Nine two-sided looks at this tail are wrong in at most 4.5% of audits.
_TAIL = 0.0025
_MOST_SEGMENTS = 30


@dataclass(frozen=True)
class Miss:
    """A figure that lies outside `low` to `high`, which is all that chance explains."""

    figure: str
    realised: float
    expected: float
    low: float
    high: float
    first_period: str
    last_period: str


@dataclass(frozen=True)
class Review:
    overall: Outcome
    periods: dict[str, Outcome]
    versions: dict[int, Outcome]
    segments: dict[str, Outcome]
    reliability: Curve


def review(decisions: pd.DataFrame, forecaster: Forecaster) -> Review:
    def by(column: pd.Series) -> dict:
        return {name: forecaster.assess(rows)[0] for name, rows in decisions.groupby(column)}

    segments = {}
    if "segment" in decisions:
        names = decisions["segment"].fillna("(blank)")
        is_common = names.isin(names.value_counts().index[:_MOST_SEGMENTS])
        segments = by(names.where(is_common, "(all others)"))
    labeled = decisions.dropna(subset="label").drop_duplicates("key", keep="last")
    return Review(
        forecaster.assess(decisions)[0],
        by(decisions["period"].astype("str")),
        by(decisions["version"]),
        segments,
        reliability(*labeled[["score", "label", "weight"]].to_numpy(float).T),
    )


def find_misses(
    decisions: pd.DataFrame, forecaster: Forecaster, tolerance: float, alarmed: frozenset[str]
) -> list[Miss]:
    """Those of the shortest window that has any. Periods up to an earlier alarm are dealt with."""
    periods = [*decisions.dropna(subset="label")["period"].unique()]
    if not periods:
        return []
    since = max((period for period in alarmed if period < periods[-1]), default="")
    periods = [period for period in periods if period > since]
    for length in sorted({min(length, len(periods)) for length in _WINDOWS}):
        window = periods[-length:]
        outcome, draws = forecaster.assess(decisions[decisions["period"].isin(window)])
        misses = []
        for name, values in draws.items():
            realised, expected = getattr(outcome, name), getattr(outcome, f"expected_{name}")
            if expected is None or np.isnan(values).all():
                continue
            low, high = np.nanquantile(values, [_TAIL, 1 - _TAIL]).tolist()
            if not low - tolerance <= realised <= high + tolerance:
                misses.append(Miss(name, realised, expected, low, high, window[0], window[-1]))
        if misses:
            return misses
    return []
