"""How every report writes its numbers, and explains the F-score."""

import datetime as dt

from fbetacut.core.figures import Estimate
from fbetacut.schemas.results.commands import VersionRule


def f_name(beta: float) -> str:
    return f"F{beta:g}"


def f_meaning(beta: float) -> str:
    """For after precision and recall have been explained."""
    weighing = ""
    if beta != 1:
        more, less = ("recall", "precision") if beta > 1 else ("precision", "recall")
        weighing = f", with {more} counting {max(beta, 1 / beta):.3g} times as much as {less}"
    return f"{f_name(beta)} joins the two in one number, from 0 to a perfect 1{weighing}."


def terms(beta: float) -> str:
    """For a report whose counts do not explain them."""
    return (
        "Precision is the share of the alerts that are right, and recall the share of the "
        f"positives that are found. {f_meaning(beta)}"
    )


def decimal(value: float | None) -> str:
    """Three decimals, or three digits of a value too small for them."""
    if value is None:
        return "undefined"
    return f"{value:.3g}" if 0 < value < 0.01 else f"{value:.3f}"


def percent(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"


def span(estimate: Estimate) -> str:
    return " to ".join(map(decimal, estimate.interval)) if estimate.interval else "undefined"


def minute(time: dt.datetime) -> str:
    return f"{time.astimezone(dt.UTC):%Y-%m-%d %H:%M}"


def change_sentence(before: VersionRule | None, after: VersionRule | None) -> str:
    """What people will notice of a new version, however alike the two measure."""
    if before is None or after is None:
        return ""

    def move(old: str, new: str) -> str:
        return f"stays {new}" if old == new else f"goes from {old} to {new}"

    if before.flagged is not None and after.flagged is not None:
        alerts = (
            f"the number of alerts on this pool {move(f'{before.flagged:,}', f'{after.flagged:,}')}"
        )
        if before.flagged and abs(growth := after.flagged / before.flagged - 1) >= 0.005:
            alerts += f" ({growth:+.0%})"
    else:
        shares = move(percent(before.flagged_share), percent(after.flagged_share))
        alerts = f"the share of rows flagged, each on its own pool, {shares}"
    return (
        f"From version {before.version} to this one, β (the weight of recall) "
        f"{move(f'{before.beta:g}', f'{after.beta:g}')}, the threshold "
        f"{move(decimal(before.threshold), decimal(after.threshold))}, and {alerts}."
    )
