"""The study's log-log plots: one figure a question, one panel a cell."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from fbetacut.core.theory.answers import (
    Answers,
    Decay,
    LearnerComparison,
    PoolEffect,
    Rate,
    StudyEstimate,
)
from fbetacut.reports.plot_style import BLUE, GREY, ORANGE, Plot, figure_png, lighten

_COLUMNS = 3
_APART = 1.02  # so that one method's interval does not hide the other's
_LABELS, _EXCESS = "Labels n", "Excess F-score"
_BARS = "Bars are 90% intervals of the mean."


def draw_study(answers: Answers) -> dict[str, Plot]:
    plots = [_rates(answers.rates), _bisection(answers.rates)]
    if answers.pools:
        plots += [
            _pools(answers.pools, "excess", _EXCESS),
            _pools(answers.pools, "threshold_error", "Error of the threshold"),
        ]
    if answers.comparisons:
        plots.append(_lightgbm(answers.comparisons))
    return {plot.name: plot for plot in plots}


def _rates(rates: Sequence[Rate]) -> Plot:
    figure, panels = _panels([str(rate.cell) for rate in rates], _LABELS, _EXCESS)
    for axes, rate in zip(panels, rates, strict=True):
        _points(axes, rate.exact.labels, rate.exact.excess, "o", BLUE, "Measured")
        if not (seen := _above_zero(rate.exact)).size:
            continue
        slope, theory = rate.exact.slope, rate.cell.theory
        if theory is None:
            _line(axes, seen[:, 0], seen[0], -1, "-.", GREY, "1 / n")
            note = _zeros_note(rate.exact)
        else:
            centre = np.exp(np.log(seen).mean(axis=0))
            _line(axes, seen[:, 0], centre, theory, "-", ORANGE, "Theory")
            if (earlier := rate.cell.earlier_bound) is not None:
                start = seen[0, 0], centre[1] * (seen[0, 0] / centre[0]) ** theory
                _line(axes, seen[:, 0], start, earlier, "--", GREY, "Yan et al. (2018)")
            note = f"slope {slope.value:.2f}\ntheory {theory:.2f}" if slope else ""
        axes.text(0.04, 0.05, note.replace("-", "−"), transform=axes.transAxes, fontsize=9)
    caption = f"The theory gives each line's slope; its height is fitted. {_BARS}"
    return Plot("rates", "Excess F-score by number of labels", caption, _png(figure))


def _bisection(rates: Sequence[Rate]) -> Plot:
    figure, panels = _panels([str(rate.cell) for rate in rates], _LABELS, _EXCESS)
    for axes, rate in zip(panels, rates, strict=True):
        _points(axes, rate.exact.labels, rate.exact.excess, "o-", BLUE, "Exact root")
        _points(
            axes, rate.rough.labels, rate.rough.excess, "s-", ORANGE, "Bisection, stopped early"
        )
    caption = f"Both cut the same scores of the same samples. {_BARS}"
    return Plot("bisection", "A rough threshold against the exact one", caption, _png(figure))


def _pools(effects: Sequence[PoolEffect], measure: str, label: str) -> Plot:
    cells = list(dict.fromkeys(effect.cell for effect in effects))
    sizes = sorted({effect.labels for effect in effects})
    colours = [BLUE, ORANGE, "#15803d", "#7e22ce", "#be123c"]
    figure, panels = _panels(
        [str(cell) for cell in cells], "Pool rows for each label, N / n", label
    )
    for effect in effects:
        axes = panels[cells.index(effect.cell)]
        colour, n = colours[sizes.index(effect.labels) % len(colours)], f"n = {effect.labels:,}"
        found = [getattr(cut, measure) for cut in effect.pools]
        _points(axes, effect.ratios, found, "o-", colour, f"Pool, {n}")
        for cut, style, name in ((effect.true, ":", "True θ*"), (effect.tuned, "--", "Tuned")):
            if level := getattr(cut, measure).value:
                axes.axhline(level, color=colour, linestyle=style, lw=1.2, label=f"{name}, {n}")
    caption = f"The level lines are cuts that use no pool. {_BARS}"
    return Plot(f"pool_{measure}", f"{label} by size of the pool", caption, _png(figure))


def _lightgbm(comparisons: Sequence[LearnerComparison]) -> Plot:
    figure, panels = _panels([str(found.cell) for found in comparisons], _LABELS, _EXCESS)
    for axes, found in zip(panels, comparisons, strict=True):
        left = [labels / _APART for labels in found.local.labels]
        right = [labels * _APART for labels in found.lightgbm.labels]
        _points(axes, left, found.local.excess, "o-", BLUE, "Local polynomial")
        _points(axes, right, found.lightgbm.excess, "s-", ORANGE, "LightGBM recipe")
    caption = f"Both see the same labels and pool. A mean of exactly 0 has no point. {_BARS}"
    return Plot(
        "lightgbm", "The default recipe against the local polynomial", caption, _png(figure)
    )


def _panels(titles: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    columns, rows = min(len(titles), _COLUMNS), math.ceil(len(titles) / _COLUMNS)
    width, height = max(3.3 * columns, 6.6), 2.5 * rows + 0.9
    figure = Figure(figsize=(width, height), dpi=110)
    margins = {"left": 0.9 / width, "top": 1 - 0.8 / height, "bottom": 0.55 / height}
    grid = figure.add_gridspec(rows, columns, right=0.97, wspace=0.34, hspace=0.36, **margins)
    panels = []
    for position, title in enumerate(titles):
        axes = figure.add_subplot(grid[position], xscale="log", yscale="log")
        axes.set_title(title, fontsize=10)
        axes.set_xlabel(x_label if position >= len(titles) - columns else "")
        axes.set_ylabel(y_label if position % columns == 0 else "")
        lighten(axes)
        axes.tick_params(labelsize=8)
        panels.append(axes)
    return figure, panels


def _points(
    axes: Axes,
    x: Sequence[float],
    found: Sequence[StudyEstimate],
    style: str,
    colour: str,
    label: str,
) -> None:
    shown = [(at, e.value, e.low, e.high) for at, e in zip(x, found, strict=True) if e.value > 0]
    if not shown:
        return
    at, value, low, high = np.array(shown).T
    # An interval that reaches 0 has no lower end on a log scale.
    axes.vlines(at, np.where(low > 0, low, value / 10), high, color=colour, linewidth=1)
    axes.plot(at, value, style, color=colour, markersize=4, linewidth=1.2, label=label, zorder=3)


def _line(
    axes: Axes, x: Any, through: Any, slope: float, style: str, colour: str, label: str
) -> None:
    axes.plot(x, through[1] * (x / through[0]) ** slope, style, color=colour, lw=1.3, label=label)


def _above_zero(decay: Decay) -> Any:
    pairs = zip(decay.labels, decay.excess, strict=True)
    return np.array([(labels, excess.value) for labels, excess in pairs if excess.value > 0])


def _zeros_note(decay: Decay) -> str:
    last = _above_zero(decay)[-1, 0]
    later = [labels for labels in decay.labels if labels > last]
    return f"no mistake in any repeat\nfrom n = {later[0]:,}" if later else ""


def _png(figure: Figure) -> bytes:
    legend: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
        if not handles:
            axes.set(xlim=(1, 10), ylim=(1, 10), xticks=[], yticks=[])
            axes.text(0.5, 0.5, "no mistake in any repeat", ha="center", transform=axes.transAxes)
            continue
        for axis, widest in ((axes.xaxis, 20), (axes.yaxis, 100)):
            # A short axis may hold one power of ten or none.
            low, high = axis.get_view_interval()
            axis.set_major_locator(LogLocator(subs=(1,) if high > widest * low else (1, 2, 5)))
            axis.set_major_formatter(lambda value, _: f"{value:,.9f}".rstrip("0").rstrip("."))
            axis.set_minor_formatter(NullFormatter())
    columns = len(legend) if figure.get_figwidth() > 7 else 3
    figure.legend(
        list(legend.values()),
        list(legend),
        loc="upper center",
        ncols=min(columns, 6) or 1,
        frameon=False,
        fontsize=9,
    )
    return figure_png(figure)
