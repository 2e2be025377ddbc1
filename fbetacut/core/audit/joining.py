"""Give each decision its label, if it has one that can be trusted yet."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

Period = Literal["day", "week", "month"]

_EPOCH = dt.date(1970, 1, 1)


@dataclass(frozen=True)
class LateLabels:
    """`rows` is indexed by the ids' hashes, and has `id`, `label`, `day` and perhaps `segment`.

    A label's day is NaN where the feed does not date it.
    """

    rows: pd.DataFrame
    positives_only: bool


def day_number(date: dt.date) -> int:
    return (date - _EPOCH).days


def period_of(date: dt.date, period: Period) -> str:
    """Names that sort as their periods do."""
    return date.strftime({"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}[period])


def join_labels(decisions: pd.DataFrame, labels: LateLabels, last_mature_day: int) -> pd.DataFrame:
    """A young row is unknown even if it has a label: positives come first, and would mislead."""
    found = labels.rows.drop(columns="id").reindex(decisions["key"]).set_axis(decisions.index)
    # What was known before a decision is not its outcome.
    label = found["label"].mask(found["day"] < decisions["day"])
    if labels.positives_only:
        label = label.fillna(0)
    mature = decisions["day"] <= last_mature_day
    joined = decisions.assign(mature=mature, label=label.where(mature, np.nan))
    if "segment" in found and "segment" not in decisions:
        joined["segment"] = found["segment"]
    return joined
