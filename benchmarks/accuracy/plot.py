"""The main benchmark's picture: F1 by number of labels, and each forecast against its outcome."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.accuracy.cells import SIZES
from benchmarks.accuracy.summary import METHODS, at, by_method
from fbetacut.reports.plot_style import BLUE, GREY, ORANGE

_STYLES = {
    "hindsight": (GREY, ":"),
    "fbetacut": (BLUE, "o-"),
    "tuner_over_ours": (BLUE, "--"),
    "tuner": (ORANGE, "o-"),
    "balanced": (GREY, "--"),
    "half": (GREY, "-"),
}


def draw(records: pd.DataFrame, path: Path) -> None:
    """Write the picture."""
    figure = Figure(figsize=(10, 4.2), dpi=120, layout="constrained")
    curves, forecasts = figure.subplots(1, 2, width_ratios=[4, 3])
    scores, claims = by_method(records, "fscore"), by_method(records, "claim")

    for method, (colour, style) in _STYLES.items():
        means = scores[method].groupby("size").mean()
        curves.plot(means.index, means, style, color=colour, label=METHODS[method].strip("*"))
    curves.set(xscale="log", xlabel="Labels", ylabel="Mean F1", title="F1 from the same labels")
    curves.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    curves.minorticks_off()

    forecasts.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    for method, colour in {"uncalibrated": ORANGE, "fbetacut": BLUE}.items():
        points = at(claims[method], 500), at(scores[method], 500)
        forecasts.plot(*points, ".", color=colour, alpha=0.7, label=METHODS[method].strip("*"))
    forecasts.set(xlim=(0, 1), ylim=(0, 1), xlabel="Forecast F1", ylabel="Realised F1")
    forecasts.set_title("The forecast, 500 labels")

    for axes in (curves, forecasts):
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=9)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Software": None})
