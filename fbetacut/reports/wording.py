"""The words and the comparison table that the terminal, Prefect and the HTML report share."""

from collections.abc import Mapping

from fbetacut.core.threshold.solver import stands_alone

METHODS = {
    "test": "on the test set",
    "out_of_fold": "out of fold",
    "forward_in_time": "forward in time",
    "whole_groups": "on held-out groups",
}
_RULES = {
    "": "fbetacut's threshold",
    "_cut_at_half": "Cut at 0.5",
    "_tuned_cut": "Cut tuned on labels",
    "_flag_everyone": "Flag everyone",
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
_ESTIMATES = {
    "threshold": "Threshold",
    "expected_fscore": "Expected {f}",
    "expected_precision": "Expected precision",
    "expected_recall": "Expected recall",
    "fscore": "Measured {f}",
    "precision": "Measured precision",
    "recall": "Measured recall",
}


def f_name(beta: float) -> str:
    return f"F{beta:g}"


def decimal(value: float | None) -> str:
    """Three decimals, or three digits of a value too small for them."""
    if value is None:
        return "undefined"
    return f"{value:.3g}" if 0 < value < 0.01 else f"{value:.3f}"


def percent(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"


def threshold_sentence(metrics: Mapping[str, float]) -> str:
    sentence = f"Flag a row when its score is above {decimal(metrics['threshold'])}."
    if rows := metrics["pool_rows"]:
        flagged = metrics["pool_flagged"]
        sentence += f" That is {flagged:,.0f} of {rows:,.0f} pool rows ({percent(flagged / rows)})."
    return f"{sentence} {limit_sentence(metrics)}".strip()


def limit_sentence(metrics: Mapping[str, float]) -> str:
    if "limit_cost" not in metrics:
        return ""
    binding = next(name for name in metrics if name.startswith("limited_by_"))
    if (limit := binding.removeprefix("limited_by_")) == "nothing":
        return "No limit binds."
    return (
        f"limits.{limit} binds: it moves the threshold from {decimal(metrics['free_threshold'])}, "
        f"and costs {metrics['limit_cost']:.3f} of expected {f_name(metrics['beta'])}."
    )


def forecast_subject(metrics: Mapping[str, float]) -> str:
    is_pool = stands_alone(metrics["pool_rows"], metrics["top_up_rows"])
    return "the pool" if is_pool else "rows like the labeled ones"


def forecast_sentence(metrics: Mapping[str, float]) -> str:
    expected = f"{f_name(metrics['beta'])} {decimal(metrics['expected_fscore'])}"
    rows, bounds = forecast_subject(metrics), span(metrics, "expected_fscore")
    sentence = f"Expected on {rows}, without labels: {expected} (90% interval {bounds})."
    return f"{sentence}\n{assumption_sentence(metrics)}"


def assumption_sentence(metrics: Mapping[str, float]) -> str:
    basis = next(name for name in _ASSUMPTIONS if f"calibrated_on_{name}" in metrics)
    assumption = _ASSUMPTIONS[basis].format(rate=percent(metrics.get("class_rate")))
    weighted = " It is weighted: each row counts by its weight." * ("expected_weighted" in metrics)
    return f"The forecast assumes {assumption}.{weighted}"


def span(metrics: Mapping[str, float], name: str) -> str:
    if f"{name}_low" not in metrics:
        return "undefined"
    return f"{decimal(metrics[f'{name}_low'])} to {decimal(metrics[f'{name}_high'])}"


def intervals(metrics: Mapping[str, float]) -> list[list[str]]:
    """A header, then each estimate that the run has."""
    return [["Figure", "Estimate", "90% interval"]] + [
        [label.format(f=f_name(metrics["beta"])), decimal(metrics[name]), span(metrics, name)]
        for name, label in _ESTIMATES.items()
        if name in metrics
    ]


def more_labels_sentence(metrics: Mapping[str, float]) -> str:
    gain, low, high = (metrics[f"doubling_gain{end}"] for end in ("", "_low", "_high"))
    verdict = "More labels are likely to help." if low > 0 else "That is no clear gain."
    return (
        f"The last doubling of labels changed {f_name(metrics['beta'])} by {gain:+.3f} "
        f"(90% interval {low:+.3f} to {high:+.3f}). {verdict}"
    )


def comparison_title(metrics: Mapping[str, float], method: str) -> str:
    title = f"Measured {METHODS[method]}, {metrics['evaluated_rows']:,.0f} rows"
    if "effective_rows" in metrics:
        return f"{title}, weighted to be like the pool (worth {metrics['effective_rows']:,.0f})"
    return f"{title}, weighted by the weight column" if "measured_weighted" in metrics else title


def comparison(metrics: Mapping[str, float]) -> list[list[str]]:
    """A header, our rule, then the baselines on the same rows."""
    rows = [["Rule", f_name(metrics["beta"]), "Precision", "Recall", "Flagged"]]
    for suffix, rule in _RULES.items():
        shares = (metrics.get(name + suffix) for name in ("precision", "recall", "flagged_share"))
        rule += ", no limits" if suffix and "limit_cost" in metrics else ""
        rows.append([rule, decimal(metrics.get(f"fscore{suffix}")), *map(percent, shares)])
    return rows
