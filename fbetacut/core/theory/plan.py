"""Which cells each question uses, and the batches that its trials are run in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fbetacut.core.theory.cell import Cell
from fbetacut.core.theory.families import make_distribution
from fbetacut.core.theory.trials import Trial, TrialResult

Question = Literal["rates", "pool", "lightgbm"]

# A second or so of work: long beside a task's overhead, and short enough to wait for on Ctrl-C.
_REPEATS_IN_A_BATCH = {"rates": 25, "pool": 25, "lightgbm": 2}


@dataclass(frozen=True)
class TrialGroup:
    question: Question
    cell: Cell
    beta: float
    seed: int
    sizes: Sequence[int]
    repeats: range
    pool_ratios: Sequence[float] = ()

    def __str__(self) -> str:
        return (
            f"{self.question} {self.cell.key} repeats {self.repeats.start + 1}-{self.repeats.stop}"
        )

    def run(self) -> list[TrialResult]:
        return [
            outcome
            for repeat in self.repeats
            for labels in self.sizes
            for outcome in self._ask(Trial(self.cell, self.beta, labels, repeat, self.seed))
        ]

    def _ask(self, trial: Trial) -> list[TrialResult]:
        if self.question == "pool":
            return trial.pools(self.pool_ratios)
        return trial.lightgbm() if self.question == "lightgbm" else trial.exact_and_rough()


def cells_for(question: Question, cells: Sequence[Cell]) -> list[Cell]:
    """Cells that differ only in the smoothness assumed are one distribution: keep the smoothest.

    The pool's question leaves out bumps and gaps, whose mistakes come in a few large lumps, unless
    there is nothing else.
    """
    if question == "rates":
        return list(cells)
    smoothest = {
        cell if cell.hard else make_distribution(cell.margin, cell.smoothness, cell.dimension): cell
        for cell in sorted(cells, key=lambda cell: cell.smoothness)
    }
    distinct = [cell for cell in cells if cell in smoothest.values()]
    sloped = [cell for cell in distinct if cell.shape in ("crossing", "touching")]
    return sloped if question == "pool" and sloped else distinct


def split_repeats(question: Question, repeats: int) -> list[range]:
    size = _REPEATS_IN_A_BATCH[question]
    return [range(start, min(start + size, repeats)) for start in range(0, repeats, size)]
