"""A backtest in words, tables and plots, and the settings that it recommends."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import yaml
from matplotlib.axes import Axes

from fbetacut.core.backtest.replay import LEARNING_CHANGES
from fbetacut.core.backtest.standings import Standing
from fbetacut.core.base.findings import Finding, counted, listed
from fbetacut.reports import markdown
from fbetacut.reports.html import render, report_files
from fbetacut.reports.plot_style import BLUE, GREY, ORANGE, Plot, name_ticks, new_axes, to_png
from fbetacut.reports.terminal import console, table
from fbetacut.reports.wording import decimal, f_name
from fbetacut.schemas.results.backtest import BacktestResult
from fbetacut.schemas.settings.flows import BacktestSettings

POLICIES = {
    "default": "The job as configured: retrain, solve θ̂ on the period's rows, pass the gate",
    "no_gate": "The same, with every model going live",
    "all_labels": "The job, calibrated on all labels",
    "recent_labels": "The job, calibrated on the latest labels",
    "prior_correction": "The job, with the class rate estimated on the period's rows",
    "no_prior_correction": "The job, without estimating the class rate",
    "frozen": "The first model and its cut, never changed",
    "new_threshold": "The first model, with θ̂ solved on each period's rows",
    "tuned_out_of_fold": "Retrain, and tune the cut on all out-of-fold labels",
    "tuned_latest": "Retrain, and tune the cut on the latest labeled period",
    "flag_everyone": "Flag everyone",
    "hindsight": "A ceiling: the best cut of these models, chosen on the period's own labels",
}
_ADVICE = {
    "no_gate": "Let the gate promote when unsure, and look at each refusal.",
    "frozen": "Retraining did harm: train once, and look for a fault in the newer labels.",
    "new_threshold": "Retraining did harm: train once, and schedule rethreshold alone.",
    "tuned_out_of_fold": "No setting tunes the cut on labels; calibrating on all comes nearest.",
    "tuned_latest": "No setting tunes the cut on labels; calibrating on the latest comes nearest.",
    "flag_everyone": "The models do not help on this history. Look for better features.",
}
_NEAREST = {"tuned_out_of_fold": "all_labels", "tuned_latest": "recent_labels"}
_LINES: dict[str, dict[str, Any]] = {
    "default": {"color": BLUE, "linewidth": 2.2, "zorder": 3},
    "tuned_out_of_fold": {"color": ORANGE},
    "frozen": {"color": "#2f9e6e"},
    "flag_everyone": {"color": GREY, "linestyle": ":"},
    "hindsight": {"color": GREY, "linestyle": "--"},
}


def policies(result: BacktestResult) -> list[list[str]]:
    """A header, then the default, then the others from the best down."""
    header = ["Policy", f_name(result.beta), "Against default", "90% interval", "Alerts"]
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
    out = console()
    out.print(f"\nMeans over {len(result.policies['default'].periods)} periods:", style="bold")
    out.print(table(policies(result), numbers_from=1), soft_wrap=False)
    out.print(result.recommendation, style="green")
    out.print(f"\nFor the job file, in place of any such keys:\n\n{result.settings}")
    out.print(f"Report: {result.report}")


def recommendation(policies: Mapping[str, Standing], best: str | None, beta: float) -> str:
    periods = policies["default"].periods
    if all(result.threshold is None for result in periods):
        causes = {result.verdict for result in periods}
        advice = "No model was shown to beat that; look for better features, or more labels."
        if causes & {"unmet_limit", "under_floor"}:
            advice = "Its limits cannot be met on this history: relax them."
        if best is None:
            advice += " No policy is clearly better."
        return (
            "The job would never have had a champion, so it counts as flagging everyone "
            f"({f_name(beta)} {policies['default'].fscore:.3f}). {advice}"
        )
    rivals = ("frozen", "tuned_out_of_fold", "flag_everyone")
    frozen, tuned, everyone = (f"{policies[name].fscore:.3f}" for name in rivals)
    helped = (
        f"The job would have reached a mean {f_name(beta)} of {policies['default'].fscore:.3f}, "
        f"against {frozen} for a frozen model, {tuned} for retraining with a cut tuned on labels "
        f"and {everyone} for flagging everyone."
    )
    if best is None:
        return f"{helped} No policy is clearly better than the job as configured: keep it."
    advice = _ADVICE.get(best, "Switch to it.")
    return f"{helped} The policy {best} is clearly better, by {policies[best].gain:.3f}. {advice}"


def settings_to_paste(best: str | None, settings: BacktestSettings) -> str:
    """The sections that the backtest varied, whole, so that pasting them loses nothing."""
    learning = settings.learning.model_dump(mode="json", exclude_defaults=True)
    learning |= {"calibrate_on": settings.learning.calibrate_on}
    if best is not None:
        learning |= LEARNING_CHANGES.get(_NEAREST.get(best, best), {})
    job: dict[str, object] = {}
    job["learning"] = {name: value for name, value in learning.items() if value is not None}
    if best == "no_gate":
        job["gate"] = settings.gate.model_dump() | {"when_unsure": "promote"}
    if best in ("frozen", "new_threshold"):
        job["schedule"] = None
    if best == "new_threshold":
        job["rethreshold"] = {"schedule": "0 5 * * *"}
    return yaml.safe_dump(job, sort_keys=False, allow_unicode=True)


def remarks(policies: Mapping[str, Standing]) -> list[Finding]:
    periods, found = policies["default"].periods, []
    if idle := [result for result in periods if result.threshold is None]:
        causes = listed(f"{cause} {n}" for cause, n in Counter(r.verdict for r in idle).items())
        found.append(
            f"In {len(idle)} of {counted(len(periods), 'period')} the default had no champion "
            f"({causes}), and counts as flagging everyone."
        )
    if empty := sum(result.fscore is None for result in periods):
        found.append(f"Left out of the means, for want of a positive: {counted(empty, 'period')}.")
    return [Finding("warning", message) for message in found]


def backtest_files(result: BacktestResult) -> dict[str, str | bytes]:
    plots = [_fscores(result), _gains(result), _alerts(result), _forecast(result)]
    page = render(
        "backtest.html",
        title=f"Would this have helped {result.model}?",
        result=result,
        tables={"periods": periods, "policies": policies},
        meanings=POLICIES,
        plots=plots,
    )
    return report_files(page, plots)


def backtest_summary(result: BacktestResult) -> str:
    rows = policies(result)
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
