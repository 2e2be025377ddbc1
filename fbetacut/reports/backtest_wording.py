"""The answer of a backtest: what the job would have done, and whether to change it."""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean

import yaml

from fbetacut.core.backtest.replay import LEARNING_CHANGES
from fbetacut.core.backtest.standings import Standing
from fbetacut.core.base.findings import Finding, counted, listed
from fbetacut.reports.summary import Step, Summary, Tone
from fbetacut.reports.wording import f_meaning, f_name
from fbetacut.schemas.results.backtest import BacktestResult
from fbetacut.schemas.settings.flows import BacktestSettings

_BETTER = {
    "no_gate": "letting every new model go live",
    "all_labels": "calibrating on all labels",
    "recent_labels": "calibrating on the latest labels",
    "prior_correction": "estimating each period's share of positives",
    "no_prior_correction": "not estimating each period's share of positives",
    "frozen": "keeping the first model",
    "new_threshold": "keeping the first model, with a new threshold each period",
    "tuned_out_of_fold": "tuning the threshold on all labels",
    "tuned_latest": "tuning the threshold on the latest labels",
    "flag_everyone": "flagging every row",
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


def summarise(result: BacktestResult) -> Summary:
    policies, best = result.policies, result.recommended
    default, tone = policies["default"], _tone(result)
    if _was_never_live(policies):
        headline = "The job would never have had a champion, so it counts as flagging everyone."
    elif best is None:
        headline = "Keep the job as it is: no other way of working did clearly better."
    else:
        headline = f"Change the job: {_BETTER[best]} did clearly better."
    frozen, tuned, everyone = (
        f"{policies[name].fscore:.3f}" for name in ("frozen", "tuned_out_of_fold", "flag_everyone")
    )
    fscores = (
        f"{f_meaning(result.beta)} The job's mean would have been {default.fscore:.3f}, against "
        f"{frozen} for a model that is never retrained, {tuned} for retraining with a threshold "
        f"tuned on labels, and {everyone} for flagging everyone."
    )
    lines = [_counts_sentence(default, result.weighted), fscores]
    if best is not None:
        lines.append(
            f"{_BETTER[best].capitalize()} (the policy {best}) would have reached "
            f"{f_name(result.beta)} {policies[best].fscore:.3f}, with "
            f"{policies[best].flagged:,.0f} alerts a period."
        )
    return Summary(tone, headline, lines, [_step(result)])


def changes(result: BacktestResult) -> str:
    """Those of the lines to paste that would change the job."""
    if (best := result.recommended) is None:
        return ""
    job = yaml.safe_load(result.settings)
    if _NEAREST.get(best, best) not in result.policies.keys() & LEARNING_CHANGES.keys():
        del job["learning"]
    return yaml.safe_dump(job, sort_keys=False, allow_unicode=True) if job else ""


def settings_to_paste(best: str | None, settings: BacktestSettings) -> str:
    """The sections that the backtest varied, whole, so that pasting them loses nothing."""
    learning = settings.learning.model_dump(mode="json", exclude_defaults=True)
    learning |= {"calibrate_on": settings.learning.calibrate_on}
    if best is not None:
        learning |= LEARNING_CHANGES.get(_NEAREST.get(best, best), {})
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


def _tone(result: BacktestResult) -> Tone:
    return "attention" if result.recommended or _was_never_live(result.policies) else "good"


def _was_never_live(policies: Mapping[str, Standing]) -> bool:
    return all(result.threshold is None for result in policies["default"].periods)


def _counts_sentence(default: Standing, weighted: bool) -> str:
    """Of the periods that have a positive. One without an alert has no precision."""
    scored = [each for each in default.periods if each.fscore is not None]
    flagged = sum(each.flagged for each in scored)
    right = sum(each.flagged * (each.precision or 0) for each in scored) / (flagged or 1)
    found = fmean(each.recall or 0 for each in scored)
    alerts = (
        f"Over {counted(len(default.periods), 'period')}, the job would have raised "
        f"{default.flagged:,.0f} alerts a period."
    )
    if weighted:
        return (
            f"{alerts} By weight, {right:.0%} of what it flagged would have been right "
            f"(precision), and {found:.0%} of all that was positive found (recall)."
        )
    return (
        f"{alerts} Of every 100 alerts, {100 * right:.0f} would have been right (precision). Of "
        f"every 100 positives, {100 * found:.0f} would have been found (recall)."
    )


def _step(result: BacktestResult) -> Step:
    best = result.recommended
    if _was_never_live(result.policies):
        causes = {each.verdict for each in result.policies["default"].periods}
        if causes & {"unmet_limit", "under_floor"}:
            return Step("Its limits cannot be met on this history: relax them.")
        return Step("No model was shown to beat that. Look for better features, or more labels.")
    if best is None:
        return Step("Nothing needs to change.")
    paste = "Put the lines below into the job file, in place of any such keys."
    return Step(f"{_ADVICE.get(best, '')} {paste * bool(changes(result))}".strip())
