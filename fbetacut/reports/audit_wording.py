"""The answer of an audit: what became of the alerts, whether that was forecast, and what to do."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from fbetacut.core.audit.outcome import TOP
from fbetacut.core.base.findings import counted
from fbetacut.reports.summary import Step, Summary, Tone
from fbetacut.reports.wording import decimal, f_meaning, f_name, terms
from fbetacut.schemas.results.audit import AuditResult

Row = Mapping[str, Any]

_MEASURE = "TABLE --purpose measure --count {count} --out sheet.csv"
_FIRST_SAMPLE = 200


def summarise(result: AuditResult) -> Summary:
    tone, headline = _headline(result)
    judged, beta = result.judged, result.beta
    lines = [terms(beta)]
    if judged["labeled"]:
        has_both = None not in (judged["precision"], judged["recall"])
        lines = [
            _alerts_sentence(judged, result.weighted),
            _positives_sentence(judged, result.weighted),
            f"{f_meaning(beta) if has_both else terms(beta)} {_fscore_sentence(result)}".strip(),
            _bounds_sentence(result),
            _top_sentence(judged),
            _unjudged_sentence(result),
        ]
    lines.append(_sample_sentence(result))
    return Summary(tone, headline, lines, _steps(result))


def figure_name(figure: str, beta: float, weighted: bool = False) -> str:
    names = {"fscore": f_name(beta), TOP: "precision of the highest flags"}
    return "weighted " * weighted + names.get(figure, figure)


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


def is_counted(row: Row, figure: str) -> bool:
    """Whether the plain counts give the figure. With weights or a sample they do not."""
    whole = row["labeled_flags"] if figure == "precision" else row["right_flags"] + row["missed"]
    if row[figure] is None or not whole or row["drawn"]:
        return False
    return math.isclose(row["right_flags"] / whole, row[figure], abs_tol=1e-9)


def _headline(result: AuditResult) -> tuple[Tone, str]:
    model, when = result.model, _when(result)
    if result.misses:
        telling = [miss for miss in result.misses if miss.figure == "fscore"] or result.misses
        sides = {"worse" if miss.realised < miss.low else "better" for miss in telling}
        how = f"did {sides.pop()} than" if len(sides) == 1 else "did not do as"
        return "alarm", f"Alarm: {model} {how} forecast {when}."
    if result.judged["labeled"] and result.not_judged:
        return "attention", f"The labels cannot tell whether {model} did as forecast {when}."
    if not any(row["intervals"] for row in (result.judged, *result.periods)):
        return "attention", "Nothing to judge yet: no alert or positive has a mature label."
    if result.labels_to_settle:
        return "attention", f"No alarm yet, but the model {model} may fall short of its forecast."
    return "good", f"No alarm: {model} did as forecast {when}, as far as chance lets one tell."


def _when(result: AuditResult) -> str:
    first, last = result.judged["first_period"], result.judged["last_period"]
    return f"in {last}" if first == last else f"from {first} to {last}"


def _alerts_sentence(row: Row, weighted: bool) -> str:
    right, flags, precision = row["right_flags"], row["labeled_flags"], row["precision"]
    if not flags:
        return "No alert has a label." if row["flagged"] else "No alert was raised."
    noun = "alert" if flags == row["flagged"] else "labeled alert"
    counts = f"{right:,} of {counted(flags, noun)} {'was' if right == 1 else 'were'} right"
    if precision is None:
        return f"{counts}."
    shares = _shares(row, "precision")
    if weighted:
        return f"{counts}. By weight, {precision:.0%} of what was flagged was right {shares}."
    if is_counted(row, "precision"):
        return f"{counts} {shares}."
    return f"About {100 * precision:.0f} of every 100 alerts were right {shares}."


def _positives_sentence(row: Row, weighted: bool) -> str:
    if (recall := row["recall"]) is None:
        return ""
    right, missed, shares = row["right_flags"], row["missed"], _shares(row, "recall")
    if weighted:
        return f"By weight, {1 - recall:.0%} of all that was positive was missed {shares}."
    if is_counted(row, "recall"):
        return (
            f"{missed:,} of {counted(right + missed, 'positive')} "
            f"{'was' if missed == 1 else 'were'} missed, and {right:,} found {shares}."
        )
    found = round(100 * recall)
    return f"About {100 - found} of every 100 positives were missed, and {found} found {shares}."


def _shares(row: Row, figure: str) -> str:
    expected = row[f"expected_{figure}"]
    against = "" if expected is None else f", where {expected:.0%} was expected"
    return f"({figure} {row[figure]:.0%}{against})"


def _fscore_sentence(result: AuditResult) -> str:
    row = result.judged
    if row["fscore"] is None or row["expected_fscore"] is None:
        return ""
    about = "about " * bool(row["drawn"])
    return f"It was {about}{row['fscore']:.2f}, where {row['expected_fscore']:.2f} was expected."


def _bounds_sentence(result: AuditResult) -> str:
    told = [
        f"{figure_name(miss.figure, result.beta)} was at "
        f"{'most' if miss.realised < miss.low else 'least'} {miss.realised:.2f}, where "
        f"{miss.expected:.2f} was expected"
        for miss in result.misses
        if miss.is_bound
    ]
    return f"Whatever the missing labels are, {'; '.join(told)}." if told else ""


def _top_sentence(row: Row) -> str:
    if row[TOP] is None:
        return ""
    return (
        f"The {row['top_flags']:,} alerts with labels are each day's highest. Of those, "
        f"{row[TOP]:.0%} were right, where {row['expected_top_precision']:.0%} was expected."
    )


def _unjudged_sentence(result: AuditResult) -> str:
    if not (unknown := result.not_judged):
        return ""
    fitting = [] if result.alarm else [n for n in result.judged["intervals"] if n not in unknown]
    sentences = [
        f"{_listed([name], result.beta)} is within what chance explains." for name in fitting
    ]
    reason = max(unknown.values(), key=len)  # F's reason includes precision's
    latest = max(row["period"] for row in result.periods if row["labeled"])
    names = _listed([*unknown], result.beta)
    return " ".join([*sentences, f"{names} could not be judged in {latest}: {reason}."])


def _sample_sentence(result: AuditResult) -> str:
    row = result.overall
    if not row["drawn"] or (ends := row["fscore_interval"]) is None:
        return ""
    low, high = map(decimal, ends)
    is_lower = ends[1] < (row["expected_fscore"] or 0) and not result.alarm
    return (
        f"From {row['drawn']:,} drawn labels, {f_name(result.beta)} on {row['drawn_from']:,} "
        f"decisions is {decimal(row['fscore'])} (90% interval {low} to {high}); "
        f"{decimal(row['expected_fscore'])} was expected."
    ) + " That is lower, but the forecast was itself this unsure." * (
        is_lower and not result.labels_to_settle
    )


def _steps(result: AuditResult) -> list[Step]:
    model = result.model

    def measure(sentence: str, count: int) -> Step:
        return Step.run(sentence, model, "select", _MEASURE.format(count=count))

    if result.retraining:
        started = f"Retraining has started, as flow run {result.retraining}."
        return [Step(f"{started} See whether its version goes live.")]
    if result.alarm:
        command = "fbetacut train --config JOB.yaml"
        steps = [Step("Retrain on the latest labels.", command, f"train/{model}")]
        if len(result.versions) > 1:
            steps.append(
                Step.run("Or, if this began with a new version, go back.", model, "rollback")
            )
        return steps
    if more := result.labels_to_settle:
        return [measure(f"About {more:,} more labels would settle whether it falls short.", more)]
    if not result.judged["labeled"]:
        return [Step("Audit again when labels have arrived.")]
    if result.not_judged:
        return [measure("Label a fair sample of the decisions, and audit again.", _FIRST_SAMPLE)]
    return [Step("Nothing is needed. Audit again when more labels have arrived.")]


def _listed(figures: Sequence[str], beta: float) -> str:
    *others, last = (figure_name(figure, beta) for figure in figures)
    return capital(f"{', '.join(others)} and {last}" if others else last)
