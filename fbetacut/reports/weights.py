"""What a rule does with the rows' weights, in sentences."""

from fbetacut.core.figures import Figures
from fbetacut.reports.wording import decimal

BY_WEIGHT = "those that add most by score and weight"


def caught_sentence(caught: float | None, missed: float | None) -> str:
    if caught is None or missed is None or not caught + missed:
        return ""
    return (
        f"Of the weight that the positives hold, expect {amount(caught)} to be caught and "
        f"{amount(missed)} to be missed."
    )


def pool_caught_sentence(figures: Figures) -> str:
    return caught_sentence(figures.weight.caught, figures.weight.missed) if figures.weight else ""


def goes_by_weight(figures: Figures) -> bool:
    return figures.limits is not None and figures.limits.least_gain is not None


def rule_sentence(figures: Figures) -> str:
    if not (limits := figures.limits) or limits.least_gain is None:
        return ""
    return (
        f"A row is flagged when weight × (score − {decimal(limits.gain_theta)}) is above "
        f"{amount(limits.least_gain)}. A row without a weight needs a score above "
        f"{decimal(figures.threshold.value)}."
    )


def amount(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"
