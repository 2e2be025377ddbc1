"""Give each decision its label, however its id is written, if the label can be trusted yet."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import prod
from typing import Literal

import numpy as np
import pandas as pd

from fbetacut.core.base.hashing import Hashes, hash_text

# A leading zero marks a code, and 10.000 may be ten thousand.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,15})(?:[.,](?:00?|0{4,}))?"
_SCIENTIFIC = r"-?[1-9](?:[.,][0-9]{1,20})?[eE]\+?(?:0?[0-9]|1[0-5])"
# A spreadsheet keeps 15 digits, writes up to 11 in full, and of longer numbers shows 6.
_KEPT_DIGITS, _FULL_DIGITS, _SHOWN_DIGITS = 15, 11, 6
_FLOAT_BITS = (53, 24)
_LONG = re.compile(r"([1-9][0-9]{7,30})(?:[.,]0+)?")
_NO_CHANCE = 1e-4
Period = Literal["day", "week", "month"]


@dataclass(frozen=True)
class LateLabels:
    """`rows` has `id`, `key`, `label`, `day` and perhaps `segment`, the oldest first.

    An undated label's day is infinite. `listed` is for a feed of positives only: every id that is
    not in it is negative.
    """

    rows: pd.DataFrame
    listed: Hashes | None = None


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


def period_of(date: dt.date, period: Period) -> str:
    """Names that sort as their periods do."""
    return date.strftime({"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}[period])


def as_recorded(ids: pd.Series, recorded: Hashes) -> pd.Series:
    """An id stays as it is, unless the record lacks it and has its number in just one spelling."""
    is_known = pd.Series(hash_text(ids), ids.index).isin(recorded)
    if is_known.all():
        return ids
    others = spellings(ids, among=~is_known)
    found = others[pd.Series(hash_text(others)).isin(recorded).to_numpy()]
    found = found[~found.index.duplicated(keep=False)]
    return ids.mask(ids.index.isin(found.index), found)


def spellings(ids: pd.Series, among: pd.Series | None = None) -> pd.Series:
    """The usual ways to write each id that is a whole number, under that id's index."""
    whole = _whole_numbers(ids)
    whole = whole if among is None else whole[among[whole.index]]
    rounds = whole[whole.str.endswith("00") & (whole.str.len() <= _FULL_DIGITS)]
    short = rounds.map(lambda number: np.format_float_scientific(int(number), trim="-"))
    endings = (whole + ending for ending in ("", ".0", ",0", ".00", ",00"))
    return pd.concat([*endings, short.astype("str"), short.astype("str").str.upper()])


def look_rounded(ids: pd.Series, recorded: Sequence[str]) -> bool:
    """Whether all long ids have lost their last digits, which some recorded id still has."""
    if ids.empty or not any(map(_LONG.fullmatch, recorded)):
        return False
    ours, theirs = _long_numbers(ids.head(1000).unique()), _long_numbers(recorded)
    return any(
        all(number % step(number) == 0 for number in ours)
        and prod(1 / step(number) for number in ours) < _NO_CHANCE
        and any(number % step(number) for number in theirs)
        for step in (
            lambda number: 10 ** max(0, len(str(number)) - _KEPT_DIGITS),
            lambda number: 2 ** max(0, number.bit_length() - _FLOAT_BITS[0]),
            lambda number: 2 ** max(0, number.bit_length() - _FLOAT_BITS[1]),
        )
    )


def _long_numbers(ids: Sequence[str]) -> list[int]:
    return [int(found[1]) for found in map(_LONG.fullmatch, ids) if found]


def _whole_numbers(ids: pd.Series) -> pd.Series:
    """In plain digits, of those ids whose spelling has lost none."""
    plain = ids[ids.str.fullmatch(_WHOLE)].str.replace(r"[.,].*", "", regex=True)
    scientific = ids[ids.str.fullmatch(_SCIENTIFIC)]
    numbers = {row: Decimal(text.replace(",", ".")) for row, text in scientific.items()}
    written = {row: len(number.as_tuple().digits) for row, number in numbers.items()}
    shortened = [row for row, number in numbers.items() if written[row] <= number.adjusted()]
    # Digits that are left out are zeros if their writer gave others in full. Rounding merges ids.
    trusted = max([*written.values(), *plain.str.len().nlargest(1), 0])
    if scientific[shortened].is_unique:
        trusted = max(trusted, _SHOWN_DIGITS)
    exact = {
        row: str(int(number))
        for row, number in numbers.items()
        if number == int(number)
        and number.adjusted() < max(written[row], min(trusted, _FULL_DIGITS))
    }
    whole = pd.concat([plain, pd.Series(exact, pd.Index(exact, ids.index.dtype), "str")])
    return whole[whole.astype("int64").abs() < 2 ** _FLOAT_BITS[0]]
