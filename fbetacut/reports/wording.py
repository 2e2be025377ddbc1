"""The words and the comparison table that the terminal, Prefect and the HTML report share."""

from collections.abc import Mapping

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
    return sentence


def forecast_sentence(metrics: Mapping[str, float]) -> str:
    low, high = (decimal(metrics[f"expected_fscore_{end}"]) for end in ("low", "high"))
    expected = f"{f_name(metrics['beta'])} {decimal(metrics['expected_fscore'])}"
    return f"Expected on the pool, without labels: {expected} (90% interval {low} to {high})."


def comparison_title(metrics: Mapping[str, float], method: str) -> str:
    return f"Measured {METHODS[method]}, {metrics['evaluated_rows']:,.0f} rows"


def comparison(metrics: Mapping[str, float]) -> list[list[str]]:
    """A header, our rule, then the baselines on the same rows."""
    rows = [["Rule", f_name(metrics["beta"]), "Precision", "Recall", "Flagged"]]
    for suffix, rule in _RULES.items():
        shares = (metrics.get(name + suffix) for name in ("precision", "recall", "flagged_share"))
        rows.append([rule, decimal(metrics.get(f"fscore{suffix}")), *map(percent, shares)])
    return rows
