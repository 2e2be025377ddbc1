"""An audit in words, tables and plots, for the terminal, Prefect and the report alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fbetacut.core.audit.outcome import TOP, Outcome
from fbetacut.core.audit.review import Miss, Review
from fbetacut.reports import markdown
from fbetacut.reports.html import render, report_files
from fbetacut.reports.plot_style import BLUE, ORANGE, Plot, name_ticks, new_axes, to_png
from fbetacut.reports.terminal import console, table
from fbetacut.reports.train_plots import reliability_plot
from fbetacut.reports.wording import decimal, f_name, percent
from fbetacut.schemas.results.audit import AuditResult

_SHOWN_PERIODS = 12
_SHOWN_DOUBT = 0.02


def alarm_sentence(misses: Sequence[Miss], beta: float, weighted: bool) -> str:
    def told(miss: Miss) -> str:
        bound = ("at most " if miss.realised < miss.low else "at least ") * miss.is_bound
        return (
            f"{figure_name(miss.figure, beta, weighted)} was {bound}{decimal(miss.realised)}, not "
            f"{decimal(miss.expected)} (chance explains {miss.low:.3f} to {miss.high:.3f})"
        )

    first, last = misses[0].first_period, misses[0].last_period
    when = f"in {last}" if first == last else f"from {first} to {last}"
    return f"Alarm: the forecast failed {when}: {'; '.join(map(told, misses))}."


def verdict(review: Review, misses: Sequence[Miss], beta: float, weighted: bool) -> str:
    latest, sentences = review.judged, []
    is_any_unknown = bool(latest.labeled and latest.unknown)
    if misses:
        sentences.append(alarm_sentence(misses, beta, weighted))
    elif is_any_unknown:
        fitting = [name for name in latest.intervals if name not in latest.unknown]
        sentences += [
            f"{_listed([name], beta)} is within what chance explains." for name in fitting
        ]
    elif any(outcome.intervals for outcome in (latest, *review.periods.values())):
        sentences.append("No alarm: the latest outcomes are within what chance explains.")
    else:
        sentences.append("Nothing to judge yet: no alert or positive has a mature label.")
    if is_any_unknown:
        reason = max(latest.unknown.values(), key=len)  # F's reason includes precision's
        names = _listed([*latest.unknown], beta)
        sentences.append(f"{names} could not be judged in {review.latest}: {reason}.")
    return " ".join(sentences + ["All figures are weighted."] * weighted)


def sample_sentence(overall: Outcome, beta: float, more: int | None, alarm: bool) -> str:
    if not overall.drawn or overall.fscore_interval is None:
        return ""
    low, high = map(decimal, overall.fscore_interval)
    sentence = (
        f"From {overall.drawn:,} drawn labels, {f_name(beta)} on {overall.drawn_from:,} decisions "
        f"is {decimal(overall.fscore)} (90% interval {low} to {high}); "
        f"{decimal(overall.expected_fscore)} was expected."
    )
    if more is None:
        is_lower = overall.fscore_interval[1] < (overall.expected_fscore or 0) and not alarm
        return sentence + " That is lower, but the forecast was itself this unsure." * is_lower
    return (
        f"{sentence} Whether it falls short is still open: about {more:,} more labels from "
        "`select --purpose measure` would settle that."
    )


def figure_name(figure: str, beta: float, weighted: bool = False) -> str:
    names = {"fscore": f_name(beta), TOP: "precision of the highest flags"}
    return "weighted " * weighted + names.get(figure, figure)


def outcomes(rows: Sequence[Mapping[str, Any]], kind: str, result: AuditResult) -> list[list[str]]:
    """A header, then the F-score and the counts behind it."""
    f = figure_name("fscore", result.beta, result.weighted)
    header = [kind.capitalize(), "Rows", "Flagged", "Labeled", f"Expected {f}", "90% interval"]
    header.append(_capital(f))
    return [header] + [
        [
            str(row[kind]),
            *(f"{row[name]:,}" for name in ("rows", "flagged", "labeled")),
            decimal(row["expected_fscore"]),
            " to ".join(map(decimal, row["intervals"].get("fscore", ()))),
            _realised(row, "fscore"),
        ]
        for row in rows
    ]


def details(rows: Sequence[Mapping[str, Any]], kind: str) -> list[list[str]]:
    """A header, then precision, recall, calibration and the labels' coverage."""
    header = [kind.capitalize(), "Expected precision", "Precision", "Expected recall", "Recall"]
    header += ["Mean score", "Positive", "Flagged rows labeled", "Other rows labeled"]
    return [header] + [
        [
            str(row[kind]),
            decimal(row["expected_precision"]),
            _realised(row, "precision"),
            decimal(row["expected_recall"]),
            _realised(row, "recall"),
            percent(row["mean_score"]),
            *(
                "" if row[name] is None else percent(row[name])
                for name in ("positive_rate", "flagged_coverage", "unflagged_coverage")
            ),
        ]
        for row in rows
    ]


def top_sentence(row: Mapping[str, Any]) -> str:
    if row[TOP] is None:
        return ""
    return (
        f"The {row['top_flags']:,} flags with labels are each day's highest. Their precision is "
        f"{decimal(row[TOP])} (expected {decimal(row['expected_top_precision'])})."
    )


def show_audit(result: AuditResult) -> None:
    out, overall = console(), result.overall
    tables = {"period": result.periods[-_SHOWN_PERIODS:], "segment": result.segments}
    for kind, rows in tables.items():
        if rows:
            out.print(table(outcomes(rows, kind, result), numbers_from=1), soft_wrap=False)
    out.print(
        f"In all: precision {_realised(overall, 'precision')} (expected "
        f"{decimal(overall['expected_precision'])}), recall {_realised(overall, 'recall')} "
        f"(expected {decimal(overall['expected_recall'])})."
    )
    if top := top_sentence(overall):
        out.print(top)
    out.print(result.verdict, style="yellow" if result.alarm or result.not_judged else "green")
    out.print(f"\nReport: {result.report}")
    if result.retraining:
        out.print(f"Retraining has started, as flow run {result.retraining}.")
    elif result.alarm:
        out.print("Next:   retrain on the latest labels, with fbetacut train")


def _realised(row: Mapping[str, Any], name: str) -> str:
    if row[name] is not None:
        low, high = row.get(f"{name}_interval") or (0, 0)
        is_rough = high - low >= _SHOWN_DOUBT
        return f"{row[name]:.2f}±{(high - low) / 2:.2f}" if is_rough else decimal(row[name])
    if row["waiting"] == row["rows"]:
        return "waiting"
    if name in row["bounds"]:
        return " to ".join(map(decimal, row["bounds"][name]))
    return "unknown" if name in row["unknown"] else "undefined"


def _listed(figures: Sequence[str], beta: float) -> str:
    *others, last = (figure_name(figure, beta) for figure in figures)
    return _capital(f"{', '.join(others)} and {last}" if others else last)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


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
    page = render(
        "audit.html",
        title=title,
        result=result,
        tables={"details": details, "outcomes": outcomes, "top_sentence": top_sentence},
        plots=plots,
    )
    return report_files(page, plots)


def audit_summary(result: AuditResult) -> str:
    rows = outcomes(result.periods, "period", result)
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
