"""What the labels at hand can prove, given that nobody knows why the others are missing.

A side is the flagged rows (1) or the others (0). Complaints are chosen by the outcome itself, so
a side's labels stand for it only if hardly any is missing, or if the user says they are random.
"""

from dataclasses import dataclass
from typing import Literal, Self

import pandas as pd

from fbetacut.core.threshold.intervals import Interval
from fbetacut.core.threshold.metrics import measure

Sides = frozenset[int]
RandomLabels = Literal["none", "flagged", "unflagged", "all"]

NEITHER: Sides = frozenset()
BOTH: Sides = frozenset({0, 1})
SIDES: dict[RandomLabels, Sides] = {
    "none": NEITHER,
    "flagged": frozenset({1}),
    "unflagged": frozenset({0}),
    "all": BOTH,
}
RESTS_ON = {"fscore": BOTH, "precision": SIDES["flagged"], "recall": BOTH}
SIDE_NAMES = {1: "flagged rows", 0: "unflagged rows"}

# Fewer random labels than this cannot stand for the rest of their side.
_MIN_SAMPLE = 30
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Evidence:
    """`rows` are those to judge. Of a random sample only the labeled ones are left, weighted up.

    `seen` are the sides in which nearly all of `rows` have a label. `gaps` says of each side that
    lacks any how many it has.
    """

    rows: pd.DataFrame
    seen: Sides
    gaps: dict[int, str]

    @classmethod
    def of(cls, due: pd.DataFrame, random: Sides, cut_off: Sides = NEITHER) -> Self:
        """Of the sides in `cut_off`, the rows without a label are not even in `due`."""
        parts, seen, gaps = [], set(), {}
        for flag, name in SIDE_NAMES.items():
            side = due[due["flag"] == flag]
            labeled = side.dropna(subset="label")
            if flag in random and len(labeled) >= min(_MIN_SAMPLE, len(side) / 2):
                scale = side["weight"].sum() / (labeled["weight"].sum() or 1)
                side = labeled.assign(weight=labeled["weight"] * scale)
            parts.append(side)
            if flag in cut_off:
                gaps[flag] = f"the {name} without a label have no segment either"
                continue
            if len(labeled) < len(side):
                gaps[flag] = _gap(len(labeled), len(side), name, flag in random)
            if len(labeled) >= _NEARLY_ALL * len(side) and due["weight"].any():
                seen.add(flag)
        return cls(pd.concat(parts), frozenset(seen), gaps)

    @property
    def figures(self) -> tuple[str, ...]:
        return tuple(name for name, sides in RESTS_ON.items() if sides <= self.seen)

    def bounds(self, beta: float) -> dict[str, Interval]:
        """The least and the most that each figure can be, whatever the missing labels are."""
        rows, label = self.rows, self.rows["label"]
        worst = figures_of(rows, label.fillna(1 - rows["flag"]), beta)
        best = figures_of(rows, label.fillna(rows["flag"]), beta)
        pairs = ((name, worst[name], best[name]) for name in self.figures)
        return {name: (low, high) for name, low, high in pairs if not (low is None or high is None)}

    def top_flags(self) -> pd.DataFrame:
        """The labeled flags, if each day's are its highest: the score chose them, not the label."""
        flags = self.rows[self.rows["flag"] == 1]
        is_labeled = flags["label"].notna()
        unlabeled = flags["score"].mask(is_labeled, -1)
        highest = unlabeled.groupby([flags["day"], flags["version"]]).transform("max")
        top = flags[flags["score"] > highest]
        return top if len(top) >= _NEARLY_ALL * is_labeled.sum() else top[:0]

    def reason(self, figure: str) -> str | None:
        gaps = [gap for flag, gap in self.gaps.items() if flag in RESTS_ON[figure]]
        return "; ".join(gaps) or None


def figures_of(rows: pd.DataFrame, truth: pd.Series, beta: float) -> dict[str, float | None]:
    if not (weights := rows["weight"].to_numpy(float)).any():
        return dict.fromkeys(RESTS_ON)
    found = measure(rows["flag"].to_numpy() == 1, truth.to_numpy(float), weights, beta)
    return {name: getattr(found, name) for name in RESTS_ON}


def mark_due(decisions: pd.DataFrame) -> pd.DataFrame:
    """`due` rows are mature, and not of a day whose labels have yet to come."""
    by_day = decisions["label"].notna().groupby(decisions["day"])
    labeled, rows = by_day.sum(), by_day.size()
    days = labeled.index[labeled > 0]
    # A small day between labeled ones may lack labels only because nobody complained.
    is_between = (rows.index > days.min()) & (rows.index < days.max())
    awaited = rows.index[(labeled == 0) & ~(is_between & (rows < _MIN_SAMPLE))]
    is_awaited = decisions["day"].isin(awaited)
    if "chance" in decisions:  # a sample need not have hit every day
        is_awaited &= decisions["chance"].isna()
    return decisions.assign(due=decisions["mature"] & ~is_awaited)


def latest_decisions(decisions: pd.DataFrame) -> pd.DataFrame:
    """Each id once: by its latest due decision if it has one, else by its latest mature one."""
    if "due" not in decisions:
        decisions = mark_due(decisions)
    ranked = decisions.sort_values(["due", "mature"], kind="stable")
    return ranked.drop_duplicates("key", keep="last")


def _gap(labeled: int, rows: int, name: str, is_random: bool) -> str:
    if not labeled:
        return f"none of the {rows:,} {name} has a label"
    fault = "too few to stand for the rest" if is_random else "not known to be a random sample"
    return f"the labels of {labeled:,} of the {rows:,} {name} are {fault}"
