"""The answer of a training or rethreshold run: what is live, what it flags, and what to do."""

from fbetacut.core.base.findings import counted
from fbetacut.core.figures import Figures
from fbetacut.reports.own_scores import own_cut_sentence
from fbetacut.reports.segments import segment_sentences
from fbetacut.reports.summary import Step, Summary, Tone
from fbetacut.reports.weights import BY_WEIGHT, goes_by_weight, pool_caught_sentence
from fbetacut.reports.wording import change_sentence, decimal, f_meaning, percent, terms
from fbetacut.schemas.results.commands import RunResult, VersionRule

METHODS = {
    "test": "on the test set",
    "out_of_fold": "out of fold",
    "forward_in_time": "forward in time",
    "whole_groups": "on held-out groups",
}
_RIVAL = "the version that was live"
_UNSEEN = "on rows that neither had learned from"
_WHY = {
    "first": "It does better than flagging every row.",
    "better": f"It did better than {_RIVAL}, {_UNSEEN}.",
    "as_good": f"It did as well as {_RIVAL}, {_UNSEEN}.",
    "worse": f"It did worse than the live version {_UNSEEN}.",
    "unsure": "The labels cannot tell whether it is better or worse than the live version.",
    "no_skill": "The labels do not show that it does better than flagging every row.",
    "leak": "A column gives the label away, so the figures below are too good to be true.",
    "under_floor": "Its labels show that it cannot keep to the job's limits.",
    "older": "It rests on older or less data than the live version.",
    "incomparable": "It cannot be compared with the live version.",
    "new_threshold": "It keeps the live version's scores, with a threshold for the new pool.",
}
_UNPROVEN = f"The labels show no clear difference from {_RIVAL}, so the newer one is taken."
# The gate's own reason names the column, the limit or the other task, and the remedy.
TOLD_BY_THE_GATE = ("leak", "under_floor", "incomparable")
_MORE_LABELS = "POOL --labeled LABELED --count 200 --out sheet.csv"


def summarise(result: RunResult, file: str = "FILE") -> Summary:
    figures, is_live = result.figures, result.state == "champion"
    lines = [
        _UNPROVEN if is_live and result.verdict == "unsure" else _WHY.get(result.verdict, ""),
        result.grounds if result.verdict in TOLD_BY_THE_GATE else "",
        flags_sentence(figures, is_live),
        own_cut_sentence(figures),
        outcome_sentence(figures),
        fscore_sentence(figures),
        pool_caught_sentence(figures),
        *segment_sentences(result),
        change_sentence(result.before, VersionRule.of(result.version, figures)),
    ]
    tone: Tone = "attention" if result.refused or result.worse_segments else "good"
    return Summary(tone, _headline(result), lines, _steps(result, file))


def flags_sentence(figures: Figures, is_live: bool = True) -> str:
    flags, cut = "flags" if is_live else "would flag", decimal(figures.threshold.value)
    if figures.segments and figures.segments.cost is not None:
        cut = "their segment's threshold"
    if not (rows := figures.pool_rows):
        share = percent(figures.expected.flagged_share)
        return f"It {flags} the rows that score above {cut}: {share} of rows like the labeled ones."
    which = BY_WEIGHT if goes_by_weight(figures) else f"those that score above {cut}"
    return (
        f"It {flags} {figures.pool_flagged:,} of the pool's {rows:,} rows "
        f"({percent(figures.pool_flagged / rows)}): {which}."
    )


def outcome_sentence(figures: Figures) -> str:
    """In the pool's own counts only where the forecast is of its rows, each counting once."""
    precision, recall = figures.expected.precision.value, figures.expected.recall.value
    if not precision or not recall:
        return ""
    if figures.is_weighted:
        return (
            f"By weight, expect {precision:.0%} of what it flags to be right (precision), and "
            f"{recall:.0%} of all that is positive to be found (recall)."
        )
    if not (figures.is_for_pool and figures.pool_flagged):
        return (
            f"On rows like the labeled ones, expect {100 * precision:.0f} of 100 alerts to be "
            f"right (precision), and {100 * recall:.0f} of 100 positives to be found (recall)."
        )
    right = precision * figures.pool_flagged
    return (
        f"Expect about {right:,.0f} of these alerts to be right (precision {precision:.0%}). They "
        f"would find {right:,.0f} of about {counted(round(right / recall), 'positive')} (recall "
        f"{recall:.0%}), and miss {round(right / recall) - round(right):,}."
    )


def fscore_sentence(figures: Figures) -> str:
    meaning = f_meaning(figures.beta) if outcome_sentence(figures) else terms(figures.beta)
    sentence = f"{meaning} Expect {decimal(figures.expected.fscore.value)}"
    if (measured := figures.measured) and (found := measured.rates.fscore.value) is not None:
        return f"{sentence}; on labeled rows that it had not seen, it reached {decimal(found)}."
    return f"{sentence}."


def _headline(result: RunResult) -> str:
    version = f"Version {result.version} of {result.model}"
    live = f"version {result.champion} stays live" if result.champion else "nothing is live"
    if result.verdict == "unchanged":
        state = "is live" if result.state == "champion" else f"is not live ({result.state})"
        return f"Nothing has changed, so no version was made. {version} {state}."
    if result.state == "champion":
        return f"{version} is live."
    if result.state == "held":
        return f"{version} is held back by a pin, and {live}."
    if result.champion is None:
        return f"{version} did not go live, so there is no model to score with yet."
    return f"{version} did not go live, and {live}."


def _steps(result: RunResult, file: str) -> list[Step]:
    model, figures = result.model, result.figures

    def promote(sentence: str) -> Step:
        return Step.run(sentence, model, "promote", str(result.version))

    if result.state == "champion":
        return [Step.run("Score rows with it.", model, "score", f"{file} --out scored.csv")]
    if result.state == "held":
        unpin = Step.run("Or let later versions go live again.", model, "unpin")
        return [promote("If the cause of the rollback is mended, make it live."), unpin]
    overrule = promote("Or make this version live all the same.")
    if result.verdict in TOLD_BY_THE_GATE:
        return [Step("Mend that, and train again."), overrule]
    if result.champion:
        stays = Step(f"Nothing is needed: version {result.champion} goes on scoring.")
        return [stays, overrule]
    if figures.labeled_rows is None or figures.positives is None:
        return [promote("Make it live.")]
    more = (
        f"It has {counted(figures.labeled_rows, 'label')}, {figures.positives:,} of them positive. "
        "Choose more rows to label, fill in the sheet, and train again with `--verdicts sheet.csv`."
    )
    return [Step.run(more, model, "select", _MORE_LABELS), overrule]
