"""What a report is made of. The terminal, Prefect, the webhook and the pages show the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Tone = Literal["good", "attention", "alarm"]
Rows = list[list[str]]


@dataclass(frozen=True)
class Step:
    """Something to do next, with the command that does it, and its deployment in Prefect."""

    sentence: str
    command: str = ""
    deployment: str = ""

    @classmethod
    def run(cls, sentence: str, model: str, flow: str, arguments: str = "") -> "Step":
        words = ["fbetacut", flow, arguments, "--model", model]
        return cls(sentence, " ".join(filter(None, words)), f"{flow}/{model}")

    def text(self) -> str:
        where = f" (in Prefect: {self.deployment})" if self.deployment else ""
        return f"{self.sentence} `{self.command}`{where}" if self.command else self.sentence


@dataclass(frozen=True)
class Summary:
    """A run's answer, in counts and plain words."""

    tone: Tone
    headline: str
    lines: Sequence[str] = ()
    steps: Sequence[Step] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "lines", tuple(filter(None, self.lines)))

    def sentences(self) -> list[str]:
        steps = [f"{'Next: ' * (at == 0)}{step.text()}" for at, step in enumerate(self.steps)]
        return [self.headline, *self.lines, *steps]

    def text(self) -> str:
        return "\n".join(self.sentences())

    def reworded(self, change: Callable[[str], str]) -> "Summary":
        steps = [replace(step, sentence=change(step.sentence)) for step in self.steps]
        return Summary(self.tone, change(self.headline), [*map(change, self.lines)], steps)


@dataclass(frozen=True)
class Section:
    """Statistics that follow the summary. A table's first row is its header.

    `ours` is the row to stress. With `page_only`, the terminal and Prefect leave it out.
    """

    title: str
    paragraphs: Sequence[str] = ()
    table: Rows | None = None
    ours: int | None = None
    page_only: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "paragraphs", tuple(filter(None, self.paragraphs)))
        if self.table is not None and len(self.table) < 2:
            object.__setattr__(self, "table", None)
