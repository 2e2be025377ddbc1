"""A backtest's report, and its summary for the Prefect UI."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fbetacut.reports import backtest_tables, markdown
from fbetacut.reports.backtest_advice import POLICIES
from fbetacut.reports.canvas import BLUE, GREY, ORANGE, Plot, name_ticks, new_axes, to_png
from fbetacut.reports.html import render, report_files
from fbetacut.reports.wording import decimal, f_name
from fbetacut.schemas.backtest import BacktestResult

_LINES: dict[str, dict[str, Any]] = {
    "default": {"color": BLUE, "linewidth": 2.2, "zorder": 3},
    "tuned_out_of_fold": {"color": ORANGE},
    "frozen": {"color": "#2f9e6e"},
    "flag_everyone": {"color": GREY, "linestyle": ":"},
    "hindsight": {"color": GREY, "linestyle": "--"},
}


def backtest_files(result: BacktestResult) -> dict[str, str | bytes]:
    plots = [_fscores(result), _gains(result), _alerts(result), _forecast(result)]
    page = render(
        "backtest.html",
        title=f"Would this have helped {result.model}?",
        result=result,
        tables=backtest_tables,
        meanings=POLICIES,
        plots=plots,
    )
    return report_files(page, plots)


def backtest_summary(result: BacktestResult) -> str:
    rows = backtest_tables.policies(result)
    return markdown.report_summary(result.recommendation, rows, result.warnings, result.run_url)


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
    axes.plot(_series(result, "default", "fscore"), "o", color=ORANGE, label="Realised")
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
