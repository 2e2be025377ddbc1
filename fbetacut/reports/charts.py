"""Small charts as SVG, for the page that every run renews. Matplotlib takes too long to import."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fbetacut.reports.page_notes import Figure

WIDTH, HEIGHT = 440, 220
_LEFT, _TOP, _RIGHT, _BOTTOM = 56, 10, 436, 194
_WIDEST_BAR, _MOST_NAMES = 36, 4


@dataclass(frozen=True)
class Mark:
    """`kind` is its class in the style sheet. A dot has no size."""

    kind: str
    x: float
    y: float
    width: float = 0
    height: float = 0
    tip: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    marks: list[Mark]
    levels: list[tuple[float, str]]
    names: list[tuple[float, str]]


def bars(title: str, caption: str, counts: Sequence[tuple[str, int | None]]) -> Chart:
    """None leaves a gap."""
    axes = _Axes([name for name, _ in counts], max(count or 0 for _, count in counts))
    marks = [
        axes.box("bar", at, 0, count, f"{name}: {count:,}")
        for at, (name, count) in enumerate(counts)
        if count is not None
    ]
    return axes.chart(title, caption, marks)


def against_forecast(
    title: str, caption: str, figures: Sequence[tuple[str, Figure]], alarms: Collection[str]
) -> Chart:
    axes, marks = _Axes([name for name, _ in figures], None), []
    for at, (name, figure) in enumerate(figures):
        if figure.usual:
            marks.append(axes.box("usual", at, *figure.usual))
        if (expected := figure.expected) is not None:
            marks.append(axes.box("expected", at, expected, expected, f"Expected {expected:.2f}"))
        if figure.outcome is not None:
            kind, tip = "missed" if name in alarms else "outcome", f"{name}: {figure.outcome:.2f}"
            marks.append(Mark(kind, axes.x(at), axes.y(figure.outcome), tip=tip))
    return axes.chart(title, caption, marks)


class _Axes:
    """For counts up to `most`, or with None for shares."""

    def __init__(self, names: list[str], most: int | None) -> None:
        self._names, self._slot = names, (_RIGHT - _LEFT) / len(names)
        self._step = 0.25 if most is None else _round_up(max(most, 4) / 4)
        self._steps = 4 if most is None else max(math.ceil(most / self._step), 1)

    def x(self, at: int) -> float:
        return round(_LEFT + (at + 0.5) * self._slot, 1)

    def y(self, value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * value / (self._steps * self._step), 1)

    def box(self, kind: str, at: int, low: float, high: float, tip: str = "") -> Mark:
        width, height = min(0.75 * self._slot, _WIDEST_BAR), max(self.y(low) - self.y(high), 2)
        left, top = self.x(at) - width / 2, self.y((low + high) / 2) - height / 2
        return Mark(kind, round(left, 1), round(top, 1), round(width, 1), round(height, 1), tip)

    def chart(self, title: str, caption: str, marks: list[Mark]) -> Chart:
        values = [at * self._step for at in range(self._steps + 1)]
        every = math.ceil(len(self._names) / _MOST_NAMES)
        named = range(every // 2, len(self._names), every)
        names = [(min(self.x(at), _RIGHT - 36), self._names[at]) for at in named]
        return Chart(title, caption, marks, [(self.y(v), _short(v)) for v in values], names)


def _round_up(value: float) -> float:
    unit = 10 ** math.floor(math.log10(value))
    return next(unit * each for each in (1, 2, 5, 10) if unit * each >= value)


def _short(value: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return f"{value:g}"
