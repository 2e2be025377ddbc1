"""A model's history: every verdict and every change of champion, with its time and reason."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

HISTORY_FORMAT = 1

Action = Literal["promote", "refuse", "hold", "rollback", "unpin", "interrupt", "find"]
State = Literal["champion", "retired", "rolled back", "refused", "held", "interrupted", "undecided"]

_STATES: dict[Action, State] = {
    "promote": "retired",
    "find": "retired",
    "rollback": "rolled back",
    "refuse": "refused",
    "hold": "held",
    "interrupt": "interrupted",
}


class Change(BaseModel, frozen=True):
    """One verdict, or one change of champion."""

    format: int = HISTORY_FORMAT
    """The version of the history's stored format."""
    sequence: int
    """The change's place in the history."""
    time: dt.datetime
    """When it happened."""
    action: Action
    """`hold`: the version passed while a pin held. `find`: somebody else moved the alias."""
    version: int
    """The version that it happened to."""
    champion: int | None
    """The version that was live afterwards."""
    pinned: bool
    """Whether a pin held afterwards."""
    reason: str
    """The gate's reason, or the one that the user gave."""
    done: bool = True
    """False while the change is still being applied."""


@dataclass(frozen=True)
class History:
    changes: tuple[Change, ...] = ()

    @property
    def champion(self) -> int | None:
        return self.changes[-1].champion if self.changes else None

    @property
    def pinned(self) -> bool:
        return bool(self.changes) and self.changes[-1].pinned

    def predecessors(self) -> list[int]:
        """Earlier champions that were not rolled back, the latest first."""
        line: list[int] = []
        for change in self.changes:
            if change.action == "rollback":
                line = [number for number in line if number != change.version]
            if change.champion is not None:
                line = [change.champion, *(n for n in line if n != change.champion)]
        return [number for number in line if number != self.champion]

    @property
    def last_rollback(self) -> Change | None:
        """The rollback that chose the champion, if one did."""
        moves = [c for c in self.changes if c.action in ("promote", "rollback", "find")]
        return moves[-1] if moves and moves[-1].action == "rollback" else None

    def ends_in_rollback_of(self, version: int) -> bool:
        """Whether no other champion has been live since."""
        last = self.last_word(version)
        if last is None or last.action != "rollback":
            return False
        since = self.changes[self.changes.index(last) :]
        return all(change.champion == last.champion for change in since)

    def last_word(self, version: int) -> Change | None:
        about = (c for c in reversed(self.changes) if c.version == version and c.action in _STATES)
        return next(about, None)

    def state(self, version: int) -> State:
        if version == self.champion:
            return "champion"
        return "undecided" if (last := self.last_word(version)) is None else _STATES[last.action]
