"""A run's figures in the sentences and tables that the terminal, Prefect and the report share."""

from fbetacut.core.figures import Estimate, Figures, Measured, Rates
from fbetacut.reports.wording import decimal, f_name, percent

METHODS = {
    "test": "on the test set",
    "out_of_fold": "out of fold",
    "forward_in_time": "forward in time",
    "whole_groups": "on held-out groups",
}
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


def threshold_sentence(figures: Figures) -> str:
    sentence = f"Flag a row when its score is above {decimal(figures.threshold.value)}."
    if rows := figures.pool_rows:
        flagged = figures.pool_flagged
        sentence += f" That is {flagged:,} of {rows:,} pool rows ({percent(flagged / rows)})."
    return f"{sentence} {_limit_sentence(figures)}".strip()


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
    return f"Expected on {rows}, without labels: {expected}.\n{assumption_sentence(figures)}"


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


def by_round(figures: Figures) -> list[list[str]]:
    points = figures.rounds.points if figures.rounds else []
    return [["Up to round", "Labels", f"Expected {f_name(figures.beta)}"]] + [
        [str(each.round or "none"), f"{each.labels:,}", decimal(each.fscore)] for each in points
    ]


def span(estimate: Estimate) -> str:
    return " to ".join(map(decimal, estimate.interval)) if estimate.interval else "undefined"


def intervals(figures: Figures) -> list[list[str]]:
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


def comparison(figures: Figures, measured: Measured) -> list[list[str]]:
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
