"""What a backtest recommends, in plain words and as settings."""

from collections import Counter
from collections.abc import Mapping

import yaml

from fbetacut.core.backtest.standings import Standing
from fbetacut.core.base.findings import Finding, counted, listed
from fbetacut.reports.wording import f_name
from fbetacut.schemas.settings import BacktestSettings

POLICIES = {
    "default": "The job as configured: retrain, solve θ̂ on the period's rows, pass the gate",
    "no_gate": "The same, with every model going live",
    "all_labels": "The job, calibrated on all labels",
    "recent_labels": "The job, calibrated on the latest labels",
    "prior_correction": "The job, with the class rate estimated on the period's rows",
    "no_prior_correction": "The job, without estimating the class rate",
    "frozen": "The first model and its cut, never changed",
    "new_threshold": "The first model, with θ̂ solved on each period's rows",
    "tuned_out_of_fold": "Retrain, and tune the cut on all out-of-fold labels",
    "tuned_latest": "Retrain, and tune the cut on the latest labeled period",
    "flag_everyone": "Flag everyone",
    "hindsight": "A ceiling: the best cut of these models, chosen on the period's own labels",
}
_LEARNING: dict[str, dict[str, object]] = {
    "all_labels": {"calibrate_on": "all"},
    "recent_labels": {"calibrate_on": "recent"},
    "prior_correction": {"prior_correction": True, "class_rate": None},
    "no_prior_correction": {"prior_correction": False},
}
_ADVICE = {
    "no_gate": "Let the gate promote when unsure, and look at each refusal.",
    "frozen": "Retraining did harm: train once, and look for a fault in the newer labels.",
    "new_threshold": "Retraining did harm: train once, and schedule rethreshold alone.",
    "tuned_out_of_fold": "No setting tunes the cut on labels; calibrating on all comes nearest.",
    "tuned_latest": "No setting tunes the cut on labels; calibrating on the latest comes nearest.",
    "flag_everyone": "The models do not help on this history. Look for better features.",
}
_NEAREST = {"tuned_out_of_fold": "all_labels", "tuned_latest": "recent_labels"}


def recommendation(policies: Mapping[str, Standing], best: str | None, beta: float) -> str:
    periods = policies["default"].periods
    if all(result.threshold is None for result in periods):
        causes = {result.verdict for result in periods}
        advice = "No model was shown to beat that; look for better features, or more labels."
        if causes & {"unmet_limit", "under_floor"}:
            advice = "Its limits cannot be met on this history: relax them."
        if best is None:
            advice += " No policy is clearly better."
        return (
            "The job would never have had a champion, so it counts as flagging everyone "
            f"({f_name(beta)} {policies['default'].fscore:.3f}). {advice}"
        )
    rivals = ("frozen", "tuned_out_of_fold", "flag_everyone")
    frozen, tuned, everyone = (f"{policies[name].fscore:.3f}" for name in rivals)
    helped = (
        f"The job would have reached a mean {f_name(beta)} of {policies['default'].fscore:.3f}, "
        f"against {frozen} for a frozen model, {tuned} for retraining with a cut tuned on labels "
        f"and {everyone} for flagging everyone."
    )
    if best is None:
        return f"{helped} No policy is clearly better than the job as configured: keep it."
    advice = _ADVICE.get(best, "Switch to it.")
    return f"{helped} The policy {best} is clearly better, by {policies[best].gain:.3f}. {advice}"


def settings_to_paste(best: str | None, settings: BacktestSettings) -> str:
    """The sections that the backtest varied, whole, so that pasting them loses nothing."""
    learning = settings.learning.model_dump(mode="json", exclude_defaults=True)
    learning |= {"calibrate_on": settings.learning.calibrate_on}
    if best is not None:
        learning |= _LEARNING.get(_NEAREST.get(best, best), {})
    job: dict[str, object] = {}
    job["learning"] = {name: value for name, value in learning.items() if value is not None}
    if best == "no_gate":
        job["gate"] = settings.gate.model_dump() | {"when_unsure": "promote"}
    if best in ("frozen", "new_threshold"):
        job["schedule"] = None
    if best == "new_threshold":
        job["rethreshold"] = {"schedule": "0 5 * * *"}
    return yaml.safe_dump(job, sort_keys=False, allow_unicode=True)


def remarks(policies: Mapping[str, Standing]) -> list[Finding]:
    periods, found = policies["default"].periods, []
    if idle := [result for result in periods if result.threshold is None]:
        causes = listed(f"{cause} {n}" for cause, n in Counter(r.verdict for r in idle).items())
        found.append(
            f"In {len(idle)} of {counted(len(periods), 'period')} the default had no champion "
            f"({causes}), and counts as flagging everyone."
        )
    if empty := sum(result.fscore is None for result in periods):
        found.append(f"Left out of the means, for want of a positive: {counted(empty, 'period')}.")
    return [Finding("warning", message) for message in found]
