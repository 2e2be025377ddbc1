"""The main benchmark's records as tables."""

import pandas as pd

from benchmarks.accuracy.cells import BETAS, SIZES
from benchmarks.accuracy.command import covered, mean_and_error, show

METHODS = {
    "half": "LightGBM, cut at 0.5",
    "balanced": "LightGBM, balanced class weights",
    "uncalibrated": "LightGBM, θ̂ on uncalibrated scores",
    "tuner": "Tuner over LightGBM",
    "tuner_over_ours": "Tuner over our η̂",
    "fbetacut": "**fbetacut**",
    "hindsight": "Ceiling: our η̂, best cut in hindsight",
}
_CELL = ["table", "size", "split"]
_HEADER = ["Labels", *(f"{size:,}" for size in SIZES)]


def by_method(records: pd.DataFrame, figure: str, beta: float = 1.0) -> pd.DataFrame:
    """One row a cell and one column a method, so that a difference of columns is paired."""
    chosen = records[records["beta"] == beta]
    return chosen.pivot(index=_CELL, columns="method", values=figure).astype(float)


def at(figures: pd.Series, size: int) -> pd.Series:
    """The cells of one size."""
    return figures.xs(size, level="size")


def means(figures: pd.Series, spec: str = ".3f") -> list[str]:
    """The mean at each size, blank where nothing was run."""
    return [written(at(figures, size).mean(), spec) for size in SIZES]


def written(value: float, spec: str) -> str:
    """A figure, or a blank for one that was not measured."""
    return "" if pd.isna(value) else format(value, spec)


def show_fscores(records: pd.DataFrame) -> None:
    """Each method's mean F, and how far fbetacut is ahead of it."""
    for beta in sorted(BETAS, key=lambda beta: beta != 1):
        scores = by_method(records, "fscore", beta)
        rows = []
        for method, name in METHODS.items():
            lead = scores["fbetacut"] - scores[method]
            cells = [
                mean if method == "fbetacut" else f"{mean} ({mean_and_error(at(lead, size))})"
                for size, mean in zip(SIZES, means(scores[method]), strict=True)
            ]
            rows.append([name, *cells])
        show(f"F{beta:g}, with fbetacut's lead", _HEADER, rows)

    scores = by_method(records, "fscore")
    lead = at(scores["fbetacut"], 500) - at(scores["tuner"], 1000)
    print(f"\nfbetacut with 500 labels against the tuner with 1,000: {mean_and_error(lead)}")


def show_tables(records: pd.DataFrame) -> None:
    """Wins and losses table by table, each against the peer's own splits."""
    scores = by_method(records, "fscore")
    columns = {}
    for size in (500, 4000):
        columns[f"F1, {size:,}"] = at(scores["fbetacut"], size)
        for peer, name in {"tuner": "tuner", "autogluon": "AutoGluon"}.items():
            if peer in scores:
                columns[f"Lead on {name}, {size:,}"] = at(scores["fbetacut"] - scores[peer], size)
    table = pd.DataFrame(columns).groupby("table").mean()
    specs = ["+.3f" if column.startswith("Lead") else ".3f" for column in table]
    rows = [[name, *map(written, values, specs)] for name, values in table.iterrows()]
    mean = [mean_and_error(figures) for figures in columns.values()]
    rows.append(["Mean", *(m if "+" in s else m[1:6] for m, s in zip(mean, specs, strict=True))])
    show("Table by table", ["Table", *table.columns], rows)


def show_forecasts(records: pd.DataFrame) -> None:
    """What each method says of its own F1 before the pool's labels are known."""
    scores, claims = by_method(records, "fscore"), by_method(records, "claim")
    errors = {
        "**fbetacut's expected F1**": claims["fbetacut"] - scores["fbetacut"],
        "Its cross-validated F1": by_method(records, "measured")["fbetacut"] - scores["fbetacut"],
        "The tuner's `best_score_`": claims["tuner"] - scores["tuner"],
        "2θ̂ on uncalibrated LightGBM": claims["uncalibrated"] - scores["uncalibrated"],
    }
    if "cbpe" in claims:
        errors["NannyML's CBPE on our scores"] = claims["cbpe"] - scores["fbetacut"]
    errors["Floor: labels drawn from our scores"] = by_method(records, "error")["floor"]
    rows = ([name, *means(error.abs(), ".4f")] for name, error in errors.items())
    show("Mean absolute error of the forecast", _HEADER, rows)


def show_intervals(records: pd.DataFrame) -> None:
    """How often each 90% interval held the pool's realised figure, and its mean width."""
    ours = records[records["method"] == "fbetacut"].set_index(_CELL)
    intervals = [(f"Expected F{beta:g}", beta, "fscore", "fscore_interval") for beta in BETAS]
    intervals += [
        ("Expected precision, β = 1", 1, "precision", "precision_interval"),
        ("Expected recall, β = 1", 1, "recall", "recall_interval"),
        ("Measured F1", 1, "fscore", "measured_interval"),
    ]
    rows = []
    for name, beta, figure, interval in intervals:
        runs = ours[ours["beta"] == beta]
        shares = means(covered(runs, figure, interval), ".0%")
        widths = means(runs[interval].str[1] - runs[interval].str[0])
        cells = [f"{share} ({width})" for share, width in zip(shares, widths, strict=True)]
        rows.append([name, *cells, f"{covered(runs, figure, interval).mean():.0%}"])
    show("Coverage and width of the 90% intervals", [*_HEADER, "All"], rows)


def show_cpu(records: pd.DataFrame, tuner: pd.DataFrame) -> None:
    """CPU seconds on the first split, the one that every peer is timed on."""
    seconds = by_method(records[records["split"] == 0], "cpu")
    seconds["tuner"] = tuner.set_index(_CELL)["cpu"]
    names = {"fbetacut": "**fbetacut**", "tuner": METHODS["tuner"], "autogluon": "AutoGluon"}
    rows = [[name, *means(seconds[key], ".1f")] for key, name in names.items() if key in seconds]
    for peer in ("tuner", "autogluon"):
        if peer in seconds:
            both = seconds[["fbetacut", peer]].dropna().groupby("size").sum().reindex(SIZES)
            ratios = both["fbetacut"] / both[peer]
            rows.append([f"fbetacut ÷ {names[peer]}", *(written(r, ".2f") for r in ratios)])
    show("CPU seconds of a fit", _HEADER, rows)
