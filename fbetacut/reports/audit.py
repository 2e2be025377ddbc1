"""An audit's tables and plots, for the terminal, Prefect and the report alike."""

from collections.abc import Sequence

import numpy as np

from fbetacut.core.audit.review import Review
from fbetacut.reports import markdown, terminal
from fbetacut.reports.audit_wording import Row, capital, figure_name, is_counted, summarise
from fbetacut.reports.html import render, report_files
from fbetacut.reports.plot_style import BLUE, ORANGE, Plot, name_ticks, new_axes, to_png
from fbetacut.reports.summary import Rows, Section
from fbetacut.reports.train_plots import reliability_plot
from fbetacut.reports.wording import decimal, f_name, percent
from fbetacut.schemas.results.audit import AuditResult

_SHOWN_PERIODS = 12
_SHOWN_DOUBT = 0.02
_COLUMNS = (
    "Right is out of the alerts that have a label, and Missed out of the positives. If the "
    "forecast is true, {f} lies in the usual range nine times in ten."
)
_ALARM = (
    "An alarm needs a figure outside the widest range. If the forecast is true, chance takes a "
    "figure there once in 200 times."
)


def sections(result: AuditResult) -> list[Section]:
    note = _COLUMNS.format(f=figure_name("fscore", result.beta, result.weighted))
    title = "By period" if len(result.periods) <= _SHOWN_PERIODS else "The latest periods"
    found = [Section(title, [note], outcomes(result.periods[-_SHOWN_PERIODS:], "period", result))]
    if len(result.versions) > 1:
        found.append(Section("By version", table=outcomes(result.versions, "version", result)))
    if result.segments:
        found.append(Section("By segment", table=outcomes(result.segments, "segment", result)))
    if result.misses:
        found.append(Section("Why this is an alarm", [_ALARM], _misses(result)))
    return found


def outcomes(rows: Sequence[Row], kind: str, result: AuditResult) -> Rows:
    """A header, then the F-score and the counts behind it."""
    f = capital(figure_name("fscore", result.beta, result.weighted))
    return [[kind.capitalize(), "Right", "Missed", f, "Expected", "Usual range"]] + [
        [
            str(row[kind]),
            f"{row['right_flags']:,} of {row['labeled_flags']:,}"
            * bool(row["labeled_flags"] and not row["drawn"]),  # drawn with unequal chances
            f"{row['missed']:,} of {row['missed'] + row['right_flags']:,}"
            * _has_all_positives(row, result.weighted),
            _realised(row, "fscore"),
            decimal(row["expected_fscore"]),
            " to ".join(f"{end:.2f}" for end in row["intervals"].get("fscore", ())),
        ]
        for row in rows
    ]


def details(rows: Sequence[Row], kind: str, result: AuditResult) -> Rows:
    """A header, then each figure beside its forecast."""
    names = {"fscore": f_name(result.beta), "precision": "precision", "recall": "recall"}
    header = [title for name in names.values() for title in (capital(name), f"Expected {name}")]
    return [[kind.capitalize(), *header]] + [
        [
            str(row[kind]),
            *(
                cell
                for name in names
                for cell in (_realised(row, name), decimal(row[f"expected_{name}"]))
            ),
        ]
        for row in rows
    ]


def coverage(rows: Sequence[Row], kind: str) -> Rows:
    """A header, then the rows, their labels and the calibration."""
    header = [kind.capitalize(), "Rows", "Alerts", "Labeled", "Alerts labeled"]
    return [[*header, "Other rows labeled", "Mean score", "Positive"]] + [
        [
            str(row[kind]),
            *(f"{row[name]:,}" for name in ("rows", "flagged", "labeled")),
            *(
                "" if row[name] is None else percent(row[name])
                for name in (
                    "flagged_coverage",
                    "unflagged_coverage",
                    "mean_score",
                    "positive_rate",
                )
            ),
        ]
        for row in rows
    ]


def show_audit(result: AuditResult) -> None:
    terminal.show(summarise(result), sections(result), {"Report": result.report})


def _misses(result: AuditResult) -> Rows:
    return [["Figure", "Outcome", "Expected", "Widest range"]] + [
        [
            capital(figure_name(miss.figure, result.beta, result.weighted)),
            ("at most " if miss.realised < miss.low else "at least ") * miss.is_bound
            + decimal(miss.realised),
            decimal(miss.expected),
            f"{miss.low:.2f} to {miss.high:.2f}",
        ]
        for miss in result.misses
    ]


def _has_all_positives(row: Row, weighted: bool) -> bool:
    """Positives that somebody chose to report say nothing of how many were missed."""
    if weighted:
        return row["flagged_coverage"] == row["unflagged_coverage"] == 1
    return is_counted(row, "recall")


def _realised(row: Row, name: str) -> str:
    if row[name] is not None:
        low, high = row.get(f"{name}_interval") or (0, 0)
        is_rough = high - low >= _SHOWN_DOUBT
        return f"{row[name]:.2f}±{(high - low) / 2:.2f}" if is_rough else decimal(row[name])
    if row["waiting"] == row["rows"]:
        return "waiting"
    if name in row["bounds"]:
        return " to ".join(map(decimal, row["bounds"][name]))
    return "unknown" if name in row["unknown"] else "undefined"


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
    tables, every = {}, [{"period": "All", **result.overall}] * (len(result.periods) > 1)
    kinds = {
        "period": every + result.periods,
        "version": result.versions,
        "segment": result.segments,
    }
    for kind, listed in kinds.items():
        if listed:
            tables[f"Precision and recall, by {kind}"] = details(listed, kind, result)
            tables[f"Rows and labels, by {kind}"] = coverage(listed, kind)
    page = render(
        "audit.html",
        title=f"Was the forecast for {result.model} right?",
        summary=summarise(result),
        sections=sections(result),
        result=result,
        details=tables,
        plots=plots,
    )
    return report_files(page, plots)


def audit_summary(result: AuditResult) -> str:
    link = markdown.report_link(result.run_url)
    return markdown.report(summarise(result), sections(result), result.warnings, link)


def _by_period(review: Review, figure: str, name: str, suffix: str) -> Plot:
    axes, outcomes = new_axes("", name), review.periods.values()
    expected, realised = (
        np.array([getattr(outcome, column) for outcome in outcomes], float)
        for column in (f"expected_{figure}", figure)
    )
    low, high = np.array([each.intervals.get(figure, (np.nan, np.nan)) for each in outcomes]).T
    at = np.arange(len(outcomes))
    axes.bar(at, high - low, 0.6, low, color=BLUE, alpha=0.18, label="Usual range")
    axes.plot(at, expected, "_-", color=BLUE, label="Expected")
    axes.plot(at, realised, "o", color=ORANGE, markersize=5, label="Outcome")
    axes.set(ylim=(0, 1.02), xlim=(-0.7, len(at) - 0.3))
    name_ticks(axes, [*review.periods])
    caption = "Chance puts one period in ten outside its usual range; an alarm needs far more."
    return Plot(f"{figure}_by_period", f"{name}{suffix} by period", caption, to_png(axes))
