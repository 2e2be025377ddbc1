"""One look for every plot."""

import io
import warnings
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f63b5", "#d9660b", "#6b7280"


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    png: bytes


def new_axes(x_label: str, y_label: str, *, left: float = 0.13) -> Axes:
    # Fixed margins: an automatic layout draws every figure twice.
    figure = Figure(figsize=(5.6, 3.7), dpi=130)
    axes = figure.add_axes((left, 0.14, 0.97 - left, 0.82), xlabel=x_label, ylabel=y_label)
    lighten(axes)
    return axes


def lighten(axes: Axes) -> None:
    """Half a frame, and a faint grid behind the data."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e5e7eb", linewidth=0.7)
    axes.set_axisbelow(True)


def name_ticks(axes: Axes, names: list[str]) -> None:
    """For points at 0, 1, 2 and so on, with as many names as have room."""
    step = 1 + len(names) * (2 + max(map(len, names))) // 60
    axes.set_xticks(range(0, len(names), step), names[::step], fontsize=9, parse_math=False)


def to_png(axes: Axes) -> bytes:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=9, edgecolor="none")
    return figure_png(axes.figure)  # type: ignore[arg-type]


def figure_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a column's name may be in any script
        figure.savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()
