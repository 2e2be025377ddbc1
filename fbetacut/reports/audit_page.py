"""An audit's report, and its summary for the Prefect UI."""

import numpy as np

from fbetacut.core.audit.review import Review
from fbetacut.reports import audit_tables, markdown
from fbetacut.reports.canvas import BLUE, ORANGE, Plot, name_ticks, new_axes, to_png
from fbetacut.reports.html import render, report_files
from fbetacut.reports.plots import reliability_plot
from fbetacut.reports.wording import f_name
from fbetacut.schemas.audit import AuditResult


def audit_files(result: AuditResult, review: Review) -> dict[str, str | bytes]:
    names = {"fscore": f_name(result.beta), "precision": "Precision", "recall": "Recall"}
    suffix = ", weighted," * result.weighted
    plots = [
        _by_period(review, figure, name, suffix)
        for figure, name in names.items()
        if not all(figure in outcome.unknown for outcome in review.periods.values())
    ]
    if len(review.reliability.x):
        rows = "flags" if review.overall.positive_rate is None else "decisions"
        plots.append(reliability_plot(review.reliability, f"Labeled {rows}"))
    title = f"Was the forecast for {result.model} right?"
    page = render("audit.html", title=title, result=result, tables=audit_tables, plots=plots)
    return report_files(page, plots)


def audit_summary(result: AuditResult) -> str:
    rows = audit_tables.outcomes(result.periods, "period", result)
    return markdown.report_summary(result.verdict, rows, result.warnings, result.run_url)


def _by_period(review: Review, figure: str, name: str, suffix: str) -> Plot:
    axes, outcomes = new_axes("", name), review.periods.values()
    expected, realised = (
        np.array([getattr(outcome, column) for outcome in outcomes], float)
        for column in (f"expected_{figure}", figure)
    )
    low, high = np.array([each.intervals.get(figure, (np.nan, np.nan)) for each in outcomes]).T
    at = np.arange(len(outcomes))
    axes.bar(at, high - low, 0.6, low, color=BLUE, alpha=0.18, label="90% interval")
    axes.plot(at, expected, "_-", color=BLUE, label="Expected")
    axes.plot(at, realised, "o", color=ORANGE, markersize=5, label="Realised")
    axes.set(ylim=(0, 1.02), xlim=(-0.7, len(at) - 0.3))
    name_ticks(axes, [*review.periods])
    caption = "Chance puts one period in ten outside its interval; an alarm needs far more."
    return Plot(f"{figure}_by_period", f"{name}{suffix} by period", caption, to_png(axes))
