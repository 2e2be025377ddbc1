"""Give each decision its label, if it has one that can be trusted yet."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from fbetacut.core.base.hashing import Hashes

Period = Literal["day", "week", "month"]

_EPOCH = dt.date(1970, 1, 1)


@dataclass(frozen=True)
class LateLabels:
    """`rows` has `id`, `key`, `label`, `day` and perhaps `segment`, the oldest first.

    An undated label's day is infinite. `listed` is for a feed of positives only: every id that is
    not in it is negative.
    """

    rows: pd.DataFrame
    listed: Hashes | None = None


def day_number(date: dt.date) -> int:
    return (date - _EPOCH).days


def period_of(date: dt.date, period: Period) -> str:
    """Names that sort as their periods do."""
    return date.strftime({"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}[period])


def join_labels(decisions: pd.DataFrame, labels: LateLabels, last_mature_day: int) -> pd.DataFrame:
    """A young row is unknown even if it has a label: positives come first, and would mislead."""
    found = _latest_labels(decisions, labels.rows).reindex(decisions.index)
    label = found["label"]
    if labels.listed is not None:
        label = label.where(decisions["key"].isin(labels.listed), 0)
    mature = decisions["day"] <= last_mature_day
    joined = decisions.assign(mature=mature, label=label.where(mature, np.nan))
    if "segment" in found and "segment" not in decisions:
        joined["label_segment"] = found["segment"]
    return joined


def _latest_labels(decisions: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """A label is the outcome of its id's last decision before it, and of earlier ones without."""
    made = decisions.loc[decisions["key"].isin(labels["key"]), ["key", "day"]].astype(
        {"day": float}
    )
    paired = pd.merge_asof(labels, made.reset_index(names="decision"), on="day", by="key")
    paired = paired.dropna(subset="decision").drop_duplicates("decision", keep="last")
    found = paired.set_index(paired["decision"].astype(int)).filter(["label", "segment"])
    return found.reindex(made.index).groupby(made["key"]).bfill()
