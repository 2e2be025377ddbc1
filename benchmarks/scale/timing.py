"""A line of the table, and the timing of rivals in turns."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    """`is_met` is None for a figure that has no target."""

    work: str
    ours: str
    peer: str
    result: str
    target: str = ""
    is_met: bool | None = None

    def __str__(self) -> str:
        verdict = {None: "", True: "yes", False: "**no**"}[self.is_met]
        cells = [self.work, self.ours, self.peer, self.result, self.target, verdict]
        return f"| {' | '.join(cells)} |"


def best_seconds(*rivals: Callable[[], object], rounds: int = 5, threads: int = 1) -> list[float]:
    """CPU time on one thread, where a busy machine changes it little, and else the clock's."""
    clock = time.process_time if threads == 1 else time.perf_counter
    best = [float("inf")] * len(rivals)
    for _ in range(rounds):
        for position, rival in enumerate(rivals):
            start = clock()
            rival()
            best[position] = min(best[position], clock() - start)
    return best
