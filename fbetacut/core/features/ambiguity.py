"""Settle cells that have two readings, such as 1,234 and 01/02/2024, by the cells that have one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fbetacut.core.base.arrays import Flags, Floats

# Proof that is outnumbered this many times is a typing slip, not the way the table is written.
_STRAY = 10


@dataclass(frozen=True)
class Readings:
    """A column in two notations, with NaN where a cell makes no sense in one.

    `customary` is what a cell means when nothing says which notation holds, and NaN if nobody
    could tell. A notation is named by a bool: False for the first, True for the second.
    """

    first: Floats
    customary: Floats
    read_second: Callable[[], Floats]

    @classmethod
    def certain(cls, values: Floats) -> "Readings":
        return cls(values, values, lambda: values)

    def without(self, cells: Flags) -> "Readings":
        """With these cells unreadable."""
        first, customary = (np.where(cells, np.nan, each) for each in (self.first, self.customary))
        return Readings(first, customary, lambda: np.where(cells, np.nan, self.second))

    @cached_property
    def second(self) -> Floats:
        return self.read_second()

    @property
    def is_customary(self) -> bool:
        """Whether the column is known to hold nothing but the first notation's plain forms."""
        return self.customary is self.first

    @cached_property
    def ambiguous(self) -> Flags:
        return (self.first < self.second) | (self.first > self.second)

    @cached_property
    def proof(self) -> tuple[int, int]:
        """How many cells only the first notation can read, and how many only the second."""
        first, second = ~np.isnan(self.first), ~np.isnan(self.second)
        return int(np.sum(first & ~second)), int(np.sum(second & ~first))

    def choose(self, notation: bool | None) -> Floats:
        """A cell with one reading has it whatever the notation, so it reads the same alone."""
        if self.is_customary and not notation:
            return self.first
        only = np.where(np.isnan(self.first), self.second, self.first)
        if notation is not None:
            chosen = self.second if notation else self.first
        elif _verdict(self.proof) is not None:
            chosen = self.customary
        else:  # no custom holds where both notations are in use
            chosen = np.full(len(only), np.nan)
        return np.where(self.ambiguous, chosen, only)


def settle(
    columns: Mapping[str, Readings], known: Mapping[str, bool | None], *, told: bool = False
) -> dict[str, bool | None]:
    """Each column's notation: by its own cells, else by its neighbours, else as it is `known`.

    Neighbours overrule what is known only by departing from what is known of them, which shows
    that the whole table is written differently. They never overrule what the user has `told`.
    """
    if not any(known.values()) and all(column.is_customary for column in columns.values()):
        return dict(known)
    proofs = {name: column.proof for name, column in columns.items()}
    everything = sum(p[0] for p in proofs.values()), sum(p[1] for p in proofs.values())
    departures = (
        sum(p[0] for name, p in proofs.items() if known[name]),
        sum(p[1] for name, p in proofs.items() if not known[name]),
    )
    settled, overall = dict(known), _verdict(everything)
    for name, column in columns.items():
        # Where nothing else would read a cell, one proof will do. Overruling takes more.
        is_open = known[name] is None and np.isnan(column.customary[column.ambiguous]).any()
        needed = 1 if is_open else max(1, column.ambiguous.sum() / _STRAY)
        around = everything if is_open else departures
        if sum(column.proof) >= needed:
            verdict = _verdict(column.proof)
            settled[name] = known[name] if verdict is None and told else verdict
        elif not told and overall is not None and around[overall] >= needed:
            settled[name] = overall
    return settled


def _verdict(proof: tuple[int, int]) -> bool | None:
    """The notation that the cells prove: the first if they are silent, None if both are in use."""
    return None if min(proof) * _STRAY > sum(proof) else proof[1] > proof[0]
