"""The statistics of a training or rethreshold run, which follow its summary."""

from fbetacut.core.figures import Figures, Measured, Rates
from fbetacut.reports.own_scores import learner_section
from fbetacut.reports.segments import segment_sections
from fbetacut.reports.summary import Rows, Section
from fbetacut.reports.train_wording import METHODS, TOLD_BY_THE_GATE
from fbetacut.reports.weights import rule_sentence
from fbetacut.reports.wording import decimal, f_name, percent, span
from fbetacut.schemas.results.commands import RunResult

_INTERVALS = (
    "Expected figures come from the scores alone, and measured ones from labeled rows that the "
    "model had not seen. An interval is made to hold the true figure nine times in ten."
)
_WORTH_A_ROUND, _ROUNDS_TO_STOP = 0.005, 3
_BASELINES = {
    "cut_at_half": "Cut at 0.5",
    "tuned_cut": "Cut tuned on labels",
    "flag_everyone": "Flag everyone",
}
_ASSUMPTIONS = {
    "all_labels": "that rows which look alike go on having the outcomes that they had in the "
    "labeled data",
    "recent_labels": "that rows which look alike go on having the outcomes that they had in the "
    "latest labeled data",
    "known_rate": "that {rate} of the pool is positive, as stated, and that each class looks as "
    "it did in the labeled data",
    "estimated_rate": "that each class looks as it did in the labeled data and only the share of "
    "positives has moved, to an estimated {rate}; the intervals leave out that estimate's error",
    "nothing": "that the uncalibrated scores are true probabilities, which they seldom are",
}


def sections(result: RunResult) -> list[Section]:
    """One with nothing to say is left out."""
    figures = result.figures
    every = [
        Section("The gate", ["" if result.verdict in TOLD_BY_THE_GATE else result.grounds]),
        Section("Limits", [_limit_sentence(figures), rule_sentence(figures)]),
        Section("The forecast", [forecast_sentence(figures), assumption_sentence(figures)]),
        _measured(figures),
        learner_section(figures),
        *segment_sections(figures),
        Section("Would more labels help?", [rounds_sentence(figures)]),
        Section("By round", table=by_round(figures), page_only=True),
        Section("How sure this is", [_INTERVALS], intervals(figures), page_only=True),
    ]
    return [section for section in every if section.paragraphs or section.table]


def _measured(figures: Figures) -> Section:
    if measured := figures.measured:
        return Section(comparison_title(measured), table=comparison(figures, measured), ours=1)
    return Section("Not measured", [figures.not_measured or ""])


def _limit_sentence(figures: Figures) -> str:
    if (limits := figures.limits) is None:
        return ""
    if limits.binding is None:
        return "No limit binds."
    return (
        f"limits.{limits.binding} binds: it moves the threshold from "
        f"{decimal(limits.free_threshold)}, and costs {limits.cost:.3f} of expected "
        f"{f_name(figures.beta)}."
    )


def forecast_subject(figures: Figures) -> str:
    return "the pool" if figures.is_for_pool else "rows like the labeled ones"


def forecast_sentence(figures: Figures) -> str:
    fscore, rows = figures.expected.fscore, forecast_subject(figures)
    expected = f"{f_name(figures.beta)} {decimal(fscore.value)} (90% interval {span(fscore)})"
    return f"Expected on {rows}, without labels: {expected}."


def assumption_sentence(figures: Figures) -> str:
    assumption = _ASSUMPTIONS[figures.calibrated_on].format(rate=percent(figures.class_rate))
    weighted = " It is weighted: each row counts by its weight." * figures.is_weighted
    return f"The forecast assumes {assumption}.{weighted}"


def rounds_sentence(figures: Figures) -> str:
    if (rounds := figures.rounds) is None:
        return ""
    *_, before, last = rounds.points
    sentence = (
        f"The last {last.labels - before.labels:,} labels changed {f_name(figures.beta)} by "
        f"{last.fscore - before.fscore:+.3f}, and the next 100 are likely to add about "
        f"{rounds.next_gain:.3f}."
    )
    if rounds.next_gain >= _WORTH_A_ROUND:
        return f"{sentence} Another round is worth it."
    if len(rounds.points) < _ROUNDS_TO_STOP:
        return f"{sentence} One round says little: label another before you stop."
    return (
        f"{sentence} You can stop here, and measure the live model with select --purpose measure."
    )


def by_round(figures: Figures) -> Rows:
    points = figures.rounds.points if figures.rounds else []
    return [["Up to round", "Labels", f"Expected {f_name(figures.beta)}"]] + [
        [str(each.round or "none"), f"{each.labels:,}", decimal(each.fscore)] for each in points
    ]


def intervals(figures: Figures) -> Rows:
    """A header, then each estimate that the run has."""
    estimates = {"Threshold": figures.threshold}
    measured = figures.measured.rates if figures.measured else None
    for kind, rates in (("Expected", figures.expected), ("Measured", measured)):
        if rates:
            estimates[f"{kind} {f_name(figures.beta)}"] = rates.fscore
            estimates[f"{kind} precision"] = rates.precision
            estimates[f"{kind} recall"] = rates.recall
    return [["Figure", "Estimate", "90% interval"]] + [
        [label, decimal(estimate.value), span(estimate)]
        for label, estimate in estimates.items()
        if estimate.value is not None
    ]


def comparison_title(measured: Measured) -> str:
    title = f"Measured {METHODS[measured.method]}, {measured.rows:,} rows"
    if measured.effective_rows is not None:
        return f"{title}, weighted to be like the pool (worth {measured.effective_rows:,})"
    return f"{title}, weighted by the weight column" if measured.is_weighted else title


def comparison(figures: Figures, measured: Measured) -> Rows:
    """A header, our rule, then the baselines on the same rows."""

    def row(rule: str, rates: Rates) -> list[str]:
        shares = rates.precision.value, rates.recall.value, rates.flagged_share
        return [rule, decimal(rates.fscore.value), *map(percent, shares)]

    unlimited = ", no limits" if figures.limits else ""
    return [
        ["Rule", f_name(figures.beta), "Precision", "Recall", "Flagged"],
        row("fbetacut's threshold", measured.rates),
        *(row(rule + unlimited, measured.baselines[name]) for name, rule in _BASELINES.items()),
    ]
