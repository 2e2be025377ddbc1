"""Tell how far a long pass over a table has come."""

import time
from collections.abc import Callable

_SECONDS_BETWEEN_LINES = 5


class Progress:
    """Says nothing about a pass that is over within seconds."""

    def __init__(
        self, doing: str, say: Callable[[str], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._doing, self._say, self._clock = doing, say, clock
        self._started = self._spoke = clock()
        self._rows = self._worked = 0

    def advance(self, rows: int, share: float | None, resumed: int = 0) -> None:
        """`share` is how much of the whole is done now, if known. Resumed rows took no time."""
        self._rows, self._worked = self._rows + rows, self._worked + rows - resumed
        if (now := self._clock()) - self._spoke < _SECONDS_BETWEEN_LINES or not self._worked:
            return
        self._spoke, rate = now, self._worked / (now - self._started)
        line = f"{self._doing}: {self._rows:,} rows, {float(f'{rate:.3g}'):,.0f} a second"
        if share:
            line += f", {share:.0%} done, {_duration(self._rows * (1 / share - 1) / rate)} left"
        self._say(line)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
