"""An audit in words and tables, for the terminal, Prefect and the report alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from fbetacut.core.audit.review import Miss, Review
from fbetacut.reports.terminal import console, table
from fbetacut.reports.wording import decimal, f_name, percent
from fbetacut.schemas.audit import AuditResult

_SHOWN_PERIODS = 12


def alarm_sentence(misses: Sequence[Miss], beta: float) -> str:
    first, last = misses[0].first_period, misses[0].last_period
    figures = (
        f"{f_name(beta) if miss.figure == 'fscore' else miss.figure} was {decimal(miss.realised)}, "
        f"not {decimal(miss.expected)} (chance explains {miss.low:.3f} to {miss.high:.3f})"
        for miss in misses
    )
    when = f"in {last}" if first == last else f"from {first} to {last}"
    return f"Alarm: the forecast failed {when}: {'; '.join(figures)}."


def verdict(review: Review, misses: Sequence[Miss], beta: float) -> str:
    if misses:
        return alarm_sentence(misses, beta)
    if not any(outcome.intervals for outcome in review.periods.values()):
        return "No alarm, and nothing to judge yet: no alert or positive has a mature label."
    return "No alarm: the latest outcomes are within what chance explains."


def outcomes(rows: Sequence[Mapping[str, Any]], kind: str, beta: float) -> list[list[str]]:
    """A header, then the F-score and the counts behind it."""
    f = f_name(beta)
    header = [kind.capitalize(), "Rows", "Flagged", "Labeled", f"Expected {f}", "90% interval", f]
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


def show_audit(result: AuditResult) -> None:
    out, overall = console(), result.overall
    tables = {"period": result.periods[-_SHOWN_PERIODS:], "segment": result.segments}
    for kind, rows in tables.items():
        if rows:
            out.print(table(outcomes(rows, kind, result.beta), numbers_from=1), soft_wrap=False)
    out.print(
        f"In all: precision {_realised(overall, 'precision')} (expected "
        f"{decimal(overall['expected_precision'])}), recall {_realised(overall, 'recall')} "
        f"(expected {decimal(overall['expected_recall'])})."
    )
    out.print(result.verdict, style="yellow" if result.alarm else "green")
    out.print(f"\nReport: {result.report}")
    if result.retraining:
        out.print(f"Retraining has started, as flow run {result.retraining}.")
    elif result.alarm:
        out.print("Next:   retrain on the latest labels, with fbetacut train")


def _realised(row: Mapping[str, Any], name: str) -> str:
    if row[name] is not None:
        return decimal(row[name])
    if row["waiting"] == row["rows"]:
        return "waiting"
    return "unknown" if row["positive_rate"] is None else "undefined"
