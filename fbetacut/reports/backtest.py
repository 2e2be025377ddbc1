"""A backtest's tables and plots, for the terminal, Prefect and the report alike."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fbetacut.core.base.findings import counted
from fbetacut.reports import markdown, terminal
from fbetacut.reports.backtest_wording import changes, summarise
from fbetacut.reports.html import render, report_files
from fbetacut.reports.plot_style import BLUE, GREY, ORANGE, Plot, name_ticks, new_axes, to_png
from fbetacut.reports.summary import Section
from fbetacut.reports.wording import decimal, f_name
from fbetacut.schemas.results.backtest import BacktestResult

POLICIES = {
    "default": "The job as configured: retrain, set the threshold anew, pass the gate",
    "no_gate": "The same, with every model going live",
    "all_labels": "The job, calibrated on all labels",
    "recent_labels": "The job, calibrated on the latest labels",
    "prior_correction": "The job, with the class rate estimated on the period's rows",
    "no_prior_correction": "The job, without estimating the class rate",
    "frozen": "The first model and its cut, never changed",
    "new_threshold": "The first model, with the threshold set on each period's rows",
    "tuned_out_of_fold": "Retrain, and tune the cut on all out-of-fold labels",
    "tuned_latest": "Retrain, and tune the cut on the latest labeled period",
    "flag_everyone": "Flag everyone",
    "hindsight": "A ceiling: the best cut of these models, chosen on the period's own labels",
}
_LINES: dict[str, dict[str, Any]] = {
    "default": {"color": BLUE, "linewidth": 2.2, "zorder": 3},
    "tuned_out_of_fold": {"color": ORANGE},
    "frozen": {"color": "#2f9e6e"},
    "flag_everyone": {"color": GREY, "linestyle": ":"},
    "hindsight": {"color": GREY, "linestyle": "--"},
}


def policies(result: BacktestResult) -> list[list[str]]:
    """A header, then the default, then the others from the best down."""
    header = ["Policy", f_name(result.beta), "Gain", "90% interval", "Alerts"]
    ranked = sorted(result.policies.items(), key=lambda p: (p[0] != "default", -p[1].fscore))
    rows = [header]
    for name, found in ranked:
        gain, bounds = "", ""
        if name != "default":
            gain = f"{found.gain:+z.3f}"
            bounds = " to ".join(f"{end:+z.3f}" for end in found.gain_interval or ())
        shown = f"{name} (ceiling)" if name == "hindsight" else name
        rows.append([shown, decimal(found.fscore), gain, bounds, f"{found.flagged:,.0f}"])
    return rows


def periods(result: BacktestResult) -> list[list[str]]:
    """A header, then the default's periods."""
    f = f_name(result.beta)
    return [["From", "Rows", "Verdict", "Threshold", "Alerts", f"Expected {f}", f]] + [
        [
            each.period,
            f"{each.rows:,}",
            str(each.verdict).replace("_", " "),
            "no champion" if each.threshold is None else decimal(each.threshold),
            f"{each.flagged:,}",
            "" if each.expected_fscore is None else decimal(each.expected_fscore),
            decimal(each.fscore),
        ]
        for each in result.policies["default"].periods
    ]


def show_backtest(result: BacktestResult) -> None:
    terminal.show(summarise(result), _sections(result), {"Report": result.report})


def backtest_files(result: BacktestResult) -> dict[str, str | bytes]:
    plots = [_fscores(result), _gains(result), _alerts(result), _forecast(result)]
    page = render(
        "backtest.html",
        title=f"Would this have helped {result.model}?",
        summary=summarise(result),
        result=result,
        changes=changes(result),
        means=_means(result),
        periods=periods(result),
        meanings=POLICIES,
        plots=plots,
    )
    return report_files(page, plots)


def backtest_summary(result: BacktestResult) -> str:
    links = markdown.report_link(result.run_url)
    if lines := changes(result):
        links = f"{textwrap.indent(lines, '    ')}\n{links}"
    return markdown.report(summarise(result), [_means(result)], result.warnings, links)


def _sections(result: BacktestResult) -> list[Section]:
    paste = [Section("For the job file", [lines.rstrip()])] if (lines := changes(result)) else []
    return [*paste, _means(result)]


def _means(result: BacktestResult) -> Section:
    title = f"Means over {counted(len(result.policies['default'].periods), 'period')}"
    note = (
        "Each way of working is a policy, and the job is the default. A gain whose 90% interval "
        "holds 0 may be chance."
    )
    return Section(title, [note], policies(result), ours=1)


def _fscores(result: BacktestResult) -> Plot:
    axes = _by_period(result, f_name(result.beta))
    for name, style in _LINES.items():
        axes.plot(_series(result, name, "fscore"), label=name, **style)
    caption = "Each period is scored by what was known before it. Hindsight is a ceiling."
    return Plot("fscore_by_period", "F-score by period", caption, to_png(axes))


def _gains(result: BacktestResult) -> Plot:
    axes = new_axes(f"Mean {f_name(result.beta)} against the default", "", left=0.3)
    others = {name: found for name, found in result.policies.items() if name != "default"}
    names = sorted(others, key=lambda name: others[name].gain)
    for row, name in enumerate(names):
        if bounds := others[name].gain_interval:
            axes.plot(bounds, [row, row], color=BLUE)
        axes.plot(others[name].gain, row, "o", color=BLUE)
    axes.axvline(0, color=GREY, linestyle="--")
    axes.set_yticks(range(len(names)), names, fontsize=9)
    caption = (
        "90% intervals, paired by period. To the right of the line is better than the default."
    )
    return Plot("gains", "Against the job as configured", caption, to_png(axes))


def _alerts(result: BacktestResult) -> Plot:
    axes = _by_period(result, "Rows flagged")
    for name in ("default", "tuned_out_of_fold", "frozen"):
        axes.plot(_series(result, name, "flagged"), label=name, **_LINES[name])
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    axes.yaxis.set_major_formatter("{x:,.0f}")
    return Plot(
        "alerts", "Alerts by period", "The work that the team would have had.", to_png(axes)
    )


def _forecast(result: BacktestResult) -> Plot:
    axes = _by_period(result, f_name(result.beta))
    axes.plot(_series(result, "default", "expected_fscore"), "_-", color=BLUE, label="Expected")
    axes.plot(_series(result, "default", "fscore"), "o", color=ORANGE, label="Outcome")
    axes.set_ylim(0, 1.02)
    error = decimal(result.policies["default"].forecast_error)
    caption = (
        f"The default's forecast, made without the period's labels. Its mean error is {error}."
    )
    return Plot("forecast", "Forecast against outcome", caption, to_png(axes))


def _by_period(result: BacktestResult, label: str) -> Axes:
    axes = new_axes("Start of the period", label)
    name_ticks(axes, [each.period for each in result.policies["default"].periods])
    return axes


def _series(result: BacktestResult, policy: str, figure: str) -> np.ndarray:
    return np.array([getattr(each, figure) for each in result.policies[policy].periods], float)
