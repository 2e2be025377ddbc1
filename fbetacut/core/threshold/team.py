"""What a team can handle, and what it demands."""

from dataclasses import dataclass
from typing import Literal

Limit = Literal["alerts_per_day", "max_share", "min_precision", "min_recall"]


@dataclass(frozen=True)
class Limits:
    """`daily_share` is the count a day, as a share of a day's rows."""

    daily_share: float | None = None
    max_share: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None

    def __bool__(self) -> bool:
        return any(limit is not None for limit in vars(self).values())


NO_LIMITS = Limits()
